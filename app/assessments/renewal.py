"""Has a case assessed again, once something that its assessments rest on has changed."""

from sqlalchemy import ColumnElement, delete, select, update
from sqlalchemy.orm import Session

from app.assessments.current import CURRENT_FIRST
from app.assessments.tables import Assessment
from app.cases.tables import Case
from app.jobs.queue import analyse_anew
from app.training.tables import ActiveModel, Model

# Only a model that has been tested against duration reads a case's surgeon and difficulty.
_READS_DETAILS = Assessment.result[("model", "adds_to_duration")].as_boolean().is_not(None)


def assess_again(session: Session, case: Case) -> None:
    """Queues an analysis. Only the current assessment is kept, to show until that ends."""
    _delete_outdated(session, case)
    analyse_anew(session, case)


def follow_details(session: Session, case: Case) -> None:
    """Renews whatever rests on the case's surgeon or difficulty, one of which has changed."""
    _delete_outdated(session, case, _READS_DETAILS)
    active = session.get(ActiveModel, case.procedure)
    if active and session.get_one(Model, active.model_id).card.adds_to_duration is not None:
        analyse_anew(session, case)


def _delete_outdated(session: Session, case: Case, *which: ColumnElement[bool]) -> None:
    """Deletes assessments, which a rollback would otherwise revive, but marks the current one."""
    own = select(Assessment.id).join(Case).where(Case.id == case.id)
    current = session.scalar(own.order_by(*CURRENT_FIRST).limit(1))
    others = (Assessment.case_id == case.id) & (Assessment.id != current)
    session.execute(
        delete(Assessment).where(others, *which).execution_options(synchronize_session=False)
    )
    session.execute(
        update(Assessment).where(Assessment.id == current, *which).values(outdated=True)
    )
