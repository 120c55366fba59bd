"""Ranking a measure among the site's other cases."""

from uuid import UUID

from app.assessments.percentiles import add_percentiles
from app.assessments.schemas import MeasureOut
from app.assessments.tables import Measure


def test_a_zero_that_most_cases_share_is_higher_than_none(api):
    seconds_of_blood = [0, 0, 0, 0, 10, 20]
    cases = [UUID(api.upload(b"%d" % n)["id"]) for n in range(len(seconds_of_blood))]
    with api.service.transaction() as session:
        for case_id, seconds in zip(cases, seconds_of_blood, strict=True):
            for name in ("duration", "blood"):
                session.add(Measure(case_id=case_id, name=name, cohort="site", value=seconds))

    def ranked(seconds):
        measure = MeasureOut(value=seconds, unit="seconds")
        with api.service.reading() as session:
            add_percentiles(session, "site", {"blood": measure})
        return measure.higher_than, measure.same_as, measure.percentile

    assert ranked(0) == (0, 60, 30)
    assert ranked(10) == (80, 0, 80)
    assert ranked(20) == (100, 0, 100)
