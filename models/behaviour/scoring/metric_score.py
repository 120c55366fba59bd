"""The behaviour path of a model from 0.1.0: a linear regression on the metrics."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Array
from models.behaviour.analysis import Behaviour
from models.behaviour.scoring.statistics import metric_vector, stitch_deviations
from models.learning.linear import within_scale

FURTHEST = 3.0  # standard deviations that count, so that no one metric decides a score


@dataclass(frozen=True)
class MetricScore:
    """One member's linear regression from the signed metrics to a rating from 0 to 1."""

    names: list[str]
    centre: list[float]
    spread: list[float]
    weights: list[float]  # on the standardised metrics; none is negative
    bias: float

    def effects(self, behaviour: Behaviour) -> Array:
        """Returns what each metric adds to `bias`, the mean rating.

        Together they stay within the scale.
        """
        standard = (metric_vector(behaviour, self.names) - self.centre) / self.spread
        effects = np.nan_to_num(standard).clip(-FURTHEST, FURTHEST) * self.weights
        total = effects.sum()
        allowed = within_scale(np.array([self.bias + total]))[0] - self.bias
        return effects * (allowed / total) if total else effects

    def by_cycle(self, behaviour: Behaviour) -> Array:
        """Returns a score for each stitch. Their mean is the case's score."""
        scores = np.full(max(1, len(behaviour.cycles)), self.bias + self.effects(behaviour).sum())
        for name, weight, spread in zip(self.names, self.weights, self.spread, strict=True):
            scores += stitch_deviations(behaviour, name) * weight / spread
        return within_scale(scores)
