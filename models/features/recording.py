"""A case as the models see it: signals on a regular clock, and the samples that count."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import numpy as np

from models.arrays import Array
from models.features.signal import Signal

LEAST_USABLE_SHARE = 0.5
MOST_MISSING_SHARE = 0.2
LEAST_SAMPLES = 8


@dataclass(frozen=True, eq=False)
class Recording:
    """A case's signals, with which of its samples were decoded and which are usable."""

    signals: Mapping[str, Signal]
    decoded: Array  # for each sample, whether it could be measured
    usable: Array  # for each sample, whether it was decoded and shows the operation
    rate: float  # samples a second
    seconds: float
    # For each sample, whether it is seen through a trocar. None where there are no trocars.
    in_trocar: Array | None = field(default=None, kw_only=True)
    # For each sample, whether it is known to show nothing that playback must hide. None if unknown.
    playable: Array | None = field(default=None, kw_only=True)
    difficulty: float | None = field(default=None, kw_only=True)  # as a person rated the case

    @property
    def comparable_as(self) -> str:
        """What was measured, in a user's words. One model learns from cases that agree in this."""
        return "video"

    @property
    def optional_metrics(self) -> frozenset[str]:
        """The names of this case's metrics, among those that another case may lack."""
        return frozenset()

    @cached_property
    def times(self) -> Array:
        return np.arange(len(self.usable)) / self.rate

    @property
    def elsewhere(self) -> Array:
        """For each sample, whether it was decoded but is in a trocar, outside or unlit."""
        return self.decoded & ~self.usable

    @property
    def outside(self) -> Array:
        """For each sample, whether it was decoded but is outside the body or unlit."""
        return self.elsewhere if self.in_trocar is None else self.elsewhere & ~self.in_trocar

    @property
    def working_seconds(self) -> float:
        """The case's length, less the time that is `elsewhere`.

        Time that could not be decoded still passed, so it counts.
        """
        return max(1, int((~self.elsewhere).sum())) / self.rate

    @property
    def follows_usable(self) -> Array:
        """For each sample, whether it and the one before are usable, so movement is measurable."""
        return self.usable & np.append(False, self.usable[:-1])

    @property
    def shortfall(self) -> str | None:
        """Why the case can be neither scored nor learned from, or None if it can be."""
        if (missing := 1 - self.decoded.mean()) > MOST_MISSING_SHARE:
            return f"{missing:.0%} of the video could not be decoded, which is too much."
        if (usable := self.usable.mean()) < LEAST_USABLE_SHARE:
            trocar = " seen through a trocar," if (self.elsewhere & ~self.outside).any() else ""
            return (
                f"Only {usable:.0%} of the video shows the operation, and {LEAST_USABLE_SHARE:.0%} "
                f"is needed. The rest is{trocar} dark, outside the body or missing."
            )
        if (samples := self.usable.sum()) < LEAST_SAMPLES:
            return f"The video gives {samples} usable samples; at least {LEAST_SAMPLES} are needed."
        return None

    def rows(self, name: str, columns: Iterable[str] | None = None) -> Array:
        """Returns a signal's values at the usable samples: all its columns, or the named ones."""
        signal = self.signals[name]
        values = (signal.values if columns is None else signal.select(columns)).astype(np.float32)
        if signal.spec.measures_change:
            values[~self.follows_usable] = 0  # a jump from an unusable frame is not movement
        return values[self.usable]

    def on_clock(self, values: Array, elsewhere: float = np.nan) -> Array:
        """Returns the usable samples' values spread over all samples: the inverse of `rows`.

        The other samples get the value `elsewhere`.
        """
        spread = np.full((len(self.usable), *values.shape[1:]), elsewhere, values.dtype)
        spread[self.usable] = values
        return spread


RecordingT = TypeVar("RecordingT", bound=Recording)
