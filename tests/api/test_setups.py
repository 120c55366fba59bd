"""Changing the set-up of a case of open surgery."""

from math import ceil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.cases.setups import check_stitch_times
from app.core.errors import Refusal
from models.behaviour.analysis import _given_cycles
from models.errors import SetupError
from tests.support.api import both_databases, refusal
from tests.support.suturing import as_csv, suturing

TIMES = [0, 10, 20, 30]


@pytest.fixture
def case(api):
    sent = api.upload(as_csv(suturing(4)), procedure="open-suturing")
    api.work()
    return f"/v1/cases/{sent['id']}"


@both_databases
def test_changing_the_hand_keeps_the_stitch_times(api, case):
    api.ok("PATCH", f"{case}/setup", json={"stitch_times": TIMES})
    api.ok("PATCH", f"{case}/setup", json={"dominant_hand": "left"})
    api.work()
    behaviour = api.ok("GET", f"{case}/assessment")["behaviour"]
    assert (behaviour["dominant_hand"], len(behaviour["cycles"])) == ("left", 3)
    api.ok("PATCH", f"{case}/setup", json={"stitch_times": None})
    expected = {"views": [], "dominant_hand": "left", "stitch_times": None}
    assert api.ok("GET", f"{case}/setup") == api.ok("GET", case)["setup"] == expected


@both_databases
def test_a_change_to_a_stale_set_up_is_refused(api, case):
    def current_tag():
        return {"If-Match": api.get(f"{case}/setup").headers["ETag"]}

    for method, times in (("PUT", TIMES), ("PATCH", TIMES[1:])):
        read = current_tag()
        first = {"stitch_times": times, "views": [{"head_mounted": False}]}
        api.ok(method, f"{case}/setup", json=first, headers=read)
        refusal(api.request(method, f"{case}/setup", json={}, headers=read), 412)
        assert api.ok("GET", f"{case}/setup")["stitch_times"] == times


@both_databases
def test_a_bad_stitch_time_leaves_the_assessment_and_the_set_up(api, case):
    assessment = api.ok("GET", f"{case}/assessment")
    end = assessment["coverage"]["duration_seconds"]
    for times, cause in (([0, 10, 500], "lasts"), ([0, end - 0.3, end + 0.8], "too short")):
        for method in ("PUT", "PATCH"):
            sent = api.request(method, f"{case}/setup", json={"stitch_times": times})
            assert cause in refusal(sent, 422)
    assert api.ok("GET", f"{case}/assessment") == assessment
    assert api.ok("GET", case)["setup"] is None

    job = api.ok("PATCH", f"{case}/setup", json={"stitch_times": [0, 10, ceil(end)]})
    late = api.patch(f"{case}/setup", json={"stitch_times": [0, 500]})  # while that job waits
    assert "lasts" in refusal(late, 422)
    api.work()
    assert api.job(job)["status"] == "succeeded"


@settings(max_examples=500)
@given(
    st.lists(st.floats(0, 14), min_size=2, max_size=4).map(sorted),
    st.sampled_from([2.5, 3, 5, 7.5]),
    st.integers(20, 60),
)
def test_the_api_refuses_just_the_times_on_which_the_analysis_would_fail(times, rate, samples):
    try:
        _given_cycles(times, rate, samples)
    except SetupError:
        with pytest.raises(Refusal):
            check_stitch_times(times, rate, samples / rate)
    else:
        check_stitch_times(times, rate, samples / rate)
