"""The database's tables. A change here needs a migration in `migrations/versions`."""

from datetime import UTC, date, datetime
from typing import Any, ClassVar
from uuid import UUID

from sqlalchemy import (
    JSON,
    BigInteger,
    Double,
    ForeignKey,
    Index,
    MetaData,
    Text,
    UniqueConstraint,
    text,
    update,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column, relationship
from uuid_utils.compat import uuid7

from app.database import UtcDateTime


def now() -> datetime:
    return datetime.now(UTC)


def new_id() -> UUID:
    """Ordered by time, so an id also serves as a paging cursor."""
    return uuid7()


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: Text,
        float: Double,
        datetime: UtcDateTime,
        dict[str, Any]: JSON,
        list[Any]: JSON,
    }


class Record(Base):
    __abstract__ = True

    id: Mapped[UUID] = mapped_column(primary_key=True, default=new_id, sort_order=-2)
    created_at: Mapped[datetime] = mapped_column(default=now, sort_order=-1)


def _case_key(**options: Any) -> Any:
    return mapped_column(ForeignKey("cases.id", ondelete="CASCADE"), **options)


class ApiKey(Record):
    __tablename__ = "api_keys"

    digest: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    role: Mapped[str]
    surgeon: Mapped[str | None]
    expires_at: Mapped[datetime | None]
    revoked_at: Mapped[datetime | None]


class SiteProcedure(Base):
    __tablename__ = "procedures"

    name: Mapped[str] = mapped_column(primary_key=True)
    definition: Mapped[dict[str, Any]]


class Case(Record):
    __tablename__ = "cases"
    __table_args__ = (
        Index(None, "procedure", "id"),
        Index(None, "surgeon", "id"),
        Index(None, "uploaded_by", "id"),
        Index(None, "video_removed_at", "created_at"),
        UniqueConstraint("uploaded_by", "idempotency_key"),
    )

    procedure: Mapped[str]
    surgeon: Mapped[str | None]
    performed_on: Mapped[date | None]
    reference: Mapped[str | None] = mapped_column(index=True)
    uploaded_by: Mapped[str]  # the key's name, which outlasts a change of key
    idempotency_key: Mapped[str | None]
    content_digest: Mapped[str] = mapped_column(unique=True)  # of the procedure and the files
    playback_job_id: Mapped[UUID | None]
    video_removed_at: Mapped[datetime | None]
    setup: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))
    job_id: Mapped[UUID]  # its newest analysis
    files: Mapped[list["CaseFile"]] = relationship(
        order_by="CaseFile.position", cascade="all, delete-orphan", passive_deletes=True
    )


def lock_case(session: Session, case_id: UUID) -> bool:
    """Hold a case until the transaction ends. An update, as SQLite has no row locks."""
    touch = update(Case).where(Case.id == case_id).values(procedure=Case.procedure)
    return session.scalar(touch.returning(Case.id)) is not None


class CaseFile(Base):
    __tablename__ = "case_files"

    case_id: Mapped[UUID] = _case_key(primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    size: Mapped[int] = mapped_column(BigInteger)
    sha256: Mapped[str]


class Upload(Record):
    __tablename__ = "uploads"

    uploaded_by: Mapped[str]
    idempotency_key: Mapped[str | None] = mapped_column(index=True)
    tus_metadata: Mapped[str]
    details: Mapped[dict[str, Any] | None]  # of the case to make; None while held for joining
    length: Mapped[int] = mapped_column(BigInteger)
    offset: Mapped[int] = mapped_column(BigInteger)
    sha256: Mapped[str | None]  # once complete
    expires_at: Mapped[datetime]
    case_id: Mapped[UUID | None] = _case_key(index=True)


class Job(Record):
    __tablename__ = "jobs"
    __table_args__ = (
        Index(None, "status", "queue", "id"),
        Index(None, "kind", "id"),
        Index(None, "reported", "id"),
    )

    kind: Mapped[str]
    queue: Mapped[str]
    procedure: Mapped[str]
    case_id: Mapped[UUID | None] = _case_key(index=True)
    options: Mapped[dict[str, Any]] = mapped_column(default=dict)

    status: Mapped[str] = mapped_column(default="queued")
    attempt: Mapped[int] = mapped_column(default=0)  # only ever rises: it fences every write
    interruptions: Mapped[int] = mapped_column(default=0)
    cancel_requested: Mapped[bool] = mapped_column(default=False)
    lease_ends: Mapped[float | None]  # by the database's clock, as is `announced`
    announced: Mapped[float | None]

    stage: Mapped[str | None]
    progress: Mapped[float] = mapped_column(default=0.0)
    eta_seconds: Mapped[float | None]
    error: Mapped[str | None]
    stage_seconds: Mapped[dict[str, Any]] = mapped_column(default=dict)
    details: Mapped[dict[str, Any]] = mapped_column(default=dict)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]
    reported: Mapped[bool] = mapped_column(default=False)  # its end, to the webhooks


