"""The HLS stream, its cache, and the MP4 copy."""

import json
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import select, update

from app.assessments.tables import Assessment
from app.playback import cache, pieces, stream_routes
from app.playback.playlist import segment_count, segment_times
from tests.support.api import both_databases, refusal
from tests.support.servers import eventually
from tests.support.streaming import (
    download_copy,
    fetch,
    frames_of,
    number_in,
    segment_addresses,
    stored,
    streaming,
    thumbnail,
    waiting,
    watch_stream,
)
from worker.runtime.streamer import Streamer


@given(st.floats(0.04, 24 * 3600))
def test_segments_cover_a_case_and_none_outlasts_the_target(duration):
    times = [segment_times(number, duration) for number in range(segment_count(duration))]
    starts, ends = zip(*times, strict=True)
    assert starts == (0, *ends[:-1]) and ends[-1] == duration
    assert all(min(0.5, duration) <= end - start <= 2.5 for start, end in times)


@both_databases
def test_the_stream_and_the_copy_hold_the_same_pictures_on_the_cases_clock(api, bench, streamer):
    assert [job["kind"] for job in api.ok("GET", "/v1/jobs")["items"]] == ["analysis"]
    assert not stored(api, ".ts") and not stored(api, ".mp4")
    streamed = watch_stream(api, bench)
    assert {time: number_in(image) for time, image in streamed.items()} == {
        number / 10: number for number in range(123)
    }
    assert number_in(thumbnail(api, bench, 6.3)) == 60
    copy = download_copy(api, bench)
    assert b"Jane" not in copy and copy.index(b"moov") < copy.index(b"mdat")
    np.testing.assert_equal(frames_of(copy), streamed)
    assert "6 segments" in refusal(api.get(f"{bench}/stream/any/6.ts"), 404)


@pytest.mark.parametrize("route", ["playback", "video"])
def test_a_program_that_only_polls_gets_its_copy(api, bench, route):
    api.service.settings.prepare_playback = False
    api.get(f"{bench}/{route}")
    assert not api.claim()
    api.service.settings.prepare_playback = True
    api.get(f"{bench}/{route}")
    assert "preparing" in refusal(api.get(f"{bench}/video"), 404)
    api.work()
    assert api.ok("GET", f"{bench}/playback") == {"status": "ready", "progress": 1, "reason": None}
    assert len(frames_of(fetch(api, f"{bench}/video"))) == 123


@both_databases
def test_a_waiting_viewer_goes_first_and_a_seek_drops_what_lay_ahead(api, bench):
    addresses, streamer = segment_addresses(api, bench), Streamer(api.service)
    with ThreadPoolExecutor() as viewer:
        still = viewer.submit(thumbnail, api, bench, 8)
        eventually(lambda: waiting(api))
        first = viewer.submit(fetch, api, addresses[0])
        eventually(lambda: len(waiting(api)) == 5)
        assert waiting(api)[0] == ("segment", 0)
        streamer.make_next()
        assert first.result()
        sought = viewer.submit(fetch, api, addresses[4])
        eventually(lambda: waiting(api)[0] == ("segment", 4))
        assert set(waiting(api)) == {("segment", 4), ("segment", 5), ("thumbnail", 4)}
        spare = Streamer(api.service, works_ahead=False)
        while spare.make_next():
            pass
        assert sought.result() and number_in(still.result()) == 80
    assert waiting(api) == [("segment", 5)] and streamer.make_next()
    for each in (streamer, spare):
        each.close()
    assert [path.stem for path in stored(api, ".ts")] == ["0", "4", "5"]
    assert fetch(api, addresses[5])  # with no streamer at work


def test_the_cache_keeps_to_its_size_and_makes_again_what_is_lost(api, bench):
    with streaming(api.service):
        whole = watch_stream(api, bench)
    sizes = [path.stat().st_size for path in stored(api, ".ts")]
    for path in stored(api, ".ts"):
        path.unlink()  # as a restore from a backup does
    limit = api.service.settings.playback_cache_bytes = sum(sizes) // 2
    with streaming(api.service):
        np.testing.assert_equal(watch_stream(api, bench), whole)
    assert 0 < sum(path.stat().st_size for path in stored(api, ".ts")) <= limit


def test_with_no_streamer_a_player_is_told_to_try_again(api, bench, monkeypatch):
    monkeypatch.setattr(stream_routes, "WAIT_SECONDS", 0.1)
    answer = api.get(segment_addresses(api, bench)[0])
    assert "playback queue" in refusal(answer, 503) and answer.headers["Retry-After"]
    monkeypatch.setattr(cache, "UNWANTED_SECONDS", -1)
    cache.forget_unwanted(api.service)
    assert not waiting(api)


def test_a_piece_that_kills_its_streamers_is_given_up(api, bench, monkeypatch):
    monkeypatch.setattr(pieces, "CLAIM_SECONDS", -1)
    with ThreadPoolExecutor() as viewer:
        answer = viewer.submit(api.get, f"{bench}/thumbnail")
        eventually(lambda: waiting(api))
        claims = list(iter(lambda: pieces.claim_next(api.service), None))
        assert len(claims) == api.service.settings.max_attempts
        assert "crashed or hung" in refusal(answer.result(), 500)
    with streaming(api.service):
        assert number_in(thumbnail(api, bench, 0)) == 0


def test_a_video_that_cannot_be_opened_says_why(api, bench, streamer):
    (original,) = stored(api, "")
    original.write_bytes(b"damaged")
    assert "not a video" in refusal(api.get(segment_addresses(api, bench)[0]), 500)


@pytest.mark.parametrize("wanted", ["stream.m3u8", "playback"])
def test_a_case_from_the_first_release_plays_only_once_analysed_again(api, bench, streamer, wanted):
    api.service.settings.prepare_playback = False
    with api.service.transaction() as session:
        sequences = json.loads(session.scalar(select(Assessment.sequences)))
        del sequences["playable"]

        session.execute(update(Assessment).values(sequences=json.dumps(sequences), id=uuid4()))
    assert api.ok("GET", f"{bench}/stream")["status"] == "absent" and not api.claim()
    for route in ("stream/any/0.ts", "thumbnail", "video"):
        assert "absent" in refusal(api.get(f"{bench}/{route}"), 404)
    if wanted == "playback":
        assert api.ok("POST", f"{bench}/playback")["status"] == "preparing"
    else:
        assert "analysed again" in refusal(api.get(f"{bench}/stream.m3u8"), 503)
    api.work()
    assert len(watch_stream(api, bench)) == 123
    assert api.get(f"{bench}/video").status_code == (200 if wanted == "playback" else 404)
