"""Hiding, reporting and releasing, and that no route then shows the old picture."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from app.assessments.schemas import Stretch
from app.playback import cache
from app.playback.stretches import union, without
from tests.support.api import both_databases, refusal
from tests.support.clips import HEIGHT, WIDTH
from tests.support.servers import eventually
from tests.support.streaming import (
    BLACK,
    black_times,
    download_copy,
    fetch,
    frames_of,
    segment_addresses,
    stored,
    streaming,
    thumbnail,
    waiting,
    watch_stream,
)
from worker.runtime.streamer import Streamer

CORNER = {"left": 0, "top": 0, "right": 0.5, "bottom": 0.25}
ITEMS = "/v1/masked-regions/items"

stretches = st.lists(
    st.builds(lambda a, n: Stretch(start=a, end=a + n), st.integers(0, 30), st.integers(1, 9))
)


def seconds_in(some):
    return {second for each in some for second in range(int(each.start), int(each.end))}


@given(stretches, stretches)
def test_stretches_are_joined_and_subtracted_as_sets_are(first, second):
    joined = union(first)
    assert seconds_in(joined) == seconds_in(first)
    assert all(a.end < b.start for a, b in pairwise(joined))
    assert seconds_in(without(first, second)) == seconds_in(first) - seconds_in(second)


@both_databases
def test_a_viewers_report_hides_the_stretch_on_every_route_at_once(api, bench, streamer):
    old_addresses, before = segment_addresses(api, bench), api.ok("GET", f"{bench}/stream")
    assert not black_times(watch_stream(api, bench)) and thumbnail(api, bench, 4).max() > BLACK
    download_copy(api, bench)
    old_files = {*stored(api, ".ts"), *stored(api, ".jpg"), *stored(api, ".mp4")}

    viewer, leak = api.key("viewer", "Ada"), {"start": 3, "end": 5, "note": "<b>A face</b>"}
    report = api.ok("POST", f"{bench}/leak-reports", json=leak, headers=viewer)
    assert api.ok("POST", f"{bench}/leak-reports", json=leak, headers=viewer) == report
    after = api.ok("GET", f"{bench}/stream")
    assert after["version"] != before["version"] and after["hidden"] == [{"start": 3, "end": 5}]
    assert not any(path.exists() for path in old_files)
    refusal(api.get(f"{bench}/video"), 404)
    assert set(segment_addresses(api, bench)).isdisjoint(old_addresses)
    for video in (b"".join(fetch(api, each) for each in old_addresses), download_copy(api, bench)):
        black = black_times(frames_of(video))
        assert {n / 10 for n in range(30, 50)} <= black <= {n / 10 for n in range(29, 51)}
    assert thumbnail(api, bench, 4).max() <= BLACK
    assert api.get(old_addresses[0]).headers["Cache-Control"] == "no-store"

    assert api.ok("GET", "/v1/leak-reports")["items"] == [report] and report["author"] == "Ada"
    api.ok("POST", f"{bench}/released-stretches", json={"start": 0, "end": 9})
    assert thumbnail(api, bench, 4).max() <= BLACK
    api.ok("DELETE", f"{bench}/stretches/{report['id']}")
    assert thumbnail(api, bench, 4).max() > BLACK and not api.ok("GET", "/v1/leak-reports")["items"]
    assert api.ok("GET", f"{bench}/hidden")["manual"][1]["removed_by"]
    audit = api.ok("GET", "/v1/audit", params={"target_id": report["case_id"]})["items"]
    assert {"report_leak", "release_stretch", "remove_stretch"} <= {e["action"] for e in audit}


def test_a_segment_that_was_being_made_during_a_report_is_not_served(api, bench, monkeypatch):
    store = cache.store

    def store_after_a_report(*arguments):
        api.ok("POST", f"{bench}/leak-reports", json={"start": 0, "end": 2})
        store(*arguments)

    with ThreadPoolExecutor() as viewer:
        segment = viewer.submit(fetch, api, segment_addresses(api, bench)[0])
        eventually(lambda: waiting(api))
        with monkeypatch.context() as patch:
            patch.setattr(cache, "store", store_after_a_report)
            (streamer := Streamer(api.service)).make_next()
            streamer.close()
        assert not stored(api, ".ts")
        with streaming(api.service):
            assert len(black_times(frames_of(segment.result()))) == 20


def test_an_admin_sees_why_a_stretch_is_hidden_and_releases_it(api, in_body, streamer):
    first_segment = segment_addresses(api, in_body)[0]
    assert 0 in black_times(frames_of(fetch(api, first_segment)))
    assert thumbnail(api, in_body, 0).max() <= BLACK
    outside = api.ok("GET", f"{in_body}/hidden")["automatic"][0]
    assert outside["start"] == 0 and outside["end"] >= 2 and "outside" in outside["reasons"]
    assert api.ok("GET", f"{in_body}/stream")["hidden"][0]["start"] == 0

    api.ok("POST", f"{in_body}/released-stretches", json={"start": 0, "end": outside["end"]})
    assert not black_times(frames_of(fetch(api, first_segment)))
    assert all(each["start"] >= 2 for each in api.ok("GET", f"{in_body}/hidden")["automatic"])
    api.ok("POST", f"{in_body}/hidden-stretches", json={"start": 0, "end": 1})
    assert 0 in black_times(frames_of(fetch(api, first_segment)))


def test_a_stretch_must_lie_in_the_case(api, bench):
    for stretch, cause in (((5, 5), "later than start"), ((13, 14), "ends at 12.3 s")):
        body = dict(zip(("start", "end"), stretch, strict=True))
        assert cause in refusal(api.post(f"{bench}/leak-reports", json=body), 422)


def test_the_released_put_still_masks_every_case(api, bench, streamer):
    download_copy(api, bench)
    api.ok("PUT", "/v1/masked-regions", json={"regions": [CORNER]})
    assert not stored(api, ".mp4")
    api.ok("PUT", "/v1/masked-regions", json=api.ok("GET", "/v1/masked-regions"))
    copied = frames_of(download_copy(api, bench))[0]
    for image in (copied, watch_stream(api, bench)[0], thumbnail(api, bench, 0)):
        assert image[: HEIGHT // 4 - 4, : WIDTH // 2 - 4].max() <= BLACK
        assert image[:20, WIDTH // 2 + 4 :].min() > BLACK


@both_databases
def test_two_admins_and_double_clicks_each_change_one_rectangle(api):
    case = api.upload()
    wanted = [CORNER, CORNER, CORNER | {"top": 0.1}, CORNER | {"case_id": case["id"]}]
    with ThreadPoolExecutor() as admins:
        added = list(admins.map(lambda region: api.ok("POST", ITEMS, json=region), wanted))
        assert {each["id"] for each in api.ok("GET", ITEMS)} == {added[0]["id"], added[2]["id"]}
        list(admins.map(lambda _: api.ok("DELETE", f"{ITEMS}/{added[0]['id']}"), range(2)))
    assert api.ok("GET", ITEMS) == [added[2]]
    for number in range(19):
        api.ok("POST", ITEMS, json=CORNER | {"left": number / 100})
    assert "Remove one" in refusal(api.post(ITEMS, json=CORNER | {"left": 0.4}), 409)


def test_a_cases_own_rectangle_changes_that_case_alone(api, bench, in_body, streamer):
    other = api.ok("GET", f"{in_body}/stream")["version"]
    added = api.ok("POST", ITEMS, json=CORNER | {"case_id": bench.rsplit("/", 1)[1]})
    api.ok("PUT", "/v1/masked-regions", json={"regions": []})
    assert thumbnail(api, bench, 0)[:20, :80].max() <= BLACK
    assert api.ok("GET", f"{bench}/hidden")["regions"] == [added]
    assert api.ok("GET", f"{in_body}/stream")["version"] == other
