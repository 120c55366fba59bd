"""A segment shows the frames that the sampler puts at those times, wherever it begins."""

import io
from dataclasses import replace

import av
import cv2
import numpy as np
import pytest
from pydicom import uid

from tests.support.clips import PATCH, number_in, numbered, sampled_numbers, write_clip
from tests.support.watching import is_black, pictures_in
from tests.video.test_recordings import wrap_in_dicom
from worker.video.playback.censor import Censor, Hidden
from worker.video.playback.encoding import join_segments
from worker.video.playback.seeking import SeekIndex, build_index
from worker.video.playback.segments import Playback
from worker.video.sampler import Sampler, inspect_videos
from worker.video.stereo import Views

OPEN_GOP = {"x264-params": "keyint=30:bframes=3:b-adapt=0:open-gop=1", "preset": "veryfast"}
CLOSED_GOP = {"x264-params": "keyint=40:bframes=3:b-adapt=0", "preset": "veryfast"}
HEVC = {"x265-params": "log-level=none:keyint=30", "preset": "ultrafast"}


def open_playback(*paths, rate=0.5):
    """A bench case in which every decoded sample is playable, with its index read from JSON."""
    sources = inspect_videos(paths)
    sampler = Sampler(sources, rate)
    decoded = {sample for picture in sampler.pictures() for sample in picture.samples}
    playable = [sample in decoded for sample in range(sampler.timeline.sample_count)]
    index = SeekIndex.from_json(build_index(sources).to_json())
    censor = Censor(playable, rate, in_body=False)
    return Playback(sources, censor, sampler.timeline.seconds, index)


def assert_shows_the_samplers_frames(*paths, starts=(6, 2, 4, 8, 0, 3.3)):
    with open_playback(*paths) as playback:
        fps = float(playback.fps)
        expected = sampled_numbers(*paths, rate=fps)
        for start in starts:
            pictures = pictures_in(playback.segment(start, start + 2).video)
            shown = {round(t * fps): number_in(p) for t, p in pictures.items() if not is_black(p)}
            assert shown == {n: v for n, v in expected.items() if start <= n / fps < start + 2}
            assert shown


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("open.mp4", {"options": OPEN_GOP}),
        ("open.ts", {"options": OPEN_GOP, "clock": 15_033}),
        ("wrapping.ts", {"options": CLOSED_GOP, "clock": 95_440 * 25}),
        ("refresh.mkv", {"options": {"x264-params": "keyint=30:intra-refresh=1"}}),
        ("reordered.avi", {"options": CLOSED_GOP}),
        ("hevc.mkv", {"codec": "libx265", "options": HEVC, "pix_fmt": "yuv420p10le"}),
        ("mpeg2.mpg", {"codec": "mpeg2video", "options": {"g": "15", "bf": "2"}}),
        ("mpeg4.avi", {"codec": "mpeg4", "options": {"g": "15", "bf": "2"}}),
        ("mjpeg.avi", {"codec": "mjpeg", "pix_fmt": "yuvj420p"}),
        ("wmv.wmv", {"codec": "wmv2"}),
        ("mpeg2.mxf", {"codec": "mpeg2video", "options": {"g": "15", "bf": "2"}}),
        ("h264.flv", {"options": CLOSED_GOP}),
        ("edit-list.mp4", {"options": CLOSED_GOP, "clock": -13}),
        ("ntsc.mp4", {"options": CLOSED_GOP, "fps": "60000/1001", "numbers": range(600)}),
        ("slow.mp4", {"fps": "1/4", "numbers": range(3)}),
    ],
)
def test_any_format_from_any_point(tmp_path, name, encoding):
    assert_shows_the_samplers_frames(write_clip(tmp_path / name, **encoding))


@pytest.mark.parametrize(
    ("name", "encoding", "syntax"),
    [
        ("a.h264", {"options": CLOSED_GOP}, uid.MPEG4HP41),
        ("a.m2v", {"codec": "mpeg2video", "options": {"g": "15", "bf": "2"}}, uid.MPEG2MPML),
        ("a.mjpeg", {"codec": "mjpeg", "pix_fmt": "yuvj422p"}, uid.JPEGBaseline8Bit),
    ],
)
def test_a_bare_stream_in_dicom(tmp_path, name, encoding, syntax):
    clip = write_clip(tmp_path / name, **encoding)
    assert_shows_the_samplers_frames(wrap_in_dicom(clip, syntax, 3))


def test_files_follow_each_other_and_a_clock_jumps(tmp_path):
    first = write_clip(tmp_path / "a.mp4", range(83), options=CLOSED_GOP)
    parts = [
        write_clip(tmp_path / "b.ts", numbers, options=CLOSED_GOP, clock=clock).read_bytes()
        for numbers, clock in ((range(100, 157), 9000), (range(200, 260), 0))
    ]
    (tmp_path / "b.ts").write_bytes(b"".join(parts))
    last = write_clip(tmp_path / "c.mkv", range(300, 360), options=OPEN_GOP)
    assert_shows_the_samplers_frames(first, tmp_path / "b.ts", last)


