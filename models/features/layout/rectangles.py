"""Finds the rectangles that a recorder drew, and the frames in which each is there.

Each side of such a rectangle is an edge of the frame, or a seam that the picture nowhere crosses.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from models.arrays import Array, runs
from models.features.layout.geometry import Box
from models.features.layout.seams import FULL, FrameSeams, Seams, mean_seams

# Lengths are in the pixels of a frame of `FRAME_SIZE`.
SHORTEST_LINE = 15
MOST_LINES = 20  # on each axis
NEAREST_LINES = 3
THINNEST = 6
SMALLEST_AREA = 900
LEAST_SEAM = 40  # on all sides together
SMALLEST_BRIEF = 24  # on each side; anything thinner might be an instrument's shaft

# A side's support is the share of it that is a step, of the part that is not flat.
REFUTED, SUPPORTED, UNMISTAKABLE = 0.35, 0.7, 0.8
MOST_GAP = 0.15  # of a side, in stretches where the picture plainly carries on
LEAST_FRAMES = 3  # that support a rectangle which is unmistakable in none
SHORT_SPAN = 4  # frames that are averaged, to propose a rectangle too faint for a single frame


def drawn_rectangles(frames: Sequence[FrameSeams]) -> list[tuple[Box, ...]]:
    """Returns the rectangles in each of these consecutive frames.

    One that is found is kept, forwards and backwards, until a frame shows that it has gone.
    """
    spans = [frames[start : start + SHORT_SPAN] for start in range(0, len(frames), SHORT_SPAN)]
    means = [mean_seams(span) for span in spans]
    proposed = [box for seams in (mean_seams(means), *means, *frames) for box in _propose(seams)]
    if not proposed:
        return [()] * len(frames)
    boxes = _distinct(np.array(proposed))
    support, coverage = np.stack([_measure(seams, boxes) for seams in frames], 1)
    sizes = boxes[:, 2:] - boxes[:, :2]
    unmistakable = (coverage >= UNMISTAKABLE) & (sizes.min(1) >= SMALLEST_BRIEF)
    present = np.zeros(support.shape, bool)
    for box in range(len(boxes)):
        for start, stop in runs(support[:, box] >= REFUTED):
            supporters = (support[start:stop, box] >= SUPPORTED).sum()
            if supporters >= min(LEAST_FRAMES, len(frames)) or unmistakable[start:stop, box].any():
                present[start:stop, box] = True
    return [tuple(Box(*box) for box in boxes[row].tolist()) for row in present]


def _propose(seams: FrameSeams) -> list[Array]:
    """Returns the left, top, right and bottom of each rectangle whose four sides are supported."""
    xs, ys = _lines(seams.upright), _lines(seams.level)
    if len(xs) == len(ys) == 2:
        return []
    upright, upright_seam = _sides(seams.upright, xs, ys)
    level, level_seam = _sides(seams.level, ys, xs)
    # Each pair of supported upright sides over the same rows, and then the two that close it.
    left, right, top, bottom = np.nonzero(
        upright[:, None] & upright[None] & (xs - xs[:, None] >= THINNEST)[..., None, None]
    )
    seam = upright_seam[left, top, bottom] + upright_seam[right, top, bottom]
    seam += level_seam[top, left, right] + level_seam[bottom, left, right]
    closed = level[top, left, right] & level[bottom, left, right]
    area = (xs[right] - xs[left]) * (ys[bottom] - ys[top])
    boxes = np.stack([xs[left], ys[top], xs[right], ys[bottom]], 1)
    return list(boxes[closed & (seam >= LEAST_SEAM) & (area >= SMALLEST_AREA)])


def _lines(seams: Seams) -> Array:
    """Returns, in order, the frame's two edges and the boundaries with the longest seams."""
    local = cv2.blur(seams.step, (SHORTEST_LINE, 1))
    local *= local >= int(UNMISTAKABLE * FULL)
    lengths = cv2.reduce(local, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S)[:, 0]
    lines = [0, len(lengths)]
    for line in np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)].tolist():
        if len(lines) < MOST_LINES and all(abs(line - other) >= NEAREST_LINES for other in lines):
            lines.append(line)
    return np.sort(lines)


def _sides(seams: Seams, lines: Array, ends: Array) -> tuple[Array, Array]:
    """Returns whether each line is supported between each two ends, and its length of seam."""
    step, smooth = _rows(seams.step, lines), _rows(seams.smooth, lines)
    gap = cv2.blur(smooth, (SHORTEST_LINE, 1)) > 1 - REFUTED

    def between_ends(values: Array) -> Array:
        sums = _running_sums(values)[:, ends]
        return np.abs(sums[:, None, :] - sums[:, :, None])

    lengths, seam = ends - ends[:, None], between_ends(step)
    supported = _support(seam, between_ends(smooth)) >= SUPPORTED
    return supported & (between_ends(gap) <= MOST_GAP * lengths) & (lengths >= THINNEST), seam


def _rows(values: Array, lines: Array) -> Array:
    """Returns a map's values along each line, from 0 to 1. The frame's edges have none."""
    inner = (lines > 0) & (lines < len(values))
    return values[lines * inner] * (inner[:, None] / np.float32(FULL))


def _running_sums(values: Array) -> Array:
    sums = np.zeros((len(values), values.shape[1] + 1))
    np.cumsum(values, 1, out=sums[:, 1:])
    return sums


def _support(seam: Array, smooth: Array) -> Array:
    """A side that is flat throughout has full support, and a few stray pixels do not undo it."""
    return (seam + NEAREST_LINES) / (seam + smooth + NEAREST_LINES)


def _distinct(boxes: Array) -> Array:
    """Returns each box once, with sides that nearly agree moved to their commonest place."""
    for sides in (boxes[:, ::2], boxes[:, 1::2]):
        places, counts = np.unique(sides, return_counts=True)
        settled = np.zeros(sides.shape, bool)
        for place in places[np.argsort(-counts, kind="stable")]:
            if not settled[sides == place].any():
                near = ~settled & (np.abs(sides - place) <= 1)
                sides[near] = place
                settled |= near
    return np.unique(boxes, axis=0)


def _measure(seams: FrameSeams, boxes: Array) -> Array:
    """Returns each box's least support, and the least share of any inner side that is a step."""
    supports, coverages = [], []
    for axis, lines, ends in (
        (seams.upright, boxes[:, ::2], boxes[:, 1::2]),
        (seams.level, boxes[:, 1::2], boxes[:, ::2]),
    ):
        places, rows = np.unique(lines, return_inverse=True)
        seam, smooth = (
            sums[rows, ends[:, 1:]] - sums[rows, ends[:, :1]]
            for sums in (_running_sums(_rows(values, places)) for values in axis)
        )
        supports.append(_support(seam, smooth))
        is_edge = (lines == 0) | (lines == len(axis.step))
        coverages.append(np.where(is_edge, 1, seam / np.diff(ends)))
    return np.stack([np.hstack(supports).min(1), np.hstack(coverages).min(1)])
