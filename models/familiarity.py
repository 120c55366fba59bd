"""Decides whether a model has grounds to score a recording at all."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from models.features import Array
from models.recipe import Example
from models.recording import Recording

LEAST_USABLE_SHARE = 0.5
MOST_MISSING_SHARE = 0.2
LEAST_SAMPLES = 8
LENGTH_MARGIN = 2.0  # times shorter than the shortest training case, or longer than the longest
DISTANCE_MARGIN = 2.0
MOVEMENT_MARGIN = 0.1  # of the stillest training case


def too_little_usable(recording: Recording) -> str | None:
    """Why a recording can be neither scored nor learned from, if so."""
    if (missing := 1 - recording.decoded.mean()) > MOST_MISSING_SHARE:
        return f"{missing:.0%} of the video could not be decoded, which is too much."
    if (usable := recording.usable.mean()) < LEAST_USABLE_SHARE:
        return (
            f"Only {usable:.0%} of the video shows the operation, and "
            f"{LEAST_USABLE_SHARE:.0%} is needed. The rest is dark, outside the body or missing."
        )
    if (samples := recording.usable.sum()) < LEAST_SAMPLES:
        return f"The video gives {samples} usable samples; at least {LEAST_SAMPLES} are needed."
    return None


def _appearance(recording: Recording) -> tuple[Array, float]:
    """The mean visual feature, and how far frames stray from it."""
    rows = recording.rows("visual")
    return rows.mean(0), float(rows.std(0).mean())


@dataclass(frozen=True)
class Familiarity:
    appearances: Array
    farthest: float  # from a case to the nearest case of another surgeon
    stillest: float
    shortest: float
    longest: float

    @classmethod
    def fit(cls, examples: Sequence[Example]) -> "Familiarity":
        means, spreads = zip(*(_appearance(e.recording) for e in examples), strict=True)
        appearances = np.stack(means)
        surgeons = np.array([example.surgeon for example in examples])
        distances = cdist(appearances, appearances)
        distances[surgeons[:, None] == surgeons] = np.inf
        # A quantile, so that one misfiled video does not open the model to everything.
        farthest = float(np.quantile(distances.min(1), 0.9))
        seconds = [example.recording.working_seconds for example in examples]
        return cls(appearances, farthest, min(spreads), min(seconds), max(seconds))

    def objection(self, recording: Recording) -> str | None:
        if reason := too_little_usable(recording):
            return reason
        mean, spread = _appearance(recording)
        if cdist(mean[None], self.appearances).min() > DISTANCE_MARGIN * self.farthest:
            return "The video looks unlike the cases that the model learned from."
        if spread < MOVEMENT_MARGIN * self.stillest:
            return "The picture hardly changes: the recording may be frozen."
        seconds = recording.working_seconds
        if not self.shortest / LENGTH_MARGIN <= seconds <= self.longest * LENGTH_MARGIN:
            return (
                f"The operation lasts {seconds:.0f} s, and the model learned from ones of "
                f"{self.shortest:.0f} to {self.longest:.0f} s."
            )
        return None
