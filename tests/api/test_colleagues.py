"""Figures about colleagues count people, and give nobody's score away."""

from uuid import UUID

from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import select

from app.assessments.colleagues import STEPS, blurred_quartiles
from app.cases.tables import Case
from app.procedures.schemas import Scale
from tests.support.api import both_databases
from tests.support.training import SKILLS, activate, add_cases, train

SCALE = Scale(low=7, high=35)
STEP = SCALE.span / STEPS


def name_surgeons(api, names):
    """Renames them in the database, so that no case is assessed again."""
    with api.service.transaction() as session:
        for case, name in zip(session.scalars(select(Case).order_by(Case.id)), names, strict=True):
            case.surgeon = None if name == "-" else name


@both_databases
def test_a_trainee_sees_nothing_of_colleagues_until_there_are_five(api):
    cases = add_cases(api)
    activate(api, train(api, cases, SKILLS))
    scores = [api.ok("GET", f"{case}/assessment")["grs"]["value"] for case in cases]
    trainee = api.key("viewer", surgeon="T")

    def seen():
        trend = api.ok("GET", "/v1/trends?surgeon=T&procedure=demo", headers=trainee)
        measures = api.ok("GET", f"{cases[0]}/assessment", headers=trainee)["measures"]
        return trend["cohort_quartiles"], measures["duration"]["percentile"]

    for names in ("TTTTTTTTTABC", "TAAAAAAAAAAA", "TABCD-------"):
        name_surgeons(api, names)
        assert seen() == (None, None)
    assert api.ok("GET", f"{cases[0]}/assessment")["measures"]["duration"]["percentile"] == 50

    name_surgeons(api, "TABCDEEEEEEE")  # E's seven cases count as one person
    quartiles, percentile = seen()
    assert quartiles == blurred_quartiles([*scores[1:5], sum(scores[5:]) / 7], SCALE)
    assert percentile == 50 and not set(quartiles) & set(scores)

    with api.service.transaction() as session:
        undated = session.get_one(Case, UUID(cases[0].rpartition("/")[2]))
        undated.performed_on = None
    (point,) = api.ok("GET", "/v1/trends?surgeon=T&procedure=demo")["cases"]
    assert point["performed_on"] is None and point["created_at"]
    assert "effectiveDateTime" not in api.ok("GET", f"{cases[0]}/fhir")


def test_a_quartile_is_the_rounded_mean_of_three_people():
    assert blurred_quartiles([30, 10, 26, 13, 20], SCALE) == [14.28, 19.88, 25.48]


@given(st.lists(st.floats(7, 35), min_size=5, max_size=60))
def test_quartiles_rise_and_lie_near_the_true_ones(scores):
    quartiles, ranked = blurred_quartiles(scores, SCALE), sorted(scores)
    assert quartiles == sorted(quartiles)
    for quarter, value in enumerate(quartiles, 1):
        rank = (len(ranked) - 1) * quarter // 4
        near = ranked[rank - 1 : rank + 3]
        assert near[0] - STEP <= value <= near[-1] + STEP
