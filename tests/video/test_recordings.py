"""Recordings as operating rooms produce them."""

import os
import re
from fractions import Fraction

import av
import cv2
import numpy as np
import pydicom
import pytest
from pydicom import uid
from pydicom.encaps import encapsulate

from tests.support.clips import HEIGHT, PATCH, WIDTH, numbered, sample, sampled_numbers, write_clip
from worker.video.files import VideoError
from worker.video.sampler import Sampler, inspect_videos

EVERY_TWO_SECONDS = {0: 0, 1: 50, 2: 100, 3: 150, 4: 200}
KEY_EACH_SECOND = {"x264-params": "keyint=25:scenecut=0"}


@pytest.fixture
def ordinary_priority():
    """Run as root, the AV1 encoder makes its caller real-time, which starves every other test."""
    yield
    if hasattr(os, "sched_setscheduler"):
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))


@pytest.mark.usefixtures("ordinary_priority")
@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("h264.mov", {}),
        ("h264.avi", {"options": {"bf": "0"}}),
        ("h264-422-10-bit.mp4", {"pix_fmt": "yuv422p10le"}),
        ("hevc-10-bit.mkv", {"codec": "libx265", "pix_fmt": "yuv420p10le"}),
        ("mjpeg.avi", {"codec": "mjpeg", "pix_fmt": "yuvj420p"}),
        ("vp9.webm", {"codec": "libvpx-vp9", "options": {"deadline": "realtime", "cpu-used": "8"}}),
        ("av1.mp4", {"codec": "libsvtav1", "options": {"preset": "12", "g": "60"}}),
        ("wmv.wmv", {"codec": "wmv2"}),
        ("mpeg2.mxf", {"codec": "mpeg2video", "options": {"bf": "2"}}),
        ("h264.mxf", {"options": {"g": "50"}}),
        ("h264.flv", {}),
        ("late-clock.ts", {"clock": 15_033}),
        ("wrapping-clock.ts", {"clock": 95_440 * 25}),
        ("Fall 3: Müller (100%) 胆囊.MP4", {}),
    ],
)
def test_formats(tmp_path, name, encoding):
    path = write_clip(tmp_path / f"clip{name[name.rindex('.') :].lower()}", **encoding)
    assert sampled_numbers(path.rename(tmp_path / name)) == EVERY_TWO_SECONDS


def test_ntsc_rate_is_not_rounded(tmp_path):
    path = write_clip(tmp_path / "clip.mp4", range(1250), fps=Fraction(30000, 1001))
    assert sampled_numbers(path, rate=0.05) == {0: 0, 1: 599, 2: 1198}


def test_variable_rate(tmp_path):
    path = write_clip(tmp_path / "clip.mp4", [*range(60), *range(60, 240, 4)])
    assert sampled_numbers(path) == {0: 0, 1: 50, 2: 100, 3: 148, 4: 200}


def test_an_edit_list_hides_the_start(tmp_path):
    path = write_clip(tmp_path / "clip.mp4", range(160), clock=-30)
    assert sampled_numbers(path) == {0: 30, 1: 80, 2: 130}


@pytest.mark.parametrize(("first_clock", "second_clock"), [(9000, 0), (0, 9000)])
def test_a_clock_that_jumps_and_a_size_that_changes(tmp_path, first_clock, second_clock):
    head = write_clip(tmp_path / "a.ts", range(110), clock=first_clock)
    larger = lambda number: numbered(number).repeat(2, 0).repeat(2, 1)  # noqa: E731
    tail = write_clip(tmp_path / "b.ts", range(110, 250), clock=second_clock, draw=larger)
    head.write_bytes(head.read_bytes() + tail.read_bytes())
    assert sampled_numbers(head) == EVERY_TWO_SECONDS


