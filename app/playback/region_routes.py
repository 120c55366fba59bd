"""Routes for the rectangles that admins black out."""

from uuid import UUID

from fastapi import APIRouter, BackgroundTasks, Request
from sqlalchemy import delete

from app.accounts.access import Admin
from app.cases.scope import get_case
from app.http.dependencies import Backend
from app.playback import regions
from app.playback.schemas import MaskedRegions, NewRegion, Region, RegionOut
from app.playback.tables import MaskedRegion
from app.playback.withdrawal import delete_outdated

router = APIRouter(prefix="/v1/masked-regions", tags=["hiding"])


@router.get("")
def read_masked_regions(_: Admin, service: Backend) -> MaskedRegions:
    """The rectangles that are hidden in every case, in the form that PUT takes."""
    with service.reading() as session:
        # Unchecked, as two admins at once can each add the last rectangle that is allowed.
        return MaskedRegions.model_construct(regions=regions.masked_regions(session))


@router.put("")
def mask_regions(
    masked: MaskedRegions, _: Admin, service: Backend, later: BackgroundTasks
) -> MaskedRegions:
    """Replace all the rectangles that are hidden in every case. To change one, use `items`."""
    with service.transaction() as session:
        regions.replace_site_regions(session, masked.regions)
    later.add_task(delete_outdated, service, None)
    return masked


@router.get("/items")
def list_masked_regions(_: Admin, service: Backend) -> list[RegionOut]:
    """The rectangles that are hidden in every case, each with its id."""
    with service.reading() as session:
        return [RegionOut.model_validate(row) for row in regions.region_rows(session)]


@router.post("/items", status_code=201)
def add_masked_region(
    new: NewRegion, key: Admin, service: Backend, later: BackgroundTasks, request: Request
) -> RegionOut:
    """Hide one more rectangle, in one case or in all. It takes effect at once."""
    region = Region(**new.model_dump(exclude={"case_id"}))
    with service.transaction() as session:
        if new.case_id:
            get_case(session, key, new.case_id, lock=True)
        added = RegionOut.model_validate(regions.add_region(session, region, new.case_id))
    request.state.audited_ids = {added.case_id or added.id}
    later.add_task(delete_outdated, service, new.case_id)
    return added


@router.delete("/items/{region_id}", status_code=204)
def remove_masked_region(
    region_id: UUID, _: Admin, service: Backend, later: BackgroundTasks, request: Request
) -> None:
    """Stop hiding one rectangle. If it has gone already, nothing changes."""
    removal = delete(MaskedRegion).filter_by(id=region_id).returning(MaskedRegion.case_id)
    with service.transaction() as session:
        removed = session.execute(removal).first()
    if removed:
        request.state.audited_ids = {removed.case_id or region_id}
        later.add_task(delete_outdated, service, removed.case_id)
