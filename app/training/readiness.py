"""Whether a procedure has enough ratings and labels to train on."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import exists, func, null, select
from sqlalchemy.orm import Session

from app.assessments.tables import Assessment
from app.cases.tables import Case
from app.jobs.tables import Job
from app.procedures.catalogue import find_procedure
from app.ratings.labels import IS_LABELLED, IS_RATED
from app.training.requirements import missing_ratings, why_not_learnable
from app.training.schemas import Readiness

_NEVER_ASSESSED = ~exists().where(Assessment.case_id == Case.id).correlate(Case)
_FAILURE = select(Job.error).where(Job.id == Case.job_id, Job.status == "failed", _NEVER_ASSESSED)
# Why a case's video is unusable. A case whose analysis is yet to run has no shortfall, as training
# can extract its signals too.
_SHORTFALL = func.coalesce(Case.shortfall, _FAILURE.scalar_subquery())
_KIND_OF_POSES = (
    select(Assessment.result["behaviour", "kind"].as_string())
    .where(Assessment.case_id == Case.id)
    .order_by(Assessment.id.desc())
    .limit(1)
    .scalar_subquery()
)


class RatedCase(NamedTuple):
    """What decides whether a skill model can learn from a rated case."""

    surgeon: str | None
    shortfall: str | None  # why its video is unusable
    kind_of_poses: str | None  # in open surgery, once the case is analysed


def rated_cases(session: Session, procedure: str) -> list[RatedCase]:
    """Returns the procedure's rated cases, oldest first, as training takes them."""
    has_poses = find_procedure(session, procedure).paths.behaviour is not None
    query = select(Case.surgeon, _SHORTFALL, _KIND_OF_POSES if has_poses else null())
    query = query.where(Case.procedure == procedure, IS_RATED).order_by(Case.id)
    return [RatedCase(*row) for row in session.execute(query)]


def learnable_surgeons(rated: Sequence[RatedCase]) -> list[str | None]:
    """Returns the surgeon of each case that a skill model can learn from."""
    usable = [case for case in rated if not why_not_learnable(case.surgeon, case.shortfall)]
    kinds = Counter(case.kind_of_poses for case in usable if case.kind_of_poses)
    commonest = max(kinds, key=kinds.__getitem__, default=None)
    return [case.surgeon for case in usable if case.kind_of_poses in (None, commonest)]


def readiness(session: Session, procedure: str) -> Readiness:
    """Counts a procedure's rated and labelled cases, and says what a skill model still needs."""
    rated = rated_cases(session, procedure)
    surgeons = learnable_surgeons(rated)
    if message := missing_ratings(surgeons):
        if unnamed := sum(not case.surgeon for case in rated):
            message += f" Rated cases that name no surgeon do not count, and there are {unnamed}."
        if unusable := sum(bool(case.surgeon and case.shortfall) for case in rated):
            message += f" Rated cases with unusable video do not count, and there are {unusable}."
        if unlike := len(rated) - len(surgeons) - unnamed - unusable:
            message += (
                " Rated cases whose poses are of another kind than most, such as 2D among 3D, "
                f"do not count, and there are {unlike}."
            )
    labelled = select(func.count(Case.id)).where(
        Case.procedure == procedure, IS_LABELLED, _SHORTFALL.is_(None)
    )
    return Readiness(
        ready=message is None,
        message=message,
        rated_cases=len(rated),
        learnable_cases=len(surgeons),
        surgeons=len(set(surgeons)),
        cases_with_events=session.scalar(labelled) or 0,
    )
