"""The rectangles that admins black out, beside what is covered automatically."""

from collections.abc import Sequence
from datetime import timedelta
from uuid import UUID, uuid5

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app.core.database import upsert
from app.core.errors import Conflict
from app.core.tables import now
from app.playback.schemas import MOST_REGIONS, Region
from app.playback.tables import MaskedRegion

_WHOLE_SITE = UUID(int=0)


def region_rows(session: Session, case_id: UUID | None = None) -> Sequence[MaskedRegion]:
    """Returns the rectangles of the whole site, with the case's own if one is given."""
    applies = MaskedRegion.case_id.is_(None) | (MaskedRegion.case_id == case_id)
    oldest_first = select(MaskedRegion).where(applies).order_by(MaskedRegion.created_at)
    return session.scalars(oldest_first).all()


def masked_regions(session: Session, case_id: UUID | None = None) -> list[Region]:
    """Returns the same rectangles as `region_rows`, without their ids."""
    rows = region_rows(session, case_id)
    return [Region.model_validate(row, from_attributes=True) for row in rows]


def add_region(session: Session, region: Region, case_id: UUID | None) -> MaskedRegion:
    """Adds a rectangle and returns its row. Adding the same one again adds nothing."""
    region_id = _id_of(region, case_id)
    if existing := session.get(MaskedRegion, region_id):
        return existing
    if sum(row.case_id == case_id for row in region_rows(session, case_id)) >= MOST_REGIONS:
        raise Conflict(f"There are {MOST_REGIONS} rectangles already. Remove one first.")
    upsert(
        session,
        MaskedRegion,
        id=region_id,
        created_at=now(),
        case_id=case_id,
        **region.model_dump(),
    )
    return session.get_one(MaskedRegion, region_id)


def replace_site_regions(session: Session, regions: Sequence[Region]) -> None:
    """Replaces the rectangles of the whole site, keeping their order. Each case keeps its own."""
    session.execute(delete(MaskedRegion).where(MaskedRegion.case_id.is_(None)))
    first = now()
    for position, region in enumerate(regions):
        upsert(
            session,
            MaskedRegion,
            id=_id_of(region, None),
            created_at=first + timedelta(microseconds=position),
            **region.model_dump(),
        )


def _id_of(region: Region, case_id: UUID | None) -> UUID:
    """Derives the id from the content, so that two equal requests at once write one row."""
    return uuid5(case_id or _WHOLE_SITE, region.model_dump_json())
