"""Finds a case's current assessment, and ranks its measures among the site's other cases."""

import threading
from bisect import bisect_left, bisect_right
from typing import Any
from uuid import UUID

from cachetools import TTLCache
from sqlalchemy import case as sql_case
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.errors import NotFound
from app.schemas.assessments import AssessmentOut
from app.tables import ActiveModel, Assessment, Case, Job, Measure

LEAST_OTHERS = 5
MOST_COMPARED = 2000  # the newest cases
# A cohort this large hardly moves in a minute, and pollers would otherwise read it each time.
CACHED_FROM = 200
_cohorts: TTLCache[tuple[object, ...], list[float]] = TTLCache(500, 60)
_cohorts_lock = threading.Lock()


def current_first(procedure: Any) -> list[Any]:
    """Orders a case's assessments: the active model's, then the newest."""
    active = select(ActiveModel.model_id).where(ActiveModel.procedure == procedure)
    return [
        sql_case((Assessment.model_id == active.scalar_subquery(), 0), else_=1),
        Assessment.id.desc(),
    ]


def find_assessment(session: Session, case: Case, model_id: UUID | None = None) -> Assessment:
    """The one by the given model; else by the active model or, until that exists, the newest."""
    query = select(Assessment).where(Assessment.case_id == case.id)
    if model_id:
        query = query.where(Assessment.model_id == model_id)
    if found := session.scalar(query.order_by(*current_first(case.procedure)).limit(1)):
        return found
    if model_id:
        raise NotFound("That model has not assessed this case.")
    job = session.get_one(Job, case.job_id)
    raise NotFound(
        f"The case has no assessment: its job is {job.status}. {job.error or ''}".strip()
    )


def show_assessment(row: Assessment) -> AssessmentOut:
    return AssessmentOut(id=row.id, case_id=row.case_id, created_at=row.created_at, **row.result)


def add_percentiles(session: Session, assessment: AssessmentOut) -> AssessmentOut:
    for own in session.scalars(select(Measure).where(Measure.case_id == assessment.case_id)).all():
        shown, values = assessment.measures.get(own.name), _cohort(session, own)
        below, up_to = bisect_left(values, own.value), bisect_right(values, own.value)
        itself = up_to > below
        if shown and shown.value == own.value and (others := len(values) - itself) >= LEAST_OTHERS:
            shown.percentile = 100 * (below + up_to - itself) / 2 / others  # ties count half
    return assessment


def _cohort(session: Session, own: Measure) -> list[float]:
    key = (session.get_bind(), own.cohort, own.name)
    with _cohorts_lock:
        if values := _cohorts.get(key):
            return values
    alike = select(Measure.value).where(Measure.cohort == own.cohort, Measure.name == own.name)
    values = sorted(session.scalars(alike.order_by(Measure.case_id.desc()).limit(MOST_COMPARED)))
    if len(values) >= CACHED_FROM:
        with _cohorts_lock:
            _cohorts[key] = values
    return values
