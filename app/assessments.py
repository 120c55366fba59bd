"""Finds a case's current assessment, and ranks its measures among the site's other cases."""

from bisect import bisect_left, bisect_right
from functools import lru_cache
from typing import Any
from uuid import UUID

from sqlalchemy import Select, bindparam, literal_column, select
from sqlalchemy import case as sql_case
from sqlalchemy.orm import Session

from app.cohorts import cohort_figures
from app.errors import NotFound
from app.schemas.assessments import AssessmentOut
from app.scope import Reach, get_case
from app.tables import ActiveModel, ApiKey, Assessment, Case, Job, Measure

LEAST_OTHERS = 5
MOST_COMPARED = 2000  # the newest cases


_ACTIVE = select(ActiveModel.model_id).where(ActiveModel.procedure == Case.procedure)
# Orders a case's assessments, in a query that joins the case: the active model's, then the newest.
CURRENT_FIRST = (
    sql_case((Assessment.model_id == _ACTIVE.scalar_subquery(), 0), else_=1),
    Assessment.id.desc(),
)


@lru_cache(1000)
def _current(reach: Reach) -> Select[Any]:
    ours = select(Assessment).join(Case).where(Case.id == bindparam("id"), *reach.limits)
    # As a parameter, the limit would keep Postgres from reusing its plan.
    return ours.order_by(*CURRENT_FIRST).limit(literal_column("1"))


def find_assessment(
    session: Session, key: ApiKey | None, case_id: UUID, model_id: UUID | None = None
) -> Assessment:
    """The one by the given model; else by the active model or, until that exists, the newest.

    It is polled, so it takes one query. Only a worker passes no key.
    """
    query = _current(Reach.of(key) if key else Reach())
    if model_id:
        query = query.where(Assessment.model_id == model_id)
    if found := session.scalar(query, {"id": case_id}):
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
    def read() -> tuple[int, list[float]]:
        alike = select(Measure.value).where(Measure.cohort == cohort, Measure.name == name)
        values = sorted(
            session.scalars(alike.order_by(Measure.case_id.desc()).limit(MOST_COMPARED))
        )
        return len(values), values

    return cohort_figures(session, (cohort, name), read)