def test_files_of_different_formats_follow_each_other(tmp_path):
    paths = [
        write_clip(tmp_path / "1.mp4", range(70), clock=0),
        write_clip(tmp_path / "2.avi", range(70, 130), clock=-70, codec="mpeg4"),
        write_clip(tmp_path / "3.mpg", range(130, 250), codec="mpeg2video"),
    ]
    assert sampled_numbers(*paths) == EVERY_TWO_SECONDS


@pytest.mark.parametrize("turns", [1, 2, 3])
@pytest.mark.parametrize("size", [None, (400, 224)])
def test_rotation(tmp_path, turns, size):
    path = write_clip(
        tmp_path / "clip.mp4",
        draw=lambda number: np.rot90(numbered(number), -turns),
        prepare=lambda stream: stream.set_display_rotation(90 * turns),
    )
    assert sampled_numbers(path, size=size) == EVERY_TWO_SECONDS
    assert sample(path, size=size)[0].shape[1::-1] == (size or (WIDTH, HEIGHT))


def test_non_square_pixels(tmp_path):
    def squeeze(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    path = write_clip(tmp_path / "clip.mp4", draw=lambda n: numbered(n)[:, ::2], prepare=squeeze)
    assert sample(path)[0].shape == (HEIGHT, WIDTH, 3)


def test_interlaced_frames_show_one_moment(tmp_path):
    def woven(number):
        image = numbered(number)
        image[1::2] = numbered(4095 - number)[1::2]
        return image

    path = write_clip(tmp_path / "clip.mp4", draw=woven, options={"x264-params": "tff=1"})
    assert sampled_numbers(path) == EVERY_TWO_SECONDS


@pytest.mark.parametrize(("matrix", "tag"), [("ITU601", 6), ("ITU709", 1), ("BT2020", 9)])
@pytest.mark.parametrize("color_range", [1, 2])
def test_colour_matrix_and_range(tmp_path, matrix, tag, color_range):
    def describe(stream):
        stream.codec_context.colorspace, stream.codec_context.color_range = tag, color_range

    convert = {"dst_colorspace": matrix, "dst_color_range": color_range}
    path = write_clip(tmp_path / "clip.mp4", range(5), prepare=describe, convert=convert)
    assert sample(path)[0][5:25, -40:-5].mean((0, 1)) == pytest.approx(PATCH, abs=3)


def test_a_gap_is_never_filled(tmp_path):
    path = write_clip(tmp_path / "clip.mkv", [*range(70), *range(170, 250)])
    assert sampled_numbers(path) == {0: 0, 1: 50, 4: 200}


def test_a_cut_off_file_keeps_its_length_so_the_next_starts_on_time(tmp_path):
    fast_start = {"movflags": "faststart"}
    cut = write_clip(tmp_path / "1.mp4", options=KEY_EACH_SECOND, container_options=fast_start)
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 2])
    numbers = sampled_numbers(cut, write_clip(tmp_path / "2.mp4", range(250, 300), clock=-250))
    assert numbers[0] == 0 and numbers[5] == 250 and 4 not in numbers
    assert all(number == 50 * index for index, number in numbers.items())


@pytest.mark.parametrize("extension", ["ts", "mp4", "mkv", "avi"])
@pytest.mark.parametrize("where", [0.3, 0.45, 0.6])
def test_damage_loses_frames_but_spoils_none(tmp_path, extension, where):
    path = write_clip(
        tmp_path / f"clip.{extension}",
        options=KEY_EACH_SECOND | {"bf": "0" if extension == "avi" else "3"},
    )
    intact, data = sample(path, rate=5), bytearray(path.read_bytes())
    start, length = int(len(data) * where), len(data) // 15
    data[start : start + length] = bytes(length)
    path.write_bytes(data)
    damaged = sample(path, rate=5)
    assert 30 <= len(damaged) < len(intact) and 49 in damaged
    assert [n for n, image in damaged.items() if not np.array_equal(image, intact[n])] == []


