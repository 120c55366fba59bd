"""The tables of what people hide or release, and of the pictures that are made for viewers."""

from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from sqlalchemy import JSON, Text
from sqlalchemy.orm import Mapped, mapped_column

from app.cases.tables import case_key
from app.core.tables import Base, Record

PieceKind = Literal["segment", "thumbnail"]


class MaskedRegion(Record):
    """A rectangle that is blacked out in one case or, if it has no `case_id`, in all."""

    __tablename__ = "masked_regions"

    case_id: Mapped[UUID | None] = case_key(index=True)
    left: Mapped[float]
    top: Mapped[float]
    right: Mapped[float]
    bottom: Mapped[float]


class ManualStretch(Record):
    """A stretch that a person hid, reported or released. A removed one stays, as a record."""

    __tablename__ = "manual_stretches"

    case_id: Mapped[UUID] = case_key(index=True)
    kind: Mapped[str]
    start: Mapped[float]
    end: Mapped[float]
    note: Mapped[str | None]
    author: Mapped[str]
    removed_at: Mapped[datetime | None]
    removed_by: Mapped[str | None]


class Piece(Base):
    """A segment or a thumbnail: first the request for it, and then its entry in the cache.

    Times are by the database's clock.
    """

    __tablename__ = "playback_pieces"

    case_id: Mapped[UUID] = case_key(primary_key=True)
    version: Mapped[str] = mapped_column(primary_key=True)  # of what is hidden
    kind: Mapped[PieceKind] = mapped_column(Text, primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)  # of the segment, or of the sample
    asked_at: Mapped[float] = mapped_column(index=True)  # when a viewer last wanted it

    due: Mapped[float | None] = mapped_column(index=True)  # null once it is made, or has failed
    ahead_of: Mapped[UUID | None]  # the key that may want it next, if nobody waits for it yet
    claimed_until: Mapped[float] = mapped_column(default=0.0)
    attempts: Mapped[int] = mapped_column(default=0)
    error: Mapped[str | None]

    size: Mapped[int | None]  # in bytes, once it is made
    # What the worker hid as it judged each frame: lists of `HiddenStretch` and `CoveredArea`.
    hidden: Mapped[list[Any] | None] = mapped_column(JSON(none_as_null=True))
    covered: Mapped[list[Any] | None] = mapped_column(JSON(none_as_null=True))
