"""The base of all tables, and those that belong to no one subject."""

from datetime import UTC, datetime
from typing import Any, ClassVar
from uuid import UUID

from sqlalchemy import JSON, Double, MetaData, Text
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column
from uuid_utils.compat import uuid7

from app.core.database import UtcDateTime


def now() -> datetime:
    return datetime.now(UTC)


def new_id() -> UUID:
    """Returns a new id. Ids are ordered by time, so one also serves as a paging cursor."""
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
    """The base of tables whose rows have an id and a time of creation."""

    __abstract__ = True

    id: Mapped[UUID] = mapped_column(primary_key=True, default=new_id, sort_order=-2)
    created_at: Mapped[datetime] = mapped_column(default=now, sort_order=-1)


class Removal(Base):
    """A storage folder that must not outlast a crash: it belongs to no case, or to none yet."""

    __tablename__ = "removals"

    folder: Mapped[str] = mapped_column(primary_key=True)
    due: Mapped[float]  # by the database's clock
