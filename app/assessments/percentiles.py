"""Ranks a case's measures among the site's other cases."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.assessments.cohorts import cohort_values
from app.assessments.schemas import MeasureOut
from app.assessments.tables import Measure

LEAST_OTHERS = 5
MOST_COMPARED = 2000  # the newest cases


def add_percentiles(session: Session, cohort: str, measures: Mapping[str, MeasureOut]) -> None:
    """Gives each measure its percentile, if enough of the cohort's cases have that measure."""
    values_of = cohort_values(session, cohort, lambda: _read_cohort(session, cohort))
    for name, measure in measures.items():
        values = values_of.get(name, [])
        below, up_to = bisect_left(values, measure.value), bisect_right(values, measure.value)
        itself = 1 if up_to > below else 0  # the case's own value, if the cohort holds it
        if (others := len(values) - itself) >= LEAST_OTHERS:
            measure.higher_than = 100 * below / others
            measure.same_as = 100 * (up_to - below - itself) / others
            measure.percentile = measure.higher_than + measure.same_as / 2


def _read_cohort(session: Session, cohort: str) -> tuple[int, dict[str, list[float]]]:
    """Returns the number of the cohort's newest cases, and each measure's sorted values in them."""
    # Every case has a duration.
    cases = select(Measure.case_id).where(Measure.cohort == cohort, Measure.name == "duration")
    newest = cases.order_by(Measure.case_id.desc()).limit(MOST_COMPARED)
    query = select(Measure.name, Measure.value).where(Measure.case_id.in_(newest))
    values_of: dict[str, list[float]] = {}
    for name, value in session.execute(query.order_by(Measure.value)):
        values_of.setdefault(name, []).append(value)
    return len(values_of.get("duration", [])), values_of
