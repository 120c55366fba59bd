"""Routes for a case of open surgery: its set-up, and the poses found in it."""

from uuid import UUID

from fastapi import APIRouter, Response

from app.accounts.access import AnyKey, Uploader, Viewer
from app.assessments.current import find_assessment
from app.cases.schemas import AcceptedCase
from app.cases.scope import get_case
from app.cases.setup_schemas import Setup
from app.cases.setups import change_setup, stored_setup
from app.core.errors import NotFound
from app.core.storage import poses_key
from app.http.dependencies import Backend, Dispatcher
from app.http.etags import IfMatch, check_unchanged
from app.http.ranges import ranged_response

router = APIRouter(prefix="/v1/cases/{case_id}", tags=["open surgery"])

CSV = "text/csv"


@router.get("/setup")
def read_setup(case_id: UUID, key: AnyKey, service: Backend) -> Setup:
    """The case's set-up. Its `ETag` is the one for `If-Match`."""
    with service.reading() as session:
        return stored_setup(get_case(session, key, case_id))


@router.put("/setup", status_code=202)
def set_up_case(
    case_id: UUID,
    setup: Setup,
    key: Uploader,
    service: Backend,
    dispatcher: Dispatcher,
    if_match: IfMatch = None,
) -> AcceptedCase:
    """Replace the case's views, calibration and overrides, and assess it again.

    Only a change of a view's files or offset has its video decoded again.
    """
    with service.transaction() as session:
        case = get_case(session, key, case_id, lock=True)
        check_unchanged(if_match, stored_setup(case))
        change_setup(session, case, setup)
    dispatcher.nudge()
    return AcceptedCase.model_validate(case)


@router.patch("/setup", status_code=202)
def edit_setup(
    case_id: UUID,
    change: Setup,
    key: Uploader,
    service: Backend,
    dispatcher: Dispatcher,
    if_match: IfMatch = None,
) -> AcceptedCase:
    """Change the fields that are given, keep the others, and assess the case again.

    A null hands the dominant hand or the stitch times back to the analysis.
    """
    given = {name: getattr(change, name) for name in change.model_fields_set}
    with service.transaction() as session:
        case = get_case(session, key, case_id, lock=True)
        setup = stored_setup(case)
        check_unchanged(if_match, setup)
        change_setup(session, case, setup.model_copy(update=given))
    dispatcher.nudge()
    return AcceptedCase.model_validate(case)


@router.get("/poses", response_class=Response, responses={200: {"content": {CSV: {}}}})
def export_poses(case_id: UUID, key: Viewer, service: Backend) -> Response:
    """Every joint that was seen, as rows of `time,part,joint,x,y[,z]`, before any smoothing."""
    with service.reading() as session:
        if not find_assessment(session, key, case_id).result.get("behaviour"):
            raise NotFound("This case is not scored by poses.")
    return ranged_response(service.storage, poses_key(case_id), CSV, None)
