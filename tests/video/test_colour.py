"""HDR and wide-gamut video gives the pictures of an ordinary recording of the same scene."""

import av
import cv2
import numpy as np
import pytest

from tests.support.clips import PATCH, sample, write_clip
from tests.support.hdr import BT709, BT2020, HLG, P3, PQ, SDR, write_hdr
from tests.support.watching import pictures_in
from tests.video.test_playback_seeking import open_playback
from worker.video.cpu import SCALING
from worker.video.files import VideoError
from worker.video.playback.encoding import join_segments
from worker.video.sampler import Sampler, inspect_videos

COLOURS = np.random.default_rng(0).integers(40, 256, (3, 6, 3))
COLOURS[0, :4] = [[255] * 3, [0] * 3, [12] * 3, PATCH]
ENCODINGS = [
    (HLG, 203, BT2020),
    (HLG, 100, BT2020),
    (PQ, 203, BT2020),
    (PQ, 100, BT2020),
    (PQ, 203, P3),
    (HLG, 203, BT709),
    (SDR, None, BT2020),
    (SDR, None, P3),
]


def chart(colours=COLOURS):
    return lambda number: np.asarray(colours).repeat(36, 0).repeat(32, 1)


def squares(image, rows=3, columns=6):
    """The colour in the middle of each square of a chart."""
    corners_too = cv2.resize(image, (2 * columns, 2 * rows), interpolation=cv2.INTER_NEAREST)
    return corners_too[1::2, 1::2].astype(int)


def assert_is_the_chart(image, within=4):
    assert squares(image) == pytest.approx(COLOURS, abs=within)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_samples_and_their_neighbours_have_the_ordinary_colours(tmp_path, encoding):
    sources = inspect_videos([write_hdr(tmp_path / "a.mp4", *encoding, draw=chart())])
    for size in (None, (191, 108), (96, 54)):
        (picture,) = Sampler(sources, 0.5, size, neighbours=True).pictures()
        assert_is_the_chart(picture.image)
        assert_is_the_chart(picture.neighbour.image)


@pytest.mark.parametrize("encoding", [(HLG, 203), (PQ, 100), (SDR, None)])
def test_segments_stills_and_the_copy_have_the_ordinary_colours(tmp_path, encoding):
    with open_playback(write_hdr(tmp_path / "a.mp4", *encoding, draw=chart())) as playback:
        video, still = playback.segment(0, 2).video, playback.still(0)
    assert_is_the_chart(pictures_in(video)[0], within=8)
    assert_is_the_chart(cv2.imdecode(np.frombuffer(still, np.uint8), 1)[..., ::-1], within=8)
    join_segments([video], tmp_path / "copy.mp4")
    assert inspect_videos([tmp_path / "copy.mp4"])[0].colour is None
    assert_is_the_chart(sample(tmp_path / "copy.mp4")[0], within=8)


@pytest.mark.parametrize("transfer", [HLG, PQ])
def test_highlights_above_white_roll_off_and_leave_the_rest_alone(tmp_path, transfer):
    levels = [30, 80, 130, 180, 220, 255, 300, 360, 490]  # the last is 970 nits
    greys = np.array([levels] * 3).T[None]
    picture = sample(write_hdr(tmp_path / "a.mp4", transfer, draw=chart(greys)))[0]
    shown = squares(picture, 1, len(levels))[0, :, 1]
    assert shown[:5] == pytest.approx(levels[:5], abs=1)
    assert (np.diff(shown) > 0).all() and shown[5] >= 240 and shown[-1] >= 252


@pytest.mark.parametrize("white", [100, 203])
def test_white_is_found_from_bright_colours_alone(tmp_path, white):
    tissue = [[[250, 90, 60], [140, 60, 50]]]
    picture = sample(write_hdr(tmp_path / "a.mp4", PQ, white, draw=chart(tissue)))[0]
    assert squares(picture, 1, 2) == pytest.approx(np.array(tissue), abs=4)


def test_a_dim_start_or_a_dim_part_is_not_brightened(tmp_path):
    def dim_at_first(number):
        return chart(COLOURS // 2 if number < 20 else COLOURS)(number)

    options = {"crf": "12", "g": "10"}
    whole = write_hdr(tmp_path / "a.mp4", PQ, numbers=range(60), draw=dim_at_first, options=options)
    dim = write_hdr(tmp_path / "b.mp4", PQ, draw=dim_at_first)
    for paths in ([whole], [dim, whole]):
        assert squares(sample(*paths)[0]) == pytest.approx(COLOURS // 2, abs=3)


def test_tags_in_the_container_alone_count(tmp_path):
    lossless = {"codec": "ffv1", "options": {}}  # its bitstream has no place for them
    assert_is_the_chart(sample(write_hdr(tmp_path / "a.mkv", HLG, draw=chart(), **lossless))[0])


@pytest.mark.parametrize("order", [1, -1])
def test_a_stream_may_change_between_hdr_and_ordinary(tmp_path, order):
    clips = [
        write_hdr(tmp_path / "hdr.ts", HLG, numbers=range(50)),
        write_hdr(tmp_path / "sdr.ts", 1, None, BT709, numbers=range(50)),
    ]
    (tmp_path / "both.ts").write_bytes(b"".join(clip.read_bytes() for clip in clips[::order]))
    patches = [each[15, -24].tolist() for each in sample(tmp_path / "both.ts").values()]
    assert patches == [pytest.approx(PATCH, abs=3)] * 2


@pytest.mark.parametrize("matrix", [8, 10, 11, 12, 13, 14])
def test_a_matrix_that_cannot_be_converted_is_refused_with_the_cause(tmp_path, matrix):
    path = write_clip(tmp_path / "a.mp4", [0], prepare=lambda s: setattr(s, "colorspace", matrix))
    with pytest.raises(VideoError, match="colours are coded in"):
        inspect_videos([path])


@pytest.mark.parametrize(("transfer", "primaries"), [(2, 2), (1, 1), (6, 6), (5, 5), (13, 1)])
def test_ordinary_video_is_only_scaled(tmp_path, transfer, primaries):
    def tag(stream):
        stream.codec_context.color_trc, stream.codec_context.color_primaries = transfer, primaries

    path = write_clip(tmp_path / "a.mp4", range(3), prepare=tag)
    with av.open(path) as container:
        scaled = next(container.decode()).reformat(100, 56, "rgb24", interpolation=SCALING)
    assert np.array_equal(sample(path, size=(100, 56))[0], scaled.to_ndarray())
