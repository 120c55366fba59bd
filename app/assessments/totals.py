"""Adds up each measure's rate over some stretches of a case, and finds its moments there.

A sample stands for the time until the next one. The whole case and each phase are added up alike,
so phases that divide a case between them also divide its measures.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.assessments.definitions import DEFINITIONS, SECONDS
from app.assessments.schemas import Coverage, Quantity, Stretch

MOST_MOMENTS = 3
TRAVEL_MOMENT_SECONDS = 10

Array = NDArray[Any]


class Totals:
    """A case's rates, ready to be added up over any of its stretches."""

    def __init__(
        self,
        coverage: Coverage,
        usable: Sequence[bool],
        rates: Mapping[str, Sequence[float | None]],
    ) -> None:
        self._window = max(1, round(TRAVEL_MOMENT_SECONDS * coverage.sample_rate))
        self._edges = np.minimum(
            np.arange(len(usable) + 1) / coverage.sample_rate, coverage.duration_seconds
        )
        self.usable = np.array(usable, float)
        self._rates = {"operating_time": self.usable} | {
            name: np.nan_to_num(np.array(values, float)) for name, values in rates.items()
        }

    def seconds_within(self, stretches: Sequence[Stretch]) -> Array:
        """Returns how long each sample lies in the stretches, which are in order and apart."""
        if not stretches:
            return np.zeros(len(self._edges) - 1)
        ends = np.array([(each.start, each.end) for each in stretches])
        lengths = ends[:, 1] - ends[:, 0]
        so_far = np.column_stack([lengths.cumsum() - lengths, lengths.cumsum()])
        return np.diff(np.interp(self._edges, ends.ravel(), so_far.ravel())).round(6)

    def over(self, stretches: Sequence[Stretch]) -> dict[str, Quantity]:
        """Returns each measure of just the stretches, which are in order and apart."""
        seconds, totals = self.seconds_within(stretches), {}
        for name, rates in self._rates.items():
            gains, unit = rates * seconds, DEFINITIONS[name].unit
            spans = _longest_runs(gains) if unit == SECONDS else _busiest(gains, self._window)
            moments = [Stretch(start=self._edges[a], end=self._edges[b]) for a, b in spans]
            totals[name] = Quantity(value=gains.sum(), unit=unit, moments=moments)
        return totals


def _longest_runs(gains: Array) -> list[list[int]]:
    """Returns the first sample and the exclusive last of the longest runs that gain anything."""
    runs = np.flatnonzero(np.diff(gains > 0, prepend=False, append=False)).reshape(-1, 2)
    longest = np.argsort(runs[:, 0] - runs[:, 1], kind="stable")[:MOST_MOMENTS]
    return list(runs[longest].tolist())


def _busiest(gains: Array, window: int) -> list[list[int]]:
    """Returns the spans of at most `window` samples that gain most. They share no sample."""
    spans: list[list[int]] = []
    sums = np.convolve(gains, np.ones(window))[window - 1 :]
    sums[gains <= 0] = 0  # so that a span starts where something happens
    while len(spans) < MOST_MOMENTS and sums.any():
        start = int(sums.argmax())
        last = np.flatnonzero(gains[start : start + window])[-1]
        spans.append([start, start + int(last) + 1])
        sums[max(0, start - window + 1) : start + window] = 0
    return spans
