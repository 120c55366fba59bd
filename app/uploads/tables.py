"""The table of resumable uploads."""

from datetime import datetime
from typing import Any
from uuid import UUID

from sqlalchemy import BigInteger
from sqlalchemy.orm import Mapped, mapped_column

from app.cases.tables import case_key
from app.core.tables import Record


class Upload(Record):
    __tablename__ = "uploads"

    uploaded_by: Mapped[str]
    surgeon: Mapped[str | None]  # a key that is bound to anyone else cannot reach the upload
    idempotency_key: Mapped[str | None] = mapped_column(index=True)
    tus_metadata: Mapped[str]
    details: Mapped[dict[str, Any] | None]  # of the case to make; None while held for joining
    length: Mapped[int] = mapped_column(BigInteger)
    offset: Mapped[int] = mapped_column(BigInteger)
    sha256: Mapped[str | None]  # once complete
    expires_at: Mapped[datetime]
    case_id: Mapped[UUID | None] = case_key(index=True)
