"""Routes that show what is hidden in a case, and hide, report or release a stretch of it."""

from uuid import UUID

from fastapi import APIRouter, BackgroundTasks
from sqlalchemy import func, select

from app.accounts.access import Admin, Viewer
from app.accounts.tables import ApiKey
from app.assessments.current import find_assessment
from app.assessments.schemas import Coverage
from app.cases.scope import get_case
from app.core.errors import Conflict, NotFound, Refusal
from app.core.schemas import Page
from app.core.service import Service
from app.core.tables import now
from app.http.dependencies import Backend
from app.http.paging import Paging
from app.playback.findings import automatic_stretches, covered_areas
from app.playback.hiding import find_hiding
from app.playback.regions import region_rows
from app.playback.schemas import HiddenParts, ManualStretchOut, NewStretch, RegionOut, StretchKind
from app.playback.tables import ManualStretch
from app.playback.withdrawal import delete_outdated

router = APIRouter(prefix="/v1", tags=["hiding"])

MOST_STRETCHES = 200  # by one author in a case, so that nobody can use up another's reports


@router.get("/cases/{case_id}/hidden")
def read_hidden(case_id: UUID, key: Admin, service: Backend) -> HiddenParts:
    """What playback hides in the case, and why."""
    with service.reading() as session:
        if not (hiding := find_hiding(session, get_case(session, key, case_id))):
            raise NotFound("Nothing of this case plays until this release has analysed it.")
        manual = select(ManualStretch).filter_by(case_id=case_id).order_by(ManualStretch.id.desc())
        return HiddenParts(
            automatic=automatic_stretches(session, hiding),
            manual=[ManualStretchOut.model_validate(row) for row in session.scalars(manual)],
            layouts=hiding.verdict.coverage.layouts,
            covered=covered_areas(session, hiding),
            regions=[RegionOut.model_validate(row) for row in region_rows(session, case_id)],
        )


@router.post("/cases/{case_id}/leak-reports", status_code=201)
def report_leak(
    case_id: UUID, stretch: NewStretch, key: Viewer, service: Backend, later: BackgroundTasks
) -> ManualStretchOut:
    """Report a stretch that shows a person or a name. It is hidden at once, for everyone."""
    return _add_stretch(case_id, "reported", stretch, key, service, later)


@router.post("/cases/{case_id}/hidden-stretches", status_code=201)
def hide_stretch(
    case_id: UUID, stretch: NewStretch, key: Admin, service: Backend, later: BackgroundTasks
) -> ManualStretchOut:
    """Hide a stretch of the case."""
    return _add_stretch(case_id, "hidden", stretch, key, service, later)


@router.post("/cases/{case_id}/released-stretches", status_code=201)
def release_stretch(
    case_id: UUID, stretch: NewStretch, key: Admin, service: Backend, later: BackgroundTasks
) -> ManualStretchOut:
    """Play a stretch that was hidden automatically.

    What a person hid or reported stays hidden. Text, insets and rectangles stay covered.
    """
    return _add_stretch(case_id, "released", stretch, key, service, later)


@router.delete("/cases/{case_id}/stretches/{stretch_id}", status_code=204)
def remove_stretch(
    case_id: UUID, stretch_id: UUID, key: Admin, service: Backend, later: BackgroundTasks
) -> None:
    """Undo a report, a hiding or a release. The case keeps the record of it."""
    with service.transaction() as session:
        get_case(session, key, case_id, lock=True)
        row = session.get(ManualStretch, stretch_id)
        if not row or row.case_id != case_id:
            raise NotFound("The case has no such stretch.")
        if not row.removed_at:
            row.removed_at, row.removed_by = now(), key.name
    later.add_task(delete_outdated, service, case_id)


@router.get("/leak-reports")
def list_leak_reports(_: Admin, service: Backend, paging: Paging) -> Page[ManualStretchOut]:
    """The reports of all cases that no admin has removed, newest first."""
    with service.reading() as session:
        in_force = select(ManualStretch).filter_by(kind="reported", removed_at=None)
        return paging.of(session, in_force, ManualStretchOut.model_validate)


def _add_stretch(
    case_id: UUID,
    kind: StretchKind,
    stretch: NewStretch,
    key: ApiKey,
    service: Service,
    later: BackgroundTasks,
) -> ManualStretchOut:
    """Stores a stretch and returns it. If its author has sent the same before, returns that."""
    own = select(ManualStretch).filter_by(case_id=case_id, author=key.name, removed_at=None)
    with service.transaction() as session:
        get_case(session, key, case_id, lock=True)
        coverage = Coverage.model_validate(
            find_assessment(session, key, case_id).result["coverage"]
        )
        if stretch.start >= coverage.duration_seconds:
            raise Refusal(f"The case ends at {coverage.duration_seconds:g} s, before that start.")
        if same := session.scalar(own.filter_by(kind=kind, **stretch.model_dump())):
            return ManualStretchOut.model_validate(same)
        if session.execute(own.with_only_columns(func.count())).scalar_one() >= MOST_STRETCHES:
            raise Conflict(f"You have marked {MOST_STRETCHES} stretches of this case already.")
        row = ManualStretch(case_id=case_id, kind=kind, author=key.name, **stretch.model_dump())
        session.add(row)
    later.add_task(delete_outdated, service, case_id)
    return ManualStretchOut.model_validate(row)