class Rating(Record):
    __tablename__ = "ratings"
    __table_args__ = (UniqueConstraint("case_id", "rater"),)

    case_id: Mapped[UUID] = _case_key()
    rater: Mapped[str]
    grs: Mapped[float | None]
    items: Mapped[dict[str, Any]] = mapped_column(default=dict)
    clearness: Mapped[float | None]


class EventLabel(Base):
    __tablename__ = "event_labels"

    case_id: Mapped[UUID] = _case_key(primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    event: Mapped[str]
    start: Mapped[float]
    end: Mapped[float]


class ToolMask(Base):
    __tablename__ = "tool_masks"

    case_id: Mapped[UUID] = _case_key(primary_key=True)
    sample: Mapped[int] = mapped_column(primary_key=True)


class Model(Record):
    __tablename__ = "models"

    procedure: Mapped[str] = mapped_column(index=True)
    job_id: Mapped[UUID | None] = mapped_column(unique=True)
    card: Mapped[dict[str, Any]]


class ActiveModel(Base):
    __tablename__ = "active_models"

    procedure: Mapped[str] = mapped_column(primary_key=True)
    model_id: Mapped[UUID] = mapped_column(ForeignKey("models.id"))


class Assessment(Record):
    __tablename__ = "assessments"
    __table_args__ = (
        UniqueConstraint("case_id", "model_id"),
        Index(None, "model_id", "grs"),
        Index(
            "uq_assessments_without_model",
            "case_id",
            unique=True,
            postgresql_where=text("model_id IS NULL"),
            sqlite_where=text("model_id IS NULL"),
        ),
    )

    case_id: Mapped[UUID] = _case_key()
    model_id: Mapped[UUID | None] = mapped_column(ForeignKey("models.id"))
    grs: Mapped[float | None]
    cohort: Mapped[str]  # of its measures
    masks_by: Mapped[str | None]  # the identity of the features that hold its tool masks
    result: Mapped[dict[str, Any]]
    sequences: Mapped[str] = mapped_column(deferred=True)  # JSON, served without parsing


class Measure(Base):
    """A case's newest value of each measure, for ranking it among the site's other cases."""

    __tablename__ = "measures"
    __table_args__ = (Index(None, "cohort", "name", "case_id"),)

    case_id: Mapped[UUID] = _case_key(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    cohort: Mapped[str]  # the procedure and the extractors: only like is compared with like
    value: Mapped[float]


class Removal(Base):
    """A storage folder that must not outlast a crash: it belongs to no case, or to none yet."""

    __tablename__ = "removals"

    folder: Mapped[str] = mapped_column(primary_key=True)
    due: Mapped[float]  # by the database's clock


class AuditEntry(Record):
    __tablename__ = "audit_entries"

    key_id: Mapped[UUID | None] = mapped_column(index=True)
    actor: Mapped[str]
    action: Mapped[str]
    target_id: Mapped[UUID | None] = mapped_column(index=True)
    status: Mapped[int | None]
    address: Mapped[str | None]


class Worker(Base):
    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(primary_key=True)
    queue: Mapped[str]
    seen: Mapped[float]  # by the database's clock


class Webhook(Record):
    __tablename__ = "webhooks"

    url: Mapped[str]
    secret: Mapped[str]
    events: Mapped[list[Any]]
    disabled: Mapped[bool] = mapped_column(default=False)


class Delivery(Record):
    __tablename__ = "deliveries"
    __table_args__ = (Index(None, "status", "due"),)

    webhook_id: Mapped[UUID] = mapped_column(
        ForeignKey("webhooks.id", ondelete="CASCADE"), index=True
    )
    payload: Mapped[str]
    status: Mapped[str] = mapped_column(default="pending")
    attempts: Mapped[int] = mapped_column(default=0)
    due: Mapped[float]  # by the database's clock
    last_result: Mapped[str | None]


class BrowserSession(Base):
    __tablename__ = "browser_sessions"

    digest: Mapped[str] = mapped_column(primary_key=True)
    key_id: Mapped[UUID] = mapped_column(ForeignKey("api_keys.id"))
    expires_at: Mapped[datetime]


class Comment(Record):
    __tablename__ = "comments"

    case_id: Mapped[UUID] = _case_key(index=True)
    author: Mapped[str]
    time: Mapped[float | None]
    text: Mapped[str]


class SiteSetting(Base):
    __tablename__ = "site_settings"

    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[list[Any]]
