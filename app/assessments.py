"""Finds a case's current assessment, and ranks its measures among the site's other cases."""

import threading
from bisect import bisect_left, bisect_right
from uuid import UUID

from cachetools import TTLCache
from sqlalchemy import case as sql_case
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.errors import NotFound
from app.schemas.assessments import AssessmentOut
from app.scope import case_limits, get_case
from app.tables import ActiveModel, ApiKey, Assessment, Case, Job, Measure

LEAST_OTHERS = 5
MOST_COMPARED = 2000  # the newest cases
# A cohort this large hardly moves in a minute, and pollers would otherwise read it each time.
CACHED_FROM = 200
_cohorts: TTLCache[tuple[object, ...], list[float]] = TTLCache(500, 60)
_cohorts_lock = threading.Lock()


_ACTIVE = select(ActiveModel.model_id).where(ActiveModel.procedure == Case.procedure)
# Orders a case's assessments, in a query that joins the case: the active model's, then the newest.
CURRENT_FIRST = (
    sql_case((Assessment.model_id == _ACTIVE.scalar_subquery(), 0), else_=1),
    Assessment.id.desc(),
)
_CURRENT = select(Assessment).join(Case).order_by(*CURRENT_FIRST).limit(1)


def find_assessment(
    session: Session, key: ApiKey | None, case_id: UUID, model_id: UUID | None = None
) -> Assessment:
    """The one by the given model; else by the active model or, until that exists, the newest.

    It is polled, so it takes one query. Only a worker passes no key.
    """
    conditions = [Case.id == case_id, *(case_limits(key) if key else [])]
    if model_id:
        conditions.append(Assessment.model_id == model_id)
    if found := session.scalar(_CURRENT.where(*conditions)):
        return found
    case = get_case(session, key, case_id) if key else session.get_one(Case, case_id)
    if model_id:
        raise NotFound("That model has not assessed this case.")
    job = session.get_one(Job, case.job_id)
    raise NotFound(
        f"The case has no assessment: its job is {job.status}. {job.error or ''}".strip()
    )


def show_assessment(row: Assessment) -> AssessmentOut:
    return AssessmentOut(id=row.id, case_id=row.case_id, created_at=row.created_at, **row.result)


def with_percentiles(session: Session, row: Assessment) -> AssessmentOut:
    assessment = show_assessment(row)
    for name, measure in assessment.measures.items():
        values = _cohort(session, row.cohort, name)
        below, up_to = bisect_left(values, measure.value), bisect_right(values, measure.value)
        itself = up_to > below
        if (others := len(values) - itself) >= LEAST_OTHERS:
            measure.percentile = 100 * (below + up_to - itself) / 2 / others  # ties count half
    return assessment


def _cohort(session: Session, cohort: str, name: str) -> list[float]:
    key = (session.get_bind(), cohort, name)
    with _cohorts_lock:
        if values := _cohorts.get(key):
            return values
    alike = select(Measure.value).where(Measure.cohort == cohort, Measure.name == name)
    values = sorted(session.scalars(alike.order_by(Measure.case_id.desc()).limit(MOST_COMPARED)))
    if len(values) >= CACHED_FROM:
        with _cohorts_lock:
            _cohorts[key] = values
    return values
