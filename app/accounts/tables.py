"""The tables of keys, browser sessions and the audit log."""

from datetime import datetime
from uuid import UUID

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from app.core.tables import Base, Record


class ApiKey(Record):
    __tablename__ = "api_keys"

    digest: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    role: Mapped[str]
    surgeon: Mapped[str | None]
    expires_at: Mapped[datetime | None]
    revoked_at: Mapped[datetime | None]


class AuditEntry(Record):
    __tablename__ = "audit_entries"
    __table_args__ = (
        Index(None, "part_of", "id"),
        Index(None, "actor", "id"),
        Index(None, "created_at"),
    )

    key_id: Mapped[UUID | None] = mapped_column(index=True)
    actor: Mapped[str]
    action: Mapped[str]
    target_id: Mapped[UUID | None] = mapped_column(index=True)
    status: Mapped[int | None]
    address: Mapped[str | None]
    part_of: Mapped[UUID | None]  # the entry of an export that held this entry's case


class BrowserSession(Base):
    __tablename__ = "browser_sessions"

    digest: Mapped[str] = mapped_column(primary_key=True)
    key_id: Mapped[UUID] = mapped_column(ForeignKey("api_keys.id"))
    expires_at: Mapped[datetime]
