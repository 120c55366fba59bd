"""Finds a case's current assessment, and ranks its measures among the site's other cases."""

from uuid import UUID

from sqlalchemy import case as sql_case
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.errors import NotFound
from app.schemas.assessments import AssessmentOut
from app.tables import ActiveModel, Assessment, Case, Job, Measure

LEAST_COHORT = 5


def find_assessment(session: Session, case: Case, model_id: UUID | None = None) -> Assessment:
    """The one by the given model; else by the active model or, until that exists, the newest."""
    query = select(Assessment).where(Assessment.case_id == case.id)
    if model_id:
        query = query.where(Assessment.model_id == model_id)
    active = select(ActiveModel.model_id).where(ActiveModel.procedure == case.procedure)
    active_first = sql_case((Assessment.model_id == active.scalar_subquery(), 0), else_=1)
    if found := session.scalar(query.order_by(active_first, Assessment.id.desc()).limit(1)):
        return found
    if model_id:
        raise NotFound("That model has not assessed this case.")
    job = session.get_one(Job, case.job_id)
    raise NotFound(
        f"The case has no assessment: its job's status is {job.status}. {job.error or ''}".strip()
    )


def show_assessment(row: Assessment) -> AssessmentOut:
    return AssessmentOut(id=row.id, case_id=row.case_id, created_at=row.created_at, **row.result)


def add_percentiles(session: Session, assessment: AssessmentOut) -> AssessmentOut:
    for own in session.scalars(select(Measure).where(Measure.case_id == assessment.case_id)).all():
        below, up_to, count = session.execute(
            select(
                func.count().filter(Measure.value < own.value),
                func.count().filter(Measure.value <= own.value),
                func.count(),
            ).where(Measure.cohort == own.cohort, Measure.name == own.name)
        ).one()
        shown = assessment.measures.get(own.name)
        if shown and shown.value == own.value and count > LEAST_COHORT:
            shown.percentile = 100 * (below + up_to - 1) / 2 / (count - 1)  # ties count half
    return assessment
