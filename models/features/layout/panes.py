"""Picks, of the parts into which drawn rectangles cut a frame, the one that shows the endoscope."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from models.arrays import Array
from models.features.layout.geometry import Box, outermost

CELL = 4  # pixels a side, of the maps here
DARK = 24  # of 255
# What a cell is still worth if it has no warm colour, as under fluorescence, or does not change.
COLOURLESS, UNCHANGING = 0.15, 0.2
FULL_WARMTH, FULL_CHANGE = 0.25, 12
SIZE_POWER = 0.6  # under 1, so that a small endoscopic picture wins over a large room


class Pane(NamedTuple):
    box: Box
    covered_by: tuple[Box, ...]


def thumbnail(image: Array) -> Array:
    height, width = image.shape[:2]
    return cv2.resize(image, (width // CELL, height // CELL), interpolation=cv2.INTER_AREA)


def endoscope_likeness(thumbnails: Sequence[Array]) -> Array:
    """Returns, for each cell of each frame, how like an endoscope's picture it is, from 0 to 1.

    Tissue is redder than a room or an ultrasound, and it moves where a room or a panel does not.
    """
    red, green, blue = np.stack(thumbnails).transpose(3, 0, 1, 2).astype(np.float32, order="C")
    brightest = np.maximum(np.maximum(red, green), blue)
    warmth = ((red - green) / (brightest + DARK) / FULL_WARMTH).clip(0, 1)
    change = np.ones_like(brightest)
    if len(thumbnails) > 1:
        steps = (np.abs(np.diff(brightest, axis=0)) / FULL_CHANGE).clip(0, 1)
        # The lesser of the two, as everything changes once when the layout does.
        change = np.minimum(np.concatenate([steps[:1], steps]), np.concatenate([steps, steps[-1:]]))
    return (brightest > DARK) * (COLOURLESS + warmth) * (UNCHANGING + change)


def best_part(parts: Array, likeness: Array, counted: Array) -> int:
    """Returns the number of the part whose `counted` cells are most like an endoscope's."""
    totals = np.bincount(parts.ravel(), (likeness * counted).ravel())
    sizes = np.bincount(parts.ravel(), counted.ravel())
    return int(np.argmax(totals / np.maximum(sizes, 1) ** (1 - SIZE_POWER)))


def endoscope_pane(frame: Box, rectangles: Sequence[Box], likeness: Array) -> Pane:
    """Returns the bounds of the endoscope's part, and the rectangles that lie over them."""
    if not rectangles:
        return Pane(frame, ())
    # Cells are of one part if they lie in just the same rectangles.
    parts = np.zeros(likeness.shape, np.int64)
    for number, box in enumerate(rectangles):
        cells = parts[_cells(box).pixels]
        cells += parts.max() + 1
        if number % 8 == 7:
            parts = np.unique(parts, return_inverse=True)[1]
    parts = np.unique(parts, return_inverse=True)[1]
    row, column = np.argwhere(parts == best_part(parts, likeness, likeness > 0))[0]
    cell = Box(column, row, column + 1, row + 1)
    pane = frame
    for box in rectangles:
        if _cells(box).holds(cell):
            pane = pane.intersection(box)
    over = [box.intersection(pane) for box in rectangles if not _cells(box).holds(cell)]
    return Pane(pane, outermost([box for box in over if box.area]))


def _cells(box: Box) -> Box:
    return Box(*((side + CELL // 2) // CELL for side in box))
