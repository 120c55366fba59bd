"""Routes by which a person corrects where the camera is, in a stretch of a case."""

from math import ceil
from uuid import UUID

from fastapi import APIRouter
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.accounts.access import Rater, Viewer
from app.accounts.roles import Role
from app.accounts.tables import ApiKey
from app.assessments.current import find_assessment
from app.assessments.renewal import assess_again
from app.assessments.schemas import Coverage
from app.cases.correction_schemas import AcceptedCorrection, CorrectionOut, NewCorrection
from app.cases.scope import get_case
from app.cases.tables import Case, Correction
from app.core.errors import Conflict, NotFound, Refusal
from app.core.schemas import Page
from app.http.dependencies import Backend, Dispatcher
from app.http.paging import Paging
from app.procedures.catalogue import find_procedure

router = APIRouter(prefix="/v1/cases/{case_id}/corrections", tags=["corrections"])

MOST_CORRECTIONS = 500  # of one case
END_SLACK = 1.0  # seconds; people round a video's length up


@router.post("", status_code=202)
def correct_stretch(
    case_id: UUID, correction: NewCorrection, key: Rater, service: Backend, dispatcher: Dispatcher
) -> AcceptedCorrection:
    """Say that a stretch is inside the body, through a trocar or outside, and assess it again.

    Where corrections overlap, the later prevails. `outside` also hides the stretch in playback,
    but no correction makes a hidden stretch play.
    """
    with service.transaction() as session:
        case = _correctable_case(session, key, case_id)
        assessment = find_assessment(session, key, case.id)
        _check_holds_a_sample(correction, Coverage.model_validate(assessment.result["coverage"]))
        count = select(func.count()).where(Correction.case_id == case.id)
        if session.scalars(count).one() >= MOST_CORRECTIONS:
            raise Refusal(f"A case may have {MOST_CORRECTIONS} corrections at most.")
        row = Correction(case_id=case.id, author=key.name, **correction.model_dump())
        session.add(row)
        assess_again(session, case)
    dispatcher.nudge()
    return AcceptedCorrection(id=row.id, job_id=case.job_id)


@router.get("")
def list_corrections(
    case_id: UUID, key: Viewer, service: Backend, paging: Paging
) -> Page[CorrectionOut]:
    """The case's corrections, newest first."""
    with service.reading() as session:
        query = select(Correction).where(Correction.case_id == get_case(session, key, case_id).id)
        return paging.of(session, query, CorrectionOut.model_validate)


@router.delete("/{correction_id}", status_code=202)
def withdraw_correction(
    case_id: UUID, correction_id: UUID, key: Rater, service: Backend, dispatcher: Dispatcher
) -> AcceptedCorrection:
    """Withdraw one's own correction or, as an admin, any, and assess the case again."""
    with service.transaction() as session:
        case = _correctable_case(session, key, case_id)
        row = session.get(Correction, correction_id)
        if not row or row.case_id != case.id:
            raise NotFound("The case has no such correction.")
        if key.role != Role.admin and row.author != key.name:
            raise Refusal("Only its author or an admin may withdraw a correction.", 403)
        session.delete(row)
        assess_again(session, case)
    dispatcher.nudge()
    return AcceptedCorrection(id=correction_id, job_id=case.job_id)


def _correctable_case(session: Session, key: ApiKey, case_id: UUID) -> Case:
    """Locks and returns the case, or refuses if this key cannot change which samples count."""
    case = get_case(session, key, case_id, lock=True)
    if key.surgeon:
        raise Refusal("A surgeon may not choose which parts of their own case count.", 403)
    if not find_procedure(session, case.procedure).in_body:
        raise Refusal(f"The procedure {case.procedure} is not filmed inside a body.")
    if case.video_removed_at:
        raise Conflict("The video was removed by retention, so it cannot be checked any more.")
    return case


def _check_holds_a_sample(correction: NewCorrection, coverage: Coverage) -> None:
    """Refuses a stretch that passes the video's end, or that would change nothing."""
    if correction.end > coverage.duration_seconds + END_SLACK:
        raise Refusal(
            f"The stretch ends at {correction.end:g} s, "
            f"and the video at {coverage.duration_seconds:g} s."
        )
    rate = coverage.sample_rate
    if ceil(correction.start * rate) >= min(ceil(correction.end * rate), coverage.samples):
        raise Refusal(f"The stretch holds no sample. They are {1 / rate:g} s apart.")
