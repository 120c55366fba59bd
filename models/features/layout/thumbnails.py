"""Small copies of consecutive frames: what looks like tissue, and when a layout may change."""

from collections.abc import Sequence

import cv2
import numpy as np

from models.arrays import Array
from models.features.layout.geometry import Box

CELL = 4  # pixels a side
# Levels are of 255.
DARK = 24
UNCHANGED, FULL_CHANGE, REDRAWN = 2, 12, 24
FULL_COLOUR = 8
FULL_REDNESS = 0.25  # of a cell's brightness
# What a cell is still worth if it is grey, if it has a colour but not red, and if it does not move.
GREY, NOT_RED, MOTIONLESS = 0.03, 0.12, 0.2
# Shares of the frame: so much was redrawn that was blank, or that was merely at rest.
LEAST_BLANK_REDRAWN, LEAST_RESTING_REDRAWN = 0.01, 0.15


def thumbnail(image: Array) -> Array:
    height, width = image.shape[:2]
    return cv2.resize(image, (width // CELL, height // CELL), interpolation=cv2.INTER_AREA)


class Thumbnails:
    def __init__(self, thumbnails: Sequence[Array]) -> None:
        self._planes = np.stack(thumbnails).transpose(3, 0, 1, 2).astype(np.int16, order="C")
        self._brightest = self._planes.max(0)
        self._changes = np.abs(np.diff(self._planes, axis=1)).max(0)  # from each frame to the next

    def likeness(self) -> Array:
        """Returns how like an endoscope's picture each cell of each frame is. A dark one has 0.

        Tissue is redder than a room or an ultrasound, and it moves more than a room or a panel.
        """
        red, green, blue = self._planes.astype(np.float32)
        colour = ((self._brightest - self._planes.min(0)) / np.float32(FULL_COLOUR)).clip(0, 1)
        # Warm lamps take more of the blue than of the green, and blood takes both alike.
        redness = red - green - 0.5 * np.maximum(green - blue, 0)
        redness = (redness / (self._brightest + DARK) / FULL_REDNESS).clip(0, 1)
        movement = np.ones_like(red)
        if len(self._changes):
            # The lesser of two changes, as everything changes once when the layout does.
            changes = np.pad(self._changes, ((1, 1), (0, 0), (0, 0)), "edge")
            movement = (np.minimum(changes[:-1], changes[1:]) / np.float32(FULL_CHANGE)).clip(0, 1)
        look = GREY + NOT_RED * colour + redness
        return (self._brightest > DARK) * look * (MOTIONLESS + movement)

    def cuts(self) -> list[int]:
        """Returns the frames at which something that was at rest, or then is, was redrawn.

        The layout may have changed there. A shadow that lifts looks the same, which does no harm.
        """
        resting = np.pad(self._changes <= UNCHANGED, ((1, 1), (0, 0), (0, 0)))
        redrawn = self._changes >= REDRAWN
        down, across = (np.abs(np.diff(self._brightest, axis=axis, append=0)) for axis in (1, 2))
        blank = np.maximum(down, across) <= UNCHANGED
        of_resting = redrawn & (resting[:-2] | resting[2:])
        of_blank = redrawn & (resting[:-2] & blank[:-1] | resting[2:] & blank[1:])
        is_cut = of_blank.mean((1, 2)) >= LEAST_BLANK_REDRAWN
        is_cut |= of_resting.mean((1, 2)) >= LEAST_RESTING_REDRAWN
        return (np.flatnonzero(is_cut) + 1).tolist()


def cells_of(box: Box) -> Box:
    """Returns a box of pixels as one of cells."""
    return Box(*((side + CELL // 2) // CELL for side in box))
