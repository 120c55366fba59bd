"""Each of a display matrix's eight mirrors and turns gives the upright picture, on every path."""

import cv2
import numpy as np
import pytest

from tests.support.clips import HEIGHT, WIDTH, numbered, write_clip
from tests.support.watching import is_black, pictures_in
from worker.video.picture import viewing_size
from worker.video.playback.censor import Box, Censor
from worker.video.playback.segments import Playback
from worker.video.sampler import Sampler, inspect_videos

# The a, b, c and d of ISO/IEC 14496-12, which shows a stored (x, y) at (ax + cy, bx + dy).
MATRICES = [(a, 0, 0, d) for a in (1, -1) for d in (1, -1)] + [
    (0, b, c, 0) for b in (1, -1) for c in (1, -1)
]


def write_with_matrix(path, matrix, numbers=range(5), draw=numbered):
    """Stores each pixel at the place from which the matrix takes it to where it was drawn."""
    a, b, c, d = matrix
    height, width = draw(0).shape[:2]
    y, x = np.indices((height, width) if a else (width, height))
    rows, columns = b * x + d * y, a * x + c * y
    return write_clip(
        path,
        numbers,
        draw=lambda number: draw(number)[rows - rows.min(), columns - columns.min()],
        prepare=lambda stream: stream.set_display_matrix(
            [a << 16, b << 16, 0, c << 16, d << 16, 0, 0, 0, 1 << 30]
        ),
    )


def difference(image, number):
    return np.abs(cv2.resize(image, (WIDTH, HEIGHT)) - numbered(number).astype(int))[:80].mean()


@pytest.mark.parametrize("matrix", MATRICES)
@pytest.mark.parametrize("extension", ["mp4", "mkv"])
def test_samples_and_their_neighbours_are_upright(tmp_path, matrix, extension):
    sources = inspect_videos([write_with_matrix(tmp_path / f"a.{extension}", matrix)])
    assert viewing_size(sources[0], 720) == (WIDTH, HEIGHT)
    for size in (None, (400, 224)):
        (picture,) = Sampler(sources, 0.5, size, neighbours=True).pictures()
        assert picture.image.shape[1::-1] == (size or (WIDTH, HEIGHT))
        assert difference(picture.image, 0) < 3 and difference(picture.neighbour.image, 2) < 3


@pytest.mark.parametrize("matrix", MATRICES)
def test_a_rectangle_covers_its_part_of_the_upright_picture(tmp_path, matrix):
    sources = inspect_videos([write_with_matrix(tmp_path / "a.mp4", matrix)])
    red_corner = Box(0.75, 0, 1, 0.3)
    censor = Censor([True], 0.5, in_body=False, regions=[red_corner])
    with Playback(sources, censor, 0.2) as playback:
        frame, still = pictures_in(playback.segment(0, 2).video)[0], playback.still(0)
    for picture in (frame, cv2.imdecode(np.frombuffer(still, np.uint8), 1)[..., ::-1]):
        assert is_black(picture[:28, -44:]) and picture[:28, :44].min() > 200
        assert not (picture[..., 0].astype(int) - picture[..., 1] > 100).any()
