"""Scores motion statistics, leaning on what is known of skilled movement.

A site has few surgeons, and a free regression learns to tell them apart instead. So the weights
keep their expected signs and are drawn towards being equal. A kernel regression then corrects
what is left, but only near the cases that it has seen.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls
from scipy.spatial.distance import cdist

from models.features import Array

PULLS = (10.0, 50.0, 250.0, 1250.0)  # their fits are averaged, so none has to be picked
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
        cases, count = (statistics - centre) / spread, statistics.shape[1]
        centred, composite = ratings - ratings.mean(), cases.sum(1)
        equal = np.full(count, max(0, composite @ centred) / (composite @ composite + 1e-9))
        fits = [
            nnls(np.vstack([cases, pull * np.eye(count)]), np.append(centred, pull * equal))[0]
            for pull in np.sqrt(PULLS)
        ]
        weights = np.mean(fits, 0)
        kernel = _closeness(cases, cases) + KERNEL_PENALTY * np.eye(len(cases))
        corrections = np.linalg.solve(kernel, centred - cases @ weights)
        return cls(centre, spread, weights, ratings.mean(keepdims=True), cases, corrections)

    def __call__(self, series: Array) -> Array:
        """A score for each sample, whose mean is the case's."""
        standard = (series - self.centre) / self.spread
        correction = _closeness(standard.mean(0, keepdims=True), self.cases) @ self.corrections
        return standard @ self.weights + self.bias + correction
