"""How a stored picture must be mirrored and turned to be seen as it was meant."""

import math
from typing import NamedTuple

import av
import numpy as np

from models.arrays import Array


class Orientation(NamedTuple):
    mirrored: bool = False  # left and right change places, before the picture is turned
    quarter_turns: int = 0  # anticlockwise

    @property
    def swaps_sides(self) -> bool:
        """Whether the stored picture's width is the upright one's height."""
        return self.quarter_turns % 2 == 1

    def upright(self, image: Array) -> Array:
        return np.rot90(image[:, ::-1] if self.mirrored else image, self.quarter_turns)


def orientation_of(frame: av.VideoFrame) -> Orientation:
    """Reads a frame's display matrix, which shows a stored (x, y) at (ax + cy, bx + dy)."""
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return Orientation()
    a, b, _, c, d = np.frombuffer(memoryview(matrix), np.int32)[:5].tolist()
    mirrored = a * d < b * c
    if mirrored:
        a, b = -a, -b
    return Orientation(mirrored, round(math.atan2(-b, a) / (math.pi / 2)) % 4)
