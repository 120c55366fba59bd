"""Picks, of the parts into which drawn rectangles cut a frame, the one that shows the endoscope."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from models.arrays import Array
from models.features.layout.geometry import Box, outermost
from models.features.layout.thumbnails import cells_of

SIZE_POWER = 0.75  # under 1, so that a small endoscopic picture can win over a large room
SMALLEST_RIVAL = 0.035  # of the frame; less is a thumbnail
LEAST_RIVAL_SCORE = 0.1  # of the best part's
MOST_CANDIDATES = 3


class Pane(NamedTuple):
    box: Box
    covered_by: tuple[Box, ...]


class Candidate(NamedTuple):
    pane: Pane
    score: float  # grows with its size and its likeness to an endoscope's picture
    likeness: float


def part_scores(parts: Array, likeness: Array, counted: Array) -> tuple[Array, Array]:
    """Returns the score and the mean likeness of each numbered part, over its `counted` cells."""
    sizes = np.bincount(parts.ravel(), counted.ravel())
    means = np.bincount(parts.ravel(), (likeness * counted).ravel()) / np.maximum(sizes, 1)
    return means * sizes**SIZE_POWER, means


def candidate_panes(frame: Box, rectangles: Sequence[Box], likeness: Array) -> list[Candidate]:
    """Returns the part that looks most like the endoscope's, and then any that might be instead."""
    if not rectangles:
        return [Candidate(Pane(frame, ()), 1, 1)]
    parts = _parts(rectangles, likeness.shape)
    scores, means = part_scores(parts, likeness, likeness > 0)
    best, *others = np.argsort(-scores, kind="stable")
    is_rival = np.bincount(parts.ravel()) >= SMALLEST_RIVAL * parts.size
    is_rival &= scores > LEAST_RIVAL_SCORE * scores[best]
    chosen = [best, *(part for part in others if is_rival[part])][:MOST_CANDIDATES]
    return [
        Candidate(_pane(frame, rectangles, parts == part), scores[part], means[part])
        for part in chosen
    ]


def _parts(rectangles: Sequence[Box], shape: tuple[int, ...]) -> Array:
    """Numbers the cells, so that those that lie in just the same rectangles share a number."""
    parts, count = np.zeros(shape, np.intp), 1
    for box in rectangles:
        parts[cells_of(box).pixels] += count
        used = np.bincount(parts.ravel()) > 0
        parts, count = (used.cumsum() - 1)[parts], int(used.sum())
    return parts


def _pane(frame: Box, rectangles: Sequence[Box], part: Array) -> Pane:
    row, column = np.argwhere(part)[0].tolist()
    cell = Box(column, row, column + 1, row + 1)
    bounds = frame
    for box in rectangles:
        if cells_of(box).holds(cell):
            bounds = bounds.intersection(box)
    over = [box.intersection(bounds) for box in rectangles if not cells_of(box).holds(cell)]
    return Pane(bounds, outermost([box for box in over if box.area]))
