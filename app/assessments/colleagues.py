"""Figures about a surgeon's colleagues. They count people, so that none gives one person away."""

from collections.abc import Sequence
from statistics import fmean
from uuid import UUID

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.assessments.cohorts import cohort_values
from app.assessments.tables import Assessment, Measure
from app.cases.tables import Case
from app.procedures.schemas import Scale

LEAST_COLLEAGUES = 5
STEPS = 50  # of the scale, to which a quartile is rounded


def quartiles_of_colleagues(
    session: Session, model_id: UUID, scale: Scale, surgeon: str
) -> list[float] | None:
    """Returns the quartiles of the other surgeons' mean scores, or None if there are too few.

    The surgeon's own cases are left out, so that they cannot probe the figures by adding some.
    """
    means = cohort_values(session, model_id, lambda: _mean_scores(session, model_id))
    return blurred_quartiles([mean for name, mean in means.items() if name != surgeon], scale)


def blurred_quartiles(scores: Sequence[float], scale: Scale) -> list[float] | None:
    """Returns three quartiles, each the rounded mean of the three scores nearest to its rank.

    A true quartile is often one person's own score. The rounding keeps a reader from working a
    score out by comparing the figures before and after a colleague's case.
    """
    if len(scores) < LEAST_COLLEAGUES:
        return None
    ranked, step = sorted(scores), scale.span / STEPS
    ranks = (round((len(ranked) - 1) * quarter / 4) for quarter in (1, 2, 3))
    means = (fmean(ranked[rank - 1 : rank + 2]) for rank in ranks)
    return [round(scale.low + step * round((mean - scale.low) / step), 6) for mean in means]


def has_enough_colleagues(session: Session, cohort: str, surgeon: str) -> bool:
    """Returns whether a rank among a cohort's measures says nothing about one other surgeon."""
    surgeons = cohort_values(session, ("surgeons", cohort), lambda: _surgeons(session, cohort))
    return len(surgeons - {surgeon}) >= LEAST_COLLEAGUES


def _mean_scores(session: Session, model_id: UUID) -> tuple[int, dict[str | None, float]]:
    """Returns the number of the model's scored cases, and each surgeon's mean score."""
    query = (
        select(Case.surgeon, func.count().label("cases"), func.avg(Assessment.grs).label("mean"))
        .join(Assessment)
        .where(Assessment.model_id == model_id, Assessment.grs.is_not(None))
    )
    rows = session.execute(query.where(Case.surgeon.is_not(None)).group_by(Case.surgeon)).all()
    return sum(row.cases for row in rows), {row.surgeon: row.mean for row in rows}


def _surgeons(session: Session, cohort: str) -> tuple[int, set[str | None]]:
    """Returns the number of a cohort's cases that name a surgeon, and those surgeons."""
    query = (
        select(Case.surgeon, func.count().label("cases"))
        .join(Measure)
        .where(Measure.cohort == cohort, Measure.name == "duration")  # which every case has
    )
    rows = session.execute(query.where(Case.surgeon.is_not(None)).group_by(Case.surgeon)).all()
    return sum(row.cases for row in rows), {row.surgeon for row in rows}
