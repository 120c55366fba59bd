"""The tables of cases, their files, their tool masks and their corrections."""

from datetime import date, datetime
from typing import Any
from uuid import UUID

from sqlalchemy import JSON, BigInteger, ForeignKey, Index, UniqueConstraint, event, update
from sqlalchemy.orm import Mapped, Session, mapped_column, relationship

from app.cases.searching import search_text
from app.core.tables import Base, Record


def case_key(**options: Any) -> Any:
    """Returns a foreign key column to a case, whose rows are deleted with that case."""
    return mapped_column(ForeignKey("cases.id", ondelete="CASCADE"), **options)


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
    difficulty: Mapped[float | None]
    reference: Mapped[str | None] = mapped_column(index=True)
    search_text: Mapped[str] = mapped_column(server_default="")  # of the reference and surgeon
    uploaded_by: Mapped[str]  # the key's name, which outlasts a change of key
    idempotency_key: Mapped[str | None]
    content_digest: Mapped[str] = mapped_column(unique=True)  # of the procedure and the files
    playback_job_id: Mapped[UUID | None]
    video_removed_at: Mapped[datetime | None]
    video_restored_at: Mapped[datetime | None]  # retention then counts from this
    setup: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))
    job_id: Mapped[UUID]  # its newest analysis
    shortfall: Mapped[str | None]  # why, by its newest assessment, no model can learn from it
    files: Mapped[list["CaseFile"]] = relationship(
        order_by="CaseFile.position", cascade="all, delete-orphan", passive_deletes=True
    )


@event.listens_for(Case, "before_insert")
@event.listens_for(Case, "before_update")
def _keep_searchable(_mapper: object, _connection: object, case: Case) -> None:
    case.search_text = search_text(case.reference, case.surgeon)


def lock_case(session: Session, case_id: UUID) -> bool:
    """Locks a case until the transaction ends, and returns whether it exists.

    It does so by an update, as SQLite has no row locks.
    """
    touch = update(Case).where(Case.id == case_id).values(procedure=Case.procedure)
    return session.scalar(touch.returning(Case.id)) is not None


class CaseFile(Base):
    __tablename__ = "case_files"

    case_id: Mapped[UUID] = case_key(primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    size: Mapped[int] = mapped_column(BigInteger)
    sha256: Mapped[str]


class ToolMask(Base):
    """Records that storage holds a rater's mask of the instruments in one sample of a case."""

    __tablename__ = "tool_masks"

    case_id: Mapped[UUID] = case_key(primary_key=True)
    sample: Mapped[int] = mapped_column(primary_key=True)


class Correction(Record):
    """A person's word on where the camera is, from `start` to `end`. A later one prevails."""

    __tablename__ = "corrections"

    case_id: Mapped[UUID] = case_key(index=True)
    author: Mapped[str]
    start: Mapped[float]
    end: Mapped[float]
    view: Mapped[str]
