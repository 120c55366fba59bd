"""A case's files as recorders divide them: cut by size, overlapping, or with no keyframe."""

import av
import numpy as np
import pytest

from tests.support.clips import number_in, numbered, sample, sampled_numbers, write_clip
from tests.support.watching import is_black, pictures_in
from tests.video.test_playback_seeking import (
    HEVC,
    OPEN_GOP,
    assert_shows_the_samplers_frames,
    open_playback,
)
from worker.video.files import VideoError
from worker.video.sampler import Sampler, inspect_videos

SELDOM_KEYS = {"x264-params": "keyint=100:scenecut=0", "preset": "veryfast"}
EVERY_FRAME = {number: number for number in range(250)}


def cut(path, places):
    data = path.read_bytes()
    bounds = [0, *places, len(data)]
    pieces = [path.with_name(f"{number}{path.suffix}") for number in range(len(places) + 1)]
    for piece, start, stop in zip(pieces, bounds, bounds[1:], strict=False):
        piece.write_bytes(data[start:stop])
    return pieces


def without_keyframes(path, numbers, **encoding):
    """Writes the frames that follow a keyframe, and not the keyframe."""
    options = {"x264-params": "keyint=999:scenecut=0:bframes=0"}
    whole = path.with_stem("whole")
    write_clip(whole, [numbers[0] - 1, *numbers], options=options, **encoding)
    with av.open(whole) as source, av.open(path, "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in source.demux():
            if packet.size and not packet.is_keyframe:
                packet.stream = stream
                target.mux(packet)
    return path


@pytest.mark.parametrize(
    ("name", "encoding", "unit"),
    [
        ("a.ts", {"options": SELDOM_KEYS}, 188),
        ("a.ts", {"options": OPEN_GOP, "clock": 95_440 * 25}, 1),
        ("a.m2ts", {"codec": "libx265", "options": HEVC}, 192),
        ("a.mpg", {"codec": "mpeg2video", "options": {"g": "15", "bf": "2"}}, 2048),
    ],
)
def test_a_stream_cut_anywhere_gives_the_same_pictures(tmp_path, name, encoding, unit):
    whole = write_clip(tmp_path / name, **encoding)
    expected, units = sample(whole, rate=25), whole.stat().st_size // unit
    for seed in range(4):
        places = np.random.default_rng(seed).choice(range(units // 10, units), 4, replace=False)
        pieces = cut(whole, unit * np.sort(places))
        pictures = sample(*pieces, rate=25)
        assert list(pictures) == list(expected)
        assert np.array_equal(list(pictures.values()), list(expected.values()))
    assert_shows_the_samplers_frames(*pieces)


@pytest.mark.parametrize("last_bytes", [1, 100, 188, 3 * 188, 20 * 188])
def test_a_last_piece_may_be_too_short_to_be_a_video(tmp_path, last_bytes):
    whole = write_clip(tmp_path / "a.ts", options=SELDOM_KEYS)
    pieces = cut(whole, [whole.stat().st_size - last_bytes])
    assert sampled_numbers(*pieces, rate=25) == EVERY_FRAME


def test_stored_pieces_are_joined_as_local_ones_are(tmp_path):
    whole = write_clip(tmp_path / "a.ts", options=SELDOM_KEYS)
    opened = []

    def stored(path):
        return lambda: opened.append(path.open("rb")) or opened[-1]

    pieces = cut(whole, [188 * 100, 188 * 200])
    assert sampled_numbers(*map(stored, pieces), rate=25) == EVERY_FRAME
    assert all(file.closed for file in opened)


def test_a_lost_piece_spoils_no_picture(tmp_path):
    whole = write_clip(tmp_path / "a.ts", options=SELDOM_KEYS)
    size = whole.stat().st_size // 188
    first, _, last = cut(whole, [size * 5 // 10 * 188, size * 6 // 10 * 188])
    intact = {image.tobytes() for image in sample(whole, rate=25).values()}
    pictures = sample(first, last, rate=25)
    assert len(pictures) > 150 and {image.tobytes() for image in pictures.values()} <= intact


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "empty"), (b"Dear colleague,\n" * 9, "not a video")]
)
def test_what_is_no_video_is_not_taken_for_a_last_piece(tmp_path, content, cause):
    whole = write_clip(tmp_path / "a.ts", options=SELDOM_KEYS)
    (tmp_path / "last.ts").write_bytes(content)
    with pytest.raises(VideoError, match=f"File 3 of 3: .*{cause}"):
        inspect_videos([*cut(whole, [188 * 100]), tmp_path / "last.ts"])


@pytest.mark.parametrize("second", [{}, {"container_options": {"mpegts_start_pid": "500"}}])
def test_separate_files_on_one_clock_lose_nothing(tmp_path, second):
    paths = [
        write_clip(tmp_path / "1.ts", range(110), options=SELDOM_KEYS, clock=25),
        write_clip(tmp_path / "2.ts", range(110, 250), options=SELDOM_KEYS, clock=25, **second),
    ]
    assert sampled_numbers(*paths, rate=25) == EVERY_FRAME


@pytest.mark.parametrize("extension", ["ts", "mkv", "mp4"])
@pytest.mark.parametrize("position", [0, 1, 2])
def test_a_part_with_no_keyframe_is_a_gap_in_any_position(tmp_path, extension, position):
    paths = []
    for part in range(3):
        path, numbers = tmp_path / f"{part}.{extension}", range(100 * part, 100 * part + 100)
        write = without_keyframes if part == position else write_clip
        paths.append(write(path, numbers, clock=1 - numbers[0]))
    sampler = Sampler(inspect_videos(paths), 0.5)
    assert len(list(sampler.pictures())) == 4 and sampler.timeline.seconds == pytest.approx(12)
    assert sampled_numbers(*paths) == {n: 50 * n for n in range(6) if n // 2 != position}
    with open_playback(*paths) as playback:
        pictures = pictures_in(playback.segment(0, 12).video)
    shown = {round(25 * time): number_in(p) for time, p in pictures.items() if not is_black(p)}
    assert all(slot == number for slot, number in shown.items())
    assert {number // 100 for number in shown} == {0, 1, 2} - {position}


def test_a_case_with_no_keyframe_at_all_says_so(tmp_path):
    path = without_keyframes(tmp_path / "a.ts", range(1, 50))
    with pytest.raises(VideoError, match=r"^The video has no keyframe"):
        inspect_videos([path])
    with pytest.raises(VideoError, match="File 1 of 2: The video has no keyframe"):
        inspect_videos([path, path])


@pytest.mark.parametrize(
    ("extension", "encoding"),
    [
        ("ts", {"options": SELDOM_KEYS}),
        ("ts", {"options": OPEN_GOP}),
        ("mpg", {"codec": "mpeg2video", "options": {"g": "15", "bf": "2"}}),
    ],
)
def test_what_parts_repeat_is_shown_once(tmp_path, extension, encoding):
    paths = [
        write_clip(tmp_path / f"{numbers[0]}.{extension}", numbers, clock=500, **encoding)
        for numbers in (range(140), range(40, 190), range(189, 250))
    ]
    assert sampled_numbers(*paths, rate=25) == EVERY_FRAME
    assert Sampler(inspect_videos(paths), 0.5).expected_samples == 5
    assert_shows_the_samplers_frames(*paths)


def test_a_part_that_only_repeats_adds_nothing(tmp_path):
    paths = [
        write_clip(tmp_path / f"{numbers[0]}.ts", numbers, clock=500, options=SELDOM_KEYS)
        for numbers in (range(140), range(60, 140), range(140, 250))
    ]
    assert sampled_numbers(*paths, rate=25) == EVERY_FRAME
    assert_shows_the_samplers_frames(*paths)


def test_other_pictures_on_an_overlapping_clock_are_all_kept(tmp_path):
    first = write_clip(tmp_path / "1.ts", range(140), clock=500)
    second = write_clip(tmp_path / "2.ts", range(140, 250), clock=420)
    assert sampled_numbers(first, second, rate=25) == EVERY_FRAME


def test_a_still_scene_on_a_clock_that_starts_anew_is_all_kept(tmp_path):
    still = {"numbers": range(100), "draw": lambda number: numbered(0)}
    paths = [write_clip(tmp_path / f"{clock}.ts", clock=clock, **still) for clock in (10, 14)]
    assert len(sample(*paths, rate=25)) == 200
