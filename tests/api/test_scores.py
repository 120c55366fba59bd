"""What a trainee's score rests on: who scores it, whose ratings count, and difficulty."""

from uuid import UUID

import numpy as np
import pytest

from tests.support.api import both_databases, refusal
from tests.support.cohort import signals_of
from tests.support.training import SKILLS, activate, add_cases, store_signals, train


def add_case(api, signals, **details):
    """A case with these signals, assessed."""
    case = api.upload(b"case %d" % len(api.stored_files()), procedure="demo", **details)
    api.ok("POST", f"/v1/jobs/{case['job_id']}/cancel")
    store_signals(api, UUID(case["id"]), signals)
    return f"/v1/cases/{case['id']}"


def assessment(api, case):
    return api.ok("GET", f"{case}/assessment")


@both_databases
def test_all_of_one_surgeons_cases_get_one_scorer(api):
    cases, same_pictures = add_cases(api), signals_of(SKILLS[0], 0)[0]
    again, by_another = (add_case(api, same_pictures, surgeon=name) for name in ("Dr A", "Dr Z"))
    for case in cases[3:]:  # so the detector, too, has members that left surgeons out
        spans = [("Exploration", 0, 20), ("Dissection", 20, 60), ("Closure", 60, 80)]
        events = [{"event": name, "start": start, "end": end} for name, start, end in spans]
        api.ok("PUT", f"{case}/events", json={"events": events})
    activate(api, train(api, cases, SKILLS, paths=["proxy", "economy"]), force=True)

    rated, new, other = (assessment(api, case) for case in (cases[0], again, by_another))
    assert (new["grs"], new["events"]) == (rated["grs"], rated["events"])
    assert new["model"]["held_out"] and not other["model"]["held_out"]
    assert other["grs"] != rated["grs"]

    api.ok("PATCH", by_another, json={"surgeon": "Dr A"})
    api.work()
    assert assessment(api, by_another)["grs"] == rated["grs"]


@both_databases
def test_a_self_rating_never_counts(api):
    cases = add_cases(api)
    api.key("rater", "A's tablet", surgeon="Dr A")
    api.ok("POST", f"{cases[0]}/ratings", json={"grs": 35, "rater": "A's tablet"})
    api.ok("POST", f"{cases[1]}/ratings", json={"grs": 35, "rater": "dr b"})
    assert api.ok("GET", "/v1/procedures/demo/readiness")["rated_cases"] == 0

    predictions = api.ok("GET", train(api, cases, SKILLS))["cross_validation"]["predictions"]
    assert [each["rating"] for each in predictions] == pytest.approx(7 + 28 * SKILLS)


@both_databases
def test_a_model_can_be_deactivated_and_brought_back_with_its_percentiles(api):
    cases = add_cases(api)
    model = train(api, cases, SKILLS)
    assert "not active" in refusal(api.post(f"{model}/deactivate"), 409)
    activate(api, model)
    scored = assessment(api, cases[0])
    assert scored["measures"]["field_clearness"]["percentile"] is not None

    api.ok("POST", f"{model}/deactivate")
    api.work()
    unscored = assessment(api, cases[0])
    assert unscored["grs"] is None and unscored["measures"] == scored["measures"]
    assert not api.ok("GET", model)["active"]

    activate(api, model)
    assert assessment(api, cases[0]) == scored
    api.ok("POST", f"{model}/deactivate")
    assert assessment(api, cases[0]) == unscored  # at once


def test_rolling_back_restores_percentiles(api):
    cases = add_cases(api)
    first = train(api, cases, SKILLS)
    activate(api, first)
    before = assessment(api, cases[0])
    with pytest.MonkeyPatch.context() as patch:  # as with another segmenter
        patch.setattr("worker.analysis.endoscopy.pipeline.measuring_method", lambda *_: "other")
        activate(api, train(api, cases, SKILLS))
    activate(api, first)
    assert assessment(api, cases[0]) == before


def timed_cases(api, seconds, difficulties):
    """Cases whose pictures say nothing, each by another surgeon."""
    return [
        add_case(api, signals_of(0.5, n, int(length))[0], surgeon=f"S{n}", difficulty=difficulty)
        for n, (length, difficulty) in enumerate(zip(seconds, difficulties, strict=True))
    ]


def test_a_score_that_is_only_duration_says_so(api):
    cases = timed_cases(api, 160 * np.exp(-SKILLS), [3] * 12)
    model = train(api, cases, SKILLS, paths=["economy"])
    card = api.ok("GET", model)
    assert card["beats_baselines"] and card["adds_to_duration"] is False
    activate(api, model)
    assert "how long the operation took" in assessment(api, cases[0])["warnings"][-1]


def test_a_hard_case_is_excused_its_time(api):
    difficulties = np.tile([1, 3, 5], 4)
    cases = timed_cases(api, 130 * np.exp(0.1 * difficulties - SKILLS), difficulties.tolist())
    activate(api, train(api, cases, SKILLS, paths=["economy"]), force=True)
    as_easy = assessment(api, cases[0])["grs"]["value"]

    assert api.ok("PATCH", cases[0], json={"difficulty": 5})["difficulty"] == 5
    api.work()
    assert assessment(api, cases[0])["grs"]["value"] > as_easy + 2
    assert "at most 5" in refusal(api.patch(cases[0], json={"difficulty": 6}), 422)
    own = api.key("uploader", surgeon="S0")
    refused = api.post("/v1/cases", content=b"x", params={"difficulty": 5}, headers=own)
    assert "own case" in refusal(refused, 403)
