"""Finds a case's current assessment."""

from functools import lru_cache
from typing import Any
from uuid import UUID

from sqlalchemy import Select, bindparam, literal_column, select
from sqlalchemy import case as sql_case
from sqlalchemy.orm import Session

from app.accounts.tables import ApiKey
from app.assessments.definitions import explain
from app.assessments.schemas import AssessmentOut
from app.assessments.tables import Assessment
from app.cases.scope import Reach, get_case
from app.cases.tables import Case
from app.core.errors import NotFound
from app.jobs.tables import Job
from app.training.tables import ActiveModel

_ACTIVE = select(ActiveModel.model_id).where(ActiveModel.procedure == Case.procedure)
# Orders a case's assessments, in a query that joins the case. First is the active model's or, with
# none active, the one by no model. Then comes the newest.
CURRENT_FIRST = (
    sql_case((Assessment.model_id.is_not_distinct_from(_ACTIVE.scalar_subquery()), 0), else_=1),
    Assessment.id.desc(),
)


@lru_cache(1000)
def _current(reach: Reach) -> Select[Any]:
    """Returns the query for a case's current assessment, cached as it is costly to build."""
    of_case = select(Assessment).join(Case).where(Case.id == bindparam("id"), *reach.limits)
    # As a parameter, the limit would keep Postgres from reusing its plan.
    return of_case.order_by(*CURRENT_FIRST).limit(literal_column("1"))


def find_assessment(
    session: Session, key: ApiKey | None, case_id: UUID, model_id: UUID | None = None
) -> Assessment:
    """Returns a case's assessment, or raises `NotFound` with the reason that it has none.

    It is the one by the given model; else by the active model or, until that exists, the newest.
    Clients poll for it, so finding it takes one query. Only a worker passes no key.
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
    """Returns the assessment as it was stored, with today's explanations of its measures."""
    shown = AssessmentOut(id=row.id, case_id=row.case_id, created_at=row.created_at, **row.result)
    shown.measures = explain(shown.measures)
    return shown
