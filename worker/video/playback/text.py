"""Finds the text that a recorder has burnt into a block's frames."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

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
MOST_FLASHES = 4  # such frames in a block
SHRINKINGS = (1, 3, 9)  # the finder knows small text, so larger text is shrunk for it
# Probabilities. Text is taken to reach from where it is likely to where it is faint.
FAINT, LIKELY, VERY_LIKELY, CERTAIN = 0.15, 0.55, 0.8, 0.97
FEWEST_CELLS = 3
STILL, PARTLY_STILL = 0.8, 0.5  # correlations
EDGE, LARGEST_CAPTION = 0.2, 0.15  # of the frame's sides, and of its area


class _Line(NamedTuple):
    box: Box
    cover: Box  # with a margin
    probability: float  # that FEWEST_CELLS of it reach


def frames_to_search(frames: Sequence[Frame]) -> list[Yuv]:
    """Returns a few pictures each second, and any between them in which print may have flashed."""
    chosen = [0]
    for number, frame in enumerate(frames[1:], 1):
        due = frame.end - frames[chosen[-1]].start > SEARCH_SECONDS + 0.01
        if due or number == len(frames) - 1:
            chosen.append(number)
    if len(chosen) == len(frames) or min(frames[0].picture.size) < CELL:
        return [frames[number].picture for number in chosen]
    details = [_detail(frame.picture) for frame in frames]
    gains = []
    for before, after in pairwise(chosen):
        for number in range(before + 1, after):
            known = cv2.dilate(cv2.max(details[before], details[after]), np.ones((3, 1)))
            gains.append((cv2.blur(cv2.subtract(details[number], known), (4, 1)).max(), number))
    chosen += [number for gain, number in sorted(gains)[-MOST_FLASHES:] if gain >= NEW_DETAIL]
    return [frames[number].picture for number in sorted(chosen)]


def _detail(picture: Yuv) -> Array:
    """Returns the mean step between pixels along the rows of each cell. Print is dense in steps."""
    rows = picture.planes[0][::2]
    steps = cv2.absdiff(rows[:, 2:], rows[:, :-2])
    return resized(steps, (max(1, steps.shape[1] // CELL), max(1, 2 * len(steps) // CELL)))


def find_text(pictures: Sequence[Yuv], insets: Sequence[Box]) -> list[Box]:
    """Returns boxes that cover the text in all of these pictures, which are in order of time.

    `insets` are covered already. A room in one can look like print, so they are not searched.
    """
    found = [
        [line for shrinking in SHRINKINGS for line in _lines(picture, shrinking, insets)]
        for picture in pictures
    ]
    boxes = []
    for number, lines in enumerate(found):
        near = [n for n in (number - 1, number + 1) if 0 <= n < len(pictures)]
        seen_near = [line.box for n in near for line in found[n]]
        for line in lines:
            stillness = max(
                (_correlation(line.box, pictures[number], pictures[n]) for n in near), default=1
            )
            if _is_burnt_in(line, stillness, seen_near):
                boxes.append(line.cover)
    return merged(boxes)


def _is_burnt_in(line: _Line, stillness: float, seen_near: Sequence[Box]) -> bool:
    """Tells a recorder's print from a row of glints and from an instrument's, which both move.

    `seen_near` are the lines in the pictures just before and after.
    """
    if stillness > STILL:
        return True
    if line.probability < CERTAIN:
        return False
    flashes = not any((line.box.grown(0.1, 0.1) & other).area for other in seen_near)
    ticks = line.box in seen_near
    may_scroll = line.box.bottom < EDGE or line.box.top > 1 - EDGE
    return stillness > PARTLY_STILL or flashes or ticks or may_scroll


def is_caption(box: Box) -> bool:
    """Whether text is small and at the frame's edge, where recorders print."""
    across, down = (box.left + box.right) / 2, (box.top + box.bottom) / 2
    return box.area < LARGEST_CAPTION and min(across, 1 - across, down, 1 - down) < EDGE


def _lines(picture: Yuv, shrinking: int, insets: Sequence[Box]) -> Iterator[_Line]:
    """Yields what is likely to be a line of text in a picture that is shrunk by so much."""
    half = round(picture.size[0] / shrinking / 2), round(picture.size[1] / shrinking / 2)
    size = width, height = 2 * half[0], 2 * half[1]
    if min(size) < 2 * CELL:
        return
    probabilities = text_finder()(*map(resized, picture.planes, (size, half, half)))
    rows, columns = probabilities.shape
    cells = Box(0, 0, columns * CELL / width, rows * CELL / height)  # the last ones overhang
    for inset in filter(None, (inset.within(cells) for inset in insets)):
        probabilities[pixels_of(inset, probabilities)] = 0
    # A mistake about large text would cover much, so it takes more evidence.
    likely = probabilities > (VERY_LIKELY if shrinking > 1 else LIKELY)
    if np.count_nonzero(likely) < FEWEST_CELLS:
        return
    words = (probabilities > FAINT).view(np.uint8)
    for area, line in areas_of(cv2.morphologyEx(words, cv2.MORPH_CLOSE, np.ones((1, 3)))):
        core = likely & line
        # Text that is one cell high when shrunk is found, and covered more closely, unshrunk.
        is_small = shrinking > 1 and np.count_nonzero(core[1:] & core[:-1]) < 2
        if np.count_nonzero(core) >= FEWEST_CELLS and not is_small:
            cover = area.grown(1.5 / columns, 0.4 / rows).from_within(cells) & WHOLE_FRAME
            yield _Line(area.from_within(cells), cover, np.sort(probabilities[core])[-FEWEST_CELLS])


def _correlation(box: Box, *pictures: Yuv) -> float:
    """Returns how alike the finest pattern in a box is in two pictures."""
    one, other = (
        np.concatenate(
            [cv2.Laplacian(plane[pixels_of(box, plane)], cv2.CV_32F).ravel() for plane in planes]
        )
        for planes in (picture.planes for picture in pictures)
    )
    return float(one @ other / (np.linalg.norm(one) * np.linalg.norm(other) + 1))