def test_a_gap_is_black_and_said_to_be_missing(tmp_path):
    path = write_clip(tmp_path / "gap.mp4", [*range(60), *range(90, 250)], options=CLOSED_GOP)
    assert_shows_the_samplers_frames(path)
    with open_playback(path) as playback:
        assert playback.segment(2, 4).hidden == [Hidden(2.4, 3.6, "missing")]


@pytest.mark.parametrize("name", ["long.mp4", "long.ts"])
def test_a_late_segment_does_not_read_the_file_from_its_start(tmp_path, name):
    options = {"preset": "ultrafast", "g": "25", "qp": "1"}
    noise = np.random.default_rng(0).integers(0, 256, (50, 64, 64, 3), np.uint8)
    path = write_clip(tmp_path / name, range(3000), options=options, draw=lambda n: noise[n % 50])
    read = []

    class Counted(io.FileIO):
        def read(self, size=-1):
            read.append(len(data := super().read(size)))
            return data

    sources = inspect_videos([lambda: Counted(path)])
    censor = Censor([True] * 60, 0.5, in_body=False)
    with Playback(sources, censor, 120) as playback:
        read.clear()
        assert not playback.segment(100, 102).hidden
    assert sum(read) < path.stat().st_size / 2


@pytest.mark.parametrize(
    "encoding",
    [
        {"convert": {"dst_colorspace": "itu709"}, "prepare": lambda s: setattr(s, "colorspace", 1)},
        {"codec": "mjpeg", "pix_fmt": "yuvj420p"},
        {"pix_fmt": "yuv422p10le"},
    ],
)
def test_colours_are_kept(tmp_path, encoding):
    plain = write_clip(tmp_path / "plain.mp4", range(50))
    other = write_clip(tmp_path / "other.mov", range(50), **encoding)
    for paths in ((plain, other), (other, plain)):
        with open_playback(*paths) as playback:
            pictures = list(pictures_in(playback.segment(0, 4).video).values())
        for picture in (pictures[10], pictures[-10]):
            assert picture[15, -24] == pytest.approx(PATCH, abs=6)


def test_a_turned_video_is_shown_upright(tmp_path):
    path = write_clip(
        tmp_path / "turned.mp4",
        range(50),
        draw=lambda n: np.rot90(numbered(n), -1),
        prepare=lambda stream: stream.set_display_rotation(90),
    )
    assert_shows_the_samplers_frames(path, starts=[0])


def test_a_still_is_the_nearest_sample(tmp_path):
    with open_playback(write_clip(tmp_path / "clip.mp4", options=OPEN_GOP)) as playback:
        stills = [playback.still(seconds) for seconds in (0, 6.4, 3.9, 99)]
    images = [cv2.imdecode(np.frombuffer(still, np.uint8), cv2.IMREAD_COLOR) for still in stills]
    assert [number_in(image) for image in images] == [0, 150, 100, 200]


def test_segments_join_into_one_mp4_of_the_same_pictures(tmp_path):
    with open_playback(write_clip(tmp_path / "clip.mp4", range(130))) as playback:
        videos = [playback.segment(start, start + 2).video for start in (0, 2, 4)]
    join_segments(videos, tmp_path / "joined.mp4")
    with av.open(tmp_path / "joined.mp4") as container:
        assert len(container.streams) == 1
        assert container.duration / av.time_base == pytest.approx(5.2)
        joined = [(f.time, f.to_ndarray(format="rgb24")) for f in container.decode()]
    assert [time for time, _ in joined] == pytest.approx(np.arange(130) / 25)
    apart = [picture for video in videos for picture in pictures_in(video).values()]
    assert np.array_equal([picture for _, picture in joined], apart)


@pytest.mark.parametrize("size", [(2, 2), (17, 33), (900, 20), (20, 900)])
def test_a_picture_of_any_shape_is_judged(tmp_path, size):
    def draw(number):
        return cv2.resize(numbered(number), size)

    path = write_clip(tmp_path / "odd.mp4", range(12), draw=draw, pix_fmt="yuv444p")
    with Playback(inspect_videos([path]), Censor([True], 0.5), 0.48) as playback:
        pictures = pictures_in(playback.segment(0, 2).video)
        assert playback.still(0)
    assert [picture.shape[1::-1] for picture in pictures.values()] == [playback.size] * 12


@pytest.mark.parametrize(
    ("stack", "views"), [(np.hstack, Views.SIDE_BY_SIDE), (np.vstack, Views.TOP_AND_BOTTOM)]
)
def test_interlaced_video_shows_one_field_and_3d_one_eye(tmp_path, stack, views):
    def woven_pair(number):
        image = stack([numbered(number), numbered(0)])
        image[1::2] = stack([numbered(4095 - number)] * 2)[1::2]
        return image

    options = {"x264-params": "tff=1"}
    path = write_clip(tmp_path / "clip.mp4", range(50), draw=woven_pair, options=options)
    sources = [replace(inspect_videos([path])[0], views=views)]
    with Playback(sources, Censor([True], 0.5, in_body=False), 2) as playback:
        pictures = pictures_in(playback.segment(0, 2).video).values()
    assert [number_in(picture) for picture in pictures] == list(range(50))
    (first,) = Sampler(sources, 0.5).pictures()
    assert first.image.shape == numbered(0).shape and number_in(first.image) == 0
