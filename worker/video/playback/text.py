"""Finds the text that a recorder has burnt into a block's frames."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import cv2
import numpy as np

from models.arrays import Array
from models.scene.text.finder import CELL
from models.scene.text.finder import text_finder as text_finder
from worker.video.playback.boxes import areas_of, merged
from worker.video.playback.censor import WHOLE_FRAME, Box
from worker.video.playback.frames import Frame
from worker.video.playback.yuv import Yuv, pixels_of, resized

SEARCH_SECONDS = 0.2  # between the frames that are always searched
NEW_DETAIL = 10  # levels; a frame with so much more in a row of cells is searched too
SHRINKINGS = (1, 3, 9)  # the finder knows small text, so larger text is shrunk for it
# Probabilities. Text is taken to reach from where it is likely to where it is faint.
FAINT, LIKELY, VERY_LIKELY, CERTAIN = 0.15, 0.55, 0.8, 0.97
FEWEST_CELLS = 3
LOWEST_WHEN_SHRUNK = 12  # pixels; lower text is found, and covered more closely, before shrinking
STILL = 0.8  # a correlation

Planes = Sequence[Array]


def frames_to_search(frames: Sequence[Frame]) -> list[Yuv]:
    """Returns a few pictures each second, and any between them in which print may have flashed."""
    chosen = [0]
    for number, frame in enumerate(frames[1:], 1):
        due = frame.end - frames[chosen[-1]].start > SEARCH_SECONDS + 0.01
        if due or number == len(frames) - 1:
            chosen.append(number)
    details = [_detail(frame.picture) for frame in frames] if len(frames) > len(chosen) else []
    for before, after in list(pairwise(chosen)):
        if between := range(before + 1, after):
            known = cv2.dilate(cv2.max(details[before], details[after]), np.ones((3, 1)))
            gains = [cv2.blur(cv2.subtract(details[n], known), (4, 1)).max() for n in between]
            if max(gains) >= NEW_DETAIL:
                chosen.append(between[int(np.argmax(gains))])
    return [frames[number].picture for number in sorted(chosen)]


def _detail(picture: Yuv) -> Array:
    """Returns the mean step between pixels along the rows of each cell. Print is dense in steps."""
    rows = picture.planes[0][::2]
    steps = cv2.absdiff(rows[:, 2:], rows[:, :-2])
    return resized(steps, (max(1, steps.shape[1] // CELL), max(1, 2 * len(steps) // CELL)))


def find_text(pictures: Sequence[Yuv]) -> list[Box]:
    """Returns boxes that cover the text in all of these pictures, which are in order of time."""
    width, height = pictures[0].size
    boxes: list[Box] = []
    for shrinking in SHRINKINGS:
        size = 2 * round(width / shrinking / 2), 2 * round(height / shrinking / 2)
        if min(size) >= 2 * CELL:
            shrunk = [_shrunk(picture, size) for picture in pictures]
            boxes += _lines(shrunk, LOWEST_WHEN_SHRUNK if shrinking > 1 else 0)
    return merged(boxes)


def _shrunk(picture: Yuv, size: tuple[int, int]) -> Planes:
    half = size[0] // 2, size[1] // 2
    return list(map(resized, picture.planes, (size, half, half)))


def _lines(pictures: Sequence[Planes], lowest: int) -> Iterator[Box]:
    """Yields a box for each line that is certain in a picture, or likely and keeps its place.

    A glint or a jaw that looks like print seldom stays on the very same pixels.
    """
    maps = np.stack([text_finder()(*planes) for planes in pictures])
    (height, width), (rows, columns) = pictures[0][0].shape, maps.shape[1:]
    cells = Box(0, 0, columns * CELL / width, rows * CELL / height)  # the last ones overhang
    for number, probabilities in enumerate(maps):
        if np.count_nonzero(likely := probabilities > LIKELY) < FEWEST_CELLS:
            continue
        neighbours = [pictures[n] for n in (number - 1, number + 1) if 0 <= n < len(pictures)]
        words = (probabilities > FAINT).view(np.uint8)
        for area, line in areas_of(cv2.morphologyEx(words, cv2.MORPH_CLOSE, np.ones((1, 3)))):
            # The finder gives the share of each cell that is text, so a column's sum is a height.
            tallest = CELL * (probabilities * (likely & line)).sum(0).max()
            if np.count_nonzero(likely & line) < FEWEST_CELLS or tallest < lowest:
                continue
            box = area.from_within(cells)
            certain = np.count_nonzero(probabilities[line] > CERTAIN) >= FEWEST_CELLS
            if certain or _keeps_its_place(box, pictures[number], neighbours, probabilities[line]):
                yield area.grown(1.5 / columns, 0.4 / rows).from_within(cells) & WHOLE_FRAME


def _keeps_its_place(
    box: Box, picture: Planes, neighbours: Sequence[Planes], probabilities: Array
) -> bool:
    """Whether the fine pattern in a box is also in a neighbour. Alone, it must be very likely."""
    if not neighbours:
        return bool(np.count_nonzero(probabilities > VERY_LIKELY) >= FEWEST_CELLS)

    def pattern(planes: Planes) -> Array:
        parts = (cv2.Laplacian(plane[pixels_of(box, plane)], cv2.CV_32F) for plane in planes)
        return np.concatenate([part.ravel() for part in parts])

    own = pattern(picture)
    return any(
        own @ other > STILL * np.linalg.norm(own) * np.linalg.norm(other)
        for other in map(pattern, neighbours)
    )