def write_sound(path):
    with av.open(path, "w") as container:
        stream = container.add_stream("aac", 8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        frame.sample_rate = 8000
        container.mux([*stream.encode(frame), *stream.encode()])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "no such file"),
        (lambda path: path.touch(), "empty"),
        (lambda path: path.write_text("Dear colleague,\n" * 99), "not a video"),
        (lambda path: path.write_bytes(write_clip(path).read_bytes()[:9000]), "was interrupted"),
        (write_sound, "no video track"),
        (lambda path: path.write_text("ffconcat version 1.0\nfile other.mp4\n"), "not a video"),
        (lambda path: path.write_text("#EXTM3U\n#EXTINF:9,\nother.mp4\n"), "not a video"),
    ],
)
def test_unusable_files_are_refused_with_the_cause(tmp_path, make, cause):
    other = write_clip(tmp_path / "other.mp4", range(5))
    make(tmp_path / "case.mp4")
    with pytest.raises(VideoError, match=f"File 2 of 2: .*{cause}") as refusal:
        inspect_videos([other, tmp_path / "case.mp4"])
    assert "case.mp4" not in str(refusal.value)


def test_a_picture_past_the_limit_is_refused(tmp_path):
    path = write_clip(tmp_path / "clip.mp4", range(1), draw=lambda _: np.zeros((16, 8208, 3), "u1"))
    with pytest.raises(VideoError, match="limit is 8192"):
        inspect_videos([path])


def test_a_recording_past_a_day_is_refused(tmp_path):
    path = write_clip(tmp_path / "clip.mkv", [0, 1, 25 * 3600 * 25])
    with pytest.raises(VideoError, match="24 hours"):
        list(Sampler(inspect_videos([path]), 0.5).pictures())


@pytest.mark.parametrize("pyramid", ["none", "normal"])
def test_h264_in_avi_has_no_display_times_of_its_own(tmp_path, pyramid):
    options = {"x264-params": f"keyint=60:bframes=3:b-adapt=0:b-pyramid={pyramid}"}
    path = write_clip(tmp_path / "clip.avi", range(130), options=options)
    assert sampled_numbers(path, rate=25) == {index: index for index in range(130)}


def wrap_in_dicom(path, syntax, fragments, **tags):
    dataset, frames = pydicom.Dataset(), [path.read_bytes()]
    if path.suffix == ".mjpeg":
        with av.open(path) as container:
            frames = [bytes(packet) for packet in container.demux() if packet.size]
        dataset.NumberOfFrames = len(frames)
    dataset.file_meta = pydicom.FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.SOPClassUID, dataset.SOPInstanceUID = (
        uid.VideoEndoscopicImageStorage,
        uid.generate_uid(),
    )
    dataset.PatientName, dataset.FrameTime, dataset.BitsAllocated = "Doe^Jane", 40, 8
    dataset.update(tags)
    dataset.PixelData = encapsulate(frames, fragments, has_bot=False)
    dataset.save_as(path.with_suffix(".dcm"), enforce_file_format=True)
    return path.with_suffix(".dcm")


@pytest.mark.parametrize("fragments", [1, 7])
@pytest.mark.parametrize(
    ("name", "codec", "syntax"),
    [
        ("a.mp4", "libx264", uid.MPEG4HP41),
        ("a.ts", "libx264", uid.MPEG4HP41F),
        ("a.h264", "libx264", uid.MPEG4HP41),
        ("a.mp4", "libx265", uid.HEVCMP51),
        ("a.m2v", "mpeg2video", uid.MPEG2MPML),
    ],
)
def test_dicom_video(tmp_path, name, codec, syntax, fragments):
    dicom = wrap_in_dicom(write_clip(tmp_path / name, codec=codec), syntax, fragments)
    assert sampled_numbers(dicom) == EVERY_TWO_SECONDS


