"""The route that corrects a case's details and its procedure."""

from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Query
from sqlalchemy.exc import IntegrityError

from app.accounts.access import Uploader
from app.assessments.renewal import follow_details
from app.cases.moving import ALREADY_A_CASE, move_case
from app.cases.schemas import CaseChanges, CaseOut
from app.cases.scope import check_rates_difficulty, check_surgeon, get_case
from app.core.errors import Conflict
from app.http.dependencies import Backend, Dispatcher
from app.procedures.catalogue import find_procedure

router = APIRouter(prefix="/v1/cases", tags=["cases"])

Discard = Annotated[
    bool, Query(description="Delete the ratings and labels that do not fit the new procedure.")
]


@router.patch("/{case_id}")
def correct_case(
    case_id: UUID,
    changes: CaseChanges,
    key: Uploader,
    service: Backend,
    dispatcher: Dispatcher,
    discard: Discard = False,
) -> CaseOut:
    """Change the details that are given.

    If the active model reads one that changed, the case is assessed again, under a new `job_id`.
    A new `procedure` withdraws the case's scores and has it analysed again. If ratings or labels
    would not fit, the answer is 409 with the code `would_discard`, and nothing changes.
    """
    with service.transaction() as session:
        case = get_case(session, key, case_id, lock=True)
        surgeon, difficulty = case.surgeon, case.difficulty
        for name, value in changes.model_dump(exclude_unset=True, exclude={"procedure"}).items():
            setattr(case, name, value)
        check_surgeon(key, case.surgeon)
        if case.difficulty != difficulty:
            check_rates_difficulty(key)
        procedure = find_procedure(session, changes.procedure or case.procedure)
        if procedure.name != case.procedure:
            try:
                move_case(session, service.storage, key, case, procedure, discard)
            except IntegrityError:  # the video was sent under that procedure at the same moment
                raise Conflict(ALREADY_A_CASE) from None
        elif (case.surgeon, case.difficulty) != (surgeon, difficulty):
            follow_details(session, case)
        corrected = CaseOut.model_validate(case)
    dispatcher.nudge()
    return corrected
