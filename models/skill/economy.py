"""The economy path: how little time and movement an operation took, allowing for its difficulty."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from models.arrays import Array
from models.features.recording import Recording
from models.instruments.motion import movement_rates
from models.skill.regression import Column

PATH = "economy"
TIME = Column(PATH, "time", PATH, expected=True)
# Its weight starts at nothing, and cannot be negative: a hard case may be excused, never punished.
DIFFICULTY = Column(PATH, "difficulty", "difficulty", expected=False)
MOVEMENT = ("instrument_travel", "camera_travel", "idle_time", "time_instruments_out_of_view")
BOTH_HANDS = "time_two_instruments_working"
# Of the case's time. It is added before a logarithm, so that a few seconds make no large ratio.
NEGLIGIBLE_SHARE = 0.02
SMOOTHING = 11  # samples


def economy_series(recording: Recording, events: Array | None) -> dict[Column, Array]:
    """Returns each statistic as a series over the usable samples, signed so that more is better.

    Times and travels are logarithms, since twice as much is as bad at any level. A difficulty that
    is not known is NaN.
    """
    seconds, samples = recording.working_seconds, int(recording.usable.sum())
    difficulty = np.nan if recording.difficulty is None else recording.difficulty
    levels = {TIME: -np.log(seconds), DIFFICULTY: difficulty}
    if events is not None:
        for number, share in enumerate(events[recording.usable].mean(0)):
            column = Column(PATH, f"time_in_event_{number}", "events", expected=False)
            levels[column] = -np.log(seconds * (share + NEGLIGIBLE_SHARE))
    series = {column: np.full(samples, level) for column, level in levels.items()}
    for name, rates in movement_rates(recording).items():
        rates = smoothed(rates[recording.usable].astype(float))
        if name in MOVEMENT:
            rates = -log_mean(rates + NEGLIGIBLE_SHARE) - np.log(seconds)
        if name in (*MOVEMENT, BOTH_HANDS):
            series[Column(PATH, name, PATH, expected=True)] = rates
    return series


def economy_signals(columns: list[Column]) -> frozenset[str]:
    """Returns the signals that these columns of the path are made from."""
    moves = any(column.name in MOVEMENT for column in columns)
    return frozenset({"tips", "tool"} if moves else ())


def log_mean(series: Array) -> Array:
    """Returns the log of the mean, spread over time by each sample's first-order effect on it."""
    mean = series.mean()
    return np.log(mean + 1e-9) + (series - mean) / (mean + 1e-9)


def smoothed(series: Array) -> Array:
    """Returns a running mean over the first axis, which keeps the whole's mean as it is."""
    smooth = uniform_filter1d(series, SMOOTHING, axis=0)
    return smooth - smooth.mean(0) + series.mean(0)
