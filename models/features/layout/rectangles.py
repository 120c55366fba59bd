"""Finds the rectangles that a recorder drew, and the frames in which each is there.

Each side of such a rectangle is an edge of the frame, or a seam that the picture nowhere crosses.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from models.arrays import Array, runs
from models.features.layout.geometry import Box
from models.features.layout.seams import FULL, FrameSeams, Seams, mean_seams

# Lengths are in the pixels of a frame of `FRAME_SIZE`.
SHORTEST_LINE = 15
MOST_LINES = 18  # on each axis
NEAREST_LINES = 3
THINNEST = 6
STRAY = 3
SMALLEST_AREA = 500
LARGEST_EXCUSED = (200, 120)
MOST_RECTANGLES = 300  # a table or a tiled wall makes thousands
THICKEST_SHAFT = 28  # a thinner rectangle might be an instrument, so it must last

# Support is the share of a side that is a step, of the part that is not flat. Chance makes short
# seams, so the less seam a rectangle has, the more support it needs.
SEAM_LENGTHS = (40, 90, 160)
SUPPORTED = (0.88, 0.76, 0.72)  # on all sides together, for each of those lengths
SIDE_SUPPORTED = 0.68
# One side of an inset may have little, as where a caption lies on it, if the others leave no doubt.
WEAK_SIDE, STRONG_SIDE = 0.42, 0.85
REFUTED, WEAKEST_REFUTED = 0.4, 0.22
UNMISTAKABLE = 0.78  # of the whole length of the sides, flat or not
PLAINLY_SMOOTH, MOST_GAP = 0.68, 0.15  # a stretch so smooth is a gap, and a side may have so much
LEAST_FRAMES = 3  # that support a rectangle which is unmistakable in none
SHORT_SPAN = 4  # frames that are averaged, to propose a rectangle too faint for a single frame


class Sides(NamedTuple):
    """The lengths of rectangles' sides that are a step, and that are smooth. Sides come last."""

    step: Array
    smooth: Array

    @property
    def support(self) -> Array:
        return _support(self.step.sum(-1), self.smooth.sum(-1))

    @property
    def ranked(self) -> Array:
        """The support of each side, from the weakest, with sides now first."""
        return np.moveaxis(np.sort(_support(self.step, self.smooth)), -1, 0)

    def supported(self, boxes: Array) -> Array:
        seam, (weakest, next_weakest, *_) = self.step.sum(-1), self.ranked
        # The long sides of a shaft, or of the picture itself, vouch for nothing between them.
        is_inset = _is_wide(boxes) & (boxes[:, 2:] - boxes[:, :2] <= LARGEST_EXCUSED).all(1)
        is_excused = is_inset & (next_weakest >= STRONG_SIDE) & (seam >= SEAM_LENGTHS[1])
        is_closed = weakest >= np.where(is_excused, WEAK_SIDE, SIDE_SUPPORTED)
        is_sure = self.support >= np.interp(seam, SEAM_LENGTHS, SUPPORTED)
        return is_closed & is_sure & (seam >= SEAM_LENGTHS[0])


def drawn_rectangles(frames: Sequence[FrameSeams]) -> list[tuple[Box, ...]]:
    """Returns the rectangles in each of these consecutive frames.

    One that is found is kept, forwards and backwards, until frames show that it has gone.
    """
    spans = [frames[start : start + SHORT_SPAN] for start in range(0, len(frames), SHORT_SPAN)]
    means = [mean_seams(span) for span in spans]
    proposed = [box for seams in (mean_seams(means), *means, *frames) for box in _propose(seams)]
    if not proposed:
        return [()] * len(frames)
    boxes = _distinct(np.array(proposed))
    sides = Sides(*np.stack([_measure(seams, boxes) for seams in frames], 1))
    supported = sides.supported(boxes)
    is_covered = sides.step.sum(-1) >= UNMISTAKABLE * _inner_lengths(boxes, frames[0])
    unmistakable = supported & _is_wide(boxes) & is_covered
    possible = (sides.support >= REFUTED) & (sides.ranked[0] >= WEAKEST_REFUTED)
    possible[1:-1] |= possible[:-2] & possible[2:]  # one frame's doubt must not show a room
    present = np.zeros_like(possible)
    for box in range(len(boxes)):
        for start, stop in runs(possible[:, box]):
            is_lasting = supported[start:stop, box].sum() >= min(LEAST_FRAMES, len(frames))
            present[start:stop, box] = is_lasting or unmistakable[start:stop, box].any()
    return [tuple(Box(*box) for box in boxes[row].tolist()) for row in present]


