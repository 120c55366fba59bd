"""The tables of ratings and event labels."""

from typing import Any
from uuid import UUID

from sqlalchemy import UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from app.cases.tables import case_key
from app.core.tables import Base, Record, new_id


class Rating(Record):
    __tablename__ = "ratings"
    __table_args__ = (UniqueConstraint("case_id", "rater"),)

    case_id: Mapped[UUID] = case_key()
    rater: Mapped[str]
    grs: Mapped[float | None]
    items: Mapped[dict[str, Any]] = mapped_column(default=dict)
    clearness: Mapped[float | None]


class EventLabel(Base):
    __tablename__ = "event_labels"

    case_id: Mapped[UUID] = case_key(primary_key=True)
    id: Mapped[UUID] = mapped_column(primary_key=True, default=new_id)  # its author may choose it
    author: Mapped[str | None]  # 0.1.0 kept none
    event: Mapped[str]
    start: Mapped[float]
    end: Mapped[float]
