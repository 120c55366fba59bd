"""The table of comments."""

from datetime import datetime
from uuid import UUID

from sqlalchemy.orm import Mapped

from app.cases.tables import case_key
from app.core.tables import Record


class Comment(Record):
    __tablename__ = "comments"

    case_id: Mapped[UUID] = case_key(index=True)
    author: Mapped[str]
    time: Mapped[float | None]
    text: Mapped[str]
    edited_at: Mapped[datetime | None]
    idempotency_key: Mapped[str | None]