def _propose(seams: FrameSeams) -> list[Array]:
    """Returns the left, top, right and bottom of each rectangle whose sides are supported."""
    xs, ys = _lines(seams.upright), _lines(seams.level)
    if len(xs) == len(ys) == 2:
        return []
    upright, level = _possible_sides(seams.upright, xs, ys), _possible_sides(seams.level, ys, xs)
    # Each pair of upright sides over the same rows, and then the two that close it.
    left, right, top, bottom = np.nonzero(
        upright[:, None] & upright[None] & (xs - xs[:, None] >= THINNEST)[..., None, None]
    )
    boxes = np.stack([xs[left], ys[top], xs[right], ys[bottom]], 1)
    boxes = boxes[level[top, left, right] & level[bottom, left, right]]
    boxes = boxes[(_areas(boxes) >= SMALLEST_AREA) & (_areas(boxes) < xs[-1] * ys[-1])]
    if not len(boxes):
        return []
    sides = Sides(*_measure(seams, boxes))
    is_supported = sides.supported(boxes)
    is_closed = sides.ranked[0] >= SIDE_SUPPORTED
    closed, excused = boxes[is_supported & is_closed], boxes[is_supported & ~is_closed]
    # Three sides of a closed rectangle do not vouch for a line that merely crosses it.
    is_part = ((excused[:, None] == closed).sum(2) == 3) & (
        _areas(excused)[:, None] < _areas(closed)
    )
    return [*closed, *excused[~is_part.any(1)]]


def _lines(seams: Seams) -> Array:
    """Returns, in order, the frame's two edges and the boundaries with the longest seams."""
    local = cv2.blur(seams.step, (SHORTEST_LINE, 1))
    local *= local >= int(min(SUPPORTED) * FULL)
    # Of boundaries that run side by side, only the strongest counts.
    local *= local == cv2.dilate(local, np.ones((2 * NEAREST_LINES - 1, 1)))
    lengths = cv2.reduce(local, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S)[:, 0]
    lengths[:NEAREST_LINES] = lengths[1 - NEAREST_LINES :] = 0
    longest = np.argsort(-lengths, kind="stable")[: min(MOST_LINES, np.count_nonzero(lengths))]
    return np.sort([0, *longest, len(lengths)])


def _possible_sides(seams: Seams, lines: Array, ends: Array) -> Array:
    """Returns whether each line can be a side between each two ends."""
    step, smooth = _rows(seams.step, lines), _rows(seams.smooth, lines)
    gap = cv2.blur(smooth, (SHORTEST_LINE, 1)) > PLAINLY_SMOOTH

    def between_ends(values: Array) -> Array:
        sums = _running_sums(values)[:, ends]
        return np.abs(sums[:, None, :] - sums[:, :, None])

    lengths = ends - ends[:, None]
    is_side = _support(between_ends(step), between_ends(smooth)) >= WEAK_SIDE
    return is_side & (between_ends(gap) <= MOST_GAP * lengths) & (lengths >= THINNEST)


def _rows(values: Array, lines: Array) -> Array:
    """Returns a map's values along each line, from 0 to 1. The frame's edges have none."""
    inner = (lines > 0) & (lines < len(values))
    return values[lines * inner] * (inner[:, None] / np.float32(FULL))


def _running_sums(values: Array) -> Array:
    sums = np.zeros((len(values), values.shape[1] + 1))
    np.cumsum(values, 1, out=sums[:, 1:])
    return sums


def _support(step: Array, smooth: Array) -> Array:
    """A side that is flat throughout has full support, and a few stray pixels do not undo it."""
    return (step + STRAY) / (step + smooth + STRAY)


def _distinct(boxes: Array) -> Array:
    """Returns, of boxes that nearly agree, the one that was proposed most often."""
    boxes, counts = np.unique(boxes, axis=0, return_counts=True)
    boxes = boxes[np.lexsort((-_areas(boxes), -counts))]
    kept: list[Array] = []
    while len(boxes) and len(kept) < MOST_RECTANGLES:
        kept.append(boxes[0])
        boxes = boxes[np.abs(boxes - boxes[0]).max(1) > 1]
    return np.array(kept)


def _measure(seams: FrameSeams, boxes: Array) -> Array:
    """Returns the boxes' `Sides`, as one array."""
    sides = []
    for axis, lines, ends in (
        (seams.upright, boxes[:, ::2], boxes[:, 1::2]),
        (seams.level, boxes[:, 1::2], boxes[:, ::2]),
    ):
        places, rows = np.unique(lines, return_inverse=True)
        sums = np.stack([_running_sums(_rows(values, places)) for values in axis])
        sides.append(sums[:, rows, ends[:, 1:]] - sums[:, rows, ends[:, :1]])
    return np.concatenate(sides, 2)


def _areas(boxes: Array) -> Array:
    return (boxes[:, 2:] - boxes[:, :2]).prod(1)


def _is_wide(boxes: Array) -> Array:
    return (boxes[:, 2:] - boxes[:, :2]).min(1) >= THICKEST_SHAFT


def _inner_lengths(boxes: Array, seams: FrameSeams) -> Array:
    """Returns the length of each box's sides, less those that are edges of the frame."""
    height, width = seams.level.step.shape
    lengths = (boxes[:, 2:] - boxes[:, :2])[:, [1, 0, 1, 0]]
    return (lengths * (boxes != [0, 0, width, height])).sum(1)
