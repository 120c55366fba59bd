"""Finds the episodes in a series of blood or of smoke."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Array


@dataclass(frozen=True)
class EpisodeRule:
    """Two thresholds, so that a value near one of them does not flicker."""

    column: str  # of the `obscuration` signal
    high: float  # an episode must reach this
    low: float  # and runs for as long, before and after, as the value is at least this
    least_seconds: float  # that it must spend, in all, at `high` or above
    longest_dip: float  # seconds under `low` that do not end it, as when an instrument passes


EPISODE_RULES = {
    "blood": EpisodeRule("lit_blood", high=0.012, low=0.006, least_seconds=10, longest_dip=8),
    "smoke": EpisodeRule("opacity", high=0.08, low=0.04, least_seconds=4, longest_dip=2),
}


def find_episodes(series: Array, rate: float, rule: EpisodeRule) -> list[tuple[int, int]]:
    """Returns the first sample and the exclusive last of each episode, in order.

    A sample that does not count is NaN, and no episode includes it or crosses it.
    """
    raised = np.flatnonzero(series >= rule.low)
    unusable_so_far = np.cumsum(np.isnan(series))[raised]
    breaks = (np.diff(raised) - 1 > rule.longest_dip * rate) | (np.diff(unusable_so_far) > 0)
    # One sample is never enough, however slow the clock: it may be a splash or a blur.
    least = max(2, rule.least_seconds * rate)
    return [
        (int(run[0]), int(run[-1]) + 1)
        for run in np.split(raised, np.flatnonzero(breaks) + 1)
        if np.count_nonzero(series[run] >= rule.high) >= least
    ]
