"""How much a site must rate or label before a model can be trained."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, exists, func, select
from sqlalchemy.orm import Session

from app.schemas.models import Readiness
from app.tables import Case, EventLabel, Rating

# Fewer cases cannot calibrate a 90% interval, and fewer surgeons cannot be cross-validated.
LEAST_RATED_CASES = 12
LEAST_SURGEONS = 3
LEAST_LABELLED_CASES = 3

IS_RATED: ColumnElement[bool] = exists().where(Rating.case_id == Case.id, Rating.grs.is_not(None))
IS_LABELLED: ColumnElement[bool] = exists().where(EventLabel.case_id == Case.id)


def missing_ratings(surgeons: Sequence[str | None]) -> str | None:
    """What is lacking, given the surgeon of each rated case."""
    named = [surgeon for surgeon in surgeons if surgeon]
    more_cases, more_surgeons = LEAST_RATED_CASES - len(named), LEAST_SURGEONS - len(set(named))
    if more_cases <= 0 and more_surgeons <= 0:
        return None
    message = (
        f"Training needs {LEAST_RATED_CASES} rated cases by at least {LEAST_SURGEONS} surgeons."
    )
    message += f" Rate {max(more_cases, more_surgeons)} more"
    message += (
        f", with {more_surgeons} more of the surgeons among them." if more_surgeons > 0 else "."
    )
    if unnamed := len(surgeons) - len(named):
        message += f" Rated cases that name no surgeon do not count, and there are {unnamed}."
    return message


def missing_labels(labelled_cases: int) -> str | None:
    if labelled_cases >= LEAST_LABELLED_CASES:
        return None
    return (
        f"The event detector needs {LEAST_LABELLED_CASES} cases with event labels, "
        f"and has {labelled_cases}."
    )


def readiness(session: Session, procedure: str) -> Readiness:
    ours = Case.procedure == procedure
    surgeons = session.scalars(select(Case.surgeon).where(ours, IS_RATED)).all()
    message = missing_ratings(surgeons)
    return Readiness(
        ready=message is None,
        message=message,
        rated_cases=len(surgeons),
        surgeons=len(set(surgeons) - {None}),
        cases_with_events=session.scalar(select(func.count(Case.id)).where(ours, IS_LABELLED)) or 0,
    )