@pytest.mark.parametrize("fragments", [1, 3])
@pytest.mark.parametrize(
    "rate",
    [
        {"FrameTime": 80},
        {"FrameTime": None, "CineRate": 10},
        {"FrameTime": None, "RecommendedDisplayFrameRate": 5},
    ],
)
def test_dicom_frames_of_jpeg(tmp_path, rate, fragments):
    clip = write_clip(tmp_path / "a.mjpeg", range(30), codec="mjpeg", pix_fmt="yuvj422p")
    dicom = wrap_in_dicom(clip, uid.JPEGBaseline8Bit, fragments, **rate)
    fps = rate.get("CineRate") or rate.get("RecommendedDisplayFrameRate") or 12.5
    assert sampled_numbers(dicom, rate=fps) == {number: number for number in range(30)}


def test_dicom_that_holds_no_video_says_so(tmp_path):
    frames = write_clip(tmp_path / "a.mjpeg", range(3), codec="mjpeg", pix_fmt="yuvj422p")
    with pytest.raises(VideoError, match="no frames with a rate"):
        inspect_videos([wrap_in_dicom(frames, uid.JPEGBaseline8Bit, 1, FrameTime=None)])
    with pytest.raises(VideoError, match=r"JPEG 2000.*Export it as"):
        inspect_videos([wrap_in_dicom(frames, uid.JPEG2000, 1)])
    clip = write_clip(tmp_path / "a.mp4", range(5))
    with pytest.raises(VideoError, match="still images"):
        inspect_videos([wrap_in_dicom(clip, uid.JPEGBaseline8Bit, 1)])
    clip.write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(VideoError, match="not a video"):
        inspect_videos([wrap_in_dicom(clip, uid.MPEG4HP41, 1)])


@pytest.mark.parametrize("squeezed", [False, True])
@pytest.mark.parametrize("stack", [np.hstack, np.vstack])
def test_3d_is_recognised_and_gives_the_left_eye(tmp_path, stack, squeezed):
    scene = cv2.resize(np.random.default_rng(0).integers(0, 255, (12, 24, 3), np.uint8), (200, 108))

    def both_eyes(number):
        pair = stack([scene[:, :192], scene[:, 6:198]]) * (number > 20)  # it starts black
        return cv2.resize(pair, (192, 108), interpolation=cv2.INTER_AREA) if squeezed else pair

    picture = sample(
        write_clip(tmp_path / "clip.mp4", range(60), draw=both_eyes, options={"g": "10"})
    )[1]
    assert picture.shape == (108, 192, 3)
    assert np.abs(picture - scene[:, :192].astype(int)).mean() < 8


def test_colour_bars_are_not_3d(tmp_path):
    bars = np.random.default_rng(0).integers(0, 256, (1, 8, 3), np.uint8)
    picture = bars.repeat(HEIGHT, 0).repeat(WIDTH // 8, 1)
    path = write_clip(tmp_path / "clip.mp4", range(3), draw=lambda _: picture)
    assert np.abs(sample(path)[0] - picture.astype(int)).mean() < 8


@pytest.mark.parametrize(("stack", "packing"), [(np.hstack, 3), (np.vstack, 4)])
def test_declared_3d_gives_the_left_eye_even_if_the_halves_differ(tmp_path, stack, packing):
    def both_eyes(number):
        return stack([numbered(number), np.zeros((HEIGHT, WIDTH, 3), np.uint8)])

    options = {"x264-params": f"frame-packing={packing}"}
    path = write_clip(tmp_path / "clip.mp4", range(60), draw=both_eyes, options=options)
    assert sampled_numbers(path) == {0: 0, 1: 50}
    assert sample(path)[0].shape == (HEIGHT, WIDTH, 3)


def test_the_encoders_version_is_kept_for_decoders_that_start_part_way(tmp_path):
    path = write_clip(tmp_path / "clip.avi", range(5))
    path.write_bytes(re.sub(rb"x264 - core \d{3}", b"x264 - core 142", path.read_bytes()))
    assert inspect_videos([path])[0].x264_build == 142
