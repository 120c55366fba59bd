"""Recordings of instruments that do just as a test says."""

import math
from typing import NamedTuple

import numpy as np

from models.features.recording import Recording
from models.features.signal import Signal, SignalSpec
from models.instruments.tips import COLUMNS, UNKNOWN
from tests.support.cohort import ORDINARY_FIELD, SPECS

WIDTH = 500
FROM_LEFT, FROM_RIGHT = math.radians(160), math.radians(20)


class Tip(NamedTuple):
    direction: float
    speed: float | None = 0.0  # in widths of the view a second
    x: float = 250
    y: float = 150


def recording_of(samples, rate=0.5, camera=0.01, unusable=(), blood=0.0, smoke=0.0):
    """Each of the `samples` is a list of tips. `camera` is its speed, or None for unknown."""
    count = len(samples)
    tips = np.full((count, len(COLUMNS)), UNKNOWN, np.float32)
    tips[:, :2] = WIDTH, UNKNOWN if camera is None else camera * WIDTH
    for row, sample in zip(tips, samples, strict=True):
        for number, tip in enumerate(sample, 1):
            speed = UNKNOWN if tip.speed is None else tip.speed * WIDTH
            for name, value in (tip._asdict() | {"speed": speed}).items():
                row[COLUMNS.index(f"{name}_{number}")] = value
    obscuration = {"blood": blood, "smoke": smoke, "lit_blood": blood, "opacity": smoke}
    parts = {
        "tips": (COLUMNS, tips),
        "field": (SPECS["field"].columns, np.tile(ORDINARY_FIELD, (count, 1))),
        "obscuration": (
            tuple(obscuration),
            np.column_stack([np.broadcast_to(each, count) for each in obscuration.values()]),
        ),
    }
    decoded, seconds = np.ones(count, bool), count / rate
    signals = {
        name: Signal(SignalSpec(name, name, rate, columns), values, decoded, seconds)
        for name, (columns, values) in parts.items()
    }
    return Recording(signals, decoded, ~np.isin(np.arange(count), unusable), rate, seconds)
