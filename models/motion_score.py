"""Scores motion statistics, leaning on what is known of skilled movement.

The weights keep their expected signs. A kernel regression then corrects what is left, but only
near the cases that it has seen.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from models.features import Array
from models.linear import signed_weights

PULLS = (10.0, 50.0, 250.0, 1250.0)
KERNEL_SHARPNESS, KERNEL_PENALTY = 1.5, 1.0


def _closeness(first: Array, second: Array) -> Array:
    return np.exp(-KERNEL_SHARPNESS * cdist(first, second, "sqeuclidean") / first.shape[1])


@dataclass(frozen=True)
class MotionScore:
    centre: Array
    spread: Array
    weights: Array
    bias: Array
    cases: Array
    corrections: Array

    @classmethod
    def fit(cls, statistics: Array, ratings: Array) -> "MotionScore":
        centre, spread = statistics.mean(0), statistics.std(0) + 1e-6
        cases, centred = (statistics - centre) / spread, ratings - ratings.mean()
        weights = signed_weights(cases, centred, PULLS)
        kernel = _closeness(cases, cases) + KERNEL_PENALTY * np.eye(len(cases))
        corrections = np.linalg.solve(kernel, centred - cases @ weights)
        return cls(centre, spread, weights, ratings.mean(keepdims=True), cases, corrections)

    def __call__(self, series: Array) -> Array:
        """A score for each sample, whose mean is the case's."""
        standard = (series - self.centre) / self.spread
        correction = _closeness(standard.mean(0, keepdims=True), self.cases) @ self.corrections
        return standard @ self.weights + self.bias + correction
