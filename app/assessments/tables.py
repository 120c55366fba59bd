"""The tables of assessments and measures."""

from typing import Any
from uuid import UUID

from sqlalchemy import ForeignKey, Index, UniqueConstraint, false, text
from sqlalchemy.orm import Mapped, mapped_column

from app.cases.tables import case_key
from app.core.tables import Base, Record
from app.training.tables import Model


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

    case_id: Mapped[UUID] = case_key()
    model_id: Mapped[UUID | None] = mapped_column(ForeignKey(Model.id))
    grs: Mapped[float | None]
    cohort: Mapped[str]  # of its measures
    masks_by: Mapped[str | None]  # the identity of the features that hold its tool masks
    # Whether the case has changed since. It is then shown only until the case is assessed again.
    outdated: Mapped[bool] = mapped_column(server_default=false())
    result: Mapped[dict[str, Any]]
    sequences: Mapped[str] = mapped_column(deferred=True)  # JSON, served without parsing


class Measure(Base):
    """A case's newest value of each measure, for ranking it among the site's other cases."""

    __tablename__ = "measures"
    __table_args__ = (Index(None, "cohort", "name", "case_id"),)

    case_id: Mapped[UUID] = case_key(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    cohort: Mapped[str]  # the procedure and the extractors: only like is compared with like
    value: Mapped[float]
