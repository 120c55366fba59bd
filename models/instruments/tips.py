"""The `tips` signal: where each instrument's tip is, and how fast it and the camera move.

Places and speeds are in the pixels of the upright video. A direction is that of the shaft, from the
tip towards its port, in radians clockwise from the right. A sample's surest tip comes first, so a
column does not follow one instrument: `numbering.py` does that.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from models.arrays import Array
from models.features.batch import Batch
from models.features.extractor import Extractor, sampled_spec
from models.features.signal import Signal
from models.instruments.detector_network import MOST_TIPS
from models.instruments.shipped import ShippedDetector
from models.instruments.speed import measure_speeds

UNKNOWN = -1.0  # in place of NaN, which a stored signal may not hold
NUMBERS = range(1, MOST_TIPS + 1)
OF_EACH_TIP = ("x", "y", "speed", "direction")
COLUMNS = (
    "view_width",
    "camera_speed",
    *(f"{quantity}_{number}" for quantity in OF_EACH_TIP for number in NUMBERS),
)


def tips_extractor(detector: ShippedDetector, rate: float) -> Extractor:
    def measure(batch: Batch) -> Tensor:
        assert batch.neighbours
        found, sizes = batch.once(detector), batch.neighbours.original_sizes
        tips = torch.lerp(batch.boxes[:, None, :2], batch.boxes[:, None, 2:], found.tips)
        speeds = measure_speeds(batch, found.masks, tips)
        view_size = (batch.boxes[:, 2:] - batch.boxes[:, :2]) * sizes
        x, y = (tips * sizes[:, None]).unbind(2)
        across, down = (found.directions * view_size[:, None]).unbind(2)
        directions = torch.atan2(down, across) % math.tau
        columns = [view_size[:, 0], speeds.camera, x, y, speeds.tips, directions]
        return torch.column_stack(columns).nan_to_num(UNKNOWN)

    spec = sampled_spec("tips", f"v2-{detector.identity}", rate, COLUMNS)
    return Extractor(spec, measure, reads_neighbours=True)


class Tips(NamedTuple):
    """The signal as arrays, with NaN for what is absent or unknown."""

    x: Array  # samples x instruments, as are `y`, `speed` and `direction`
    y: Array
    speed: Array  # against the tissue
    direction: Array
    camera_speed: Array  # for each sample, as is `view_width`
    view_width: Array

    @classmethod
    def of(cls, signal: Signal, counted: Array) -> "Tips":
        """Reads the signal. Samples that are not `counted` hold nothing."""

        def known(*columns: str) -> Array:
            values = signal.select(columns).astype(float)
            return np.where(counted[:, None] & (values != UNKNOWN), values, np.nan)

        x, y, speed, direction = (known(*(f"{name}_{n}" for n in NUMBERS)) for name in OF_EACH_TIP)
        return cls(x, y, speed, direction, *known("camera_speed", "view_width").T)
