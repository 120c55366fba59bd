"""Linear regressions on standardised inputs."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Array


@dataclass(frozen=True)
class LinearScore:
    """A ridge regression. It is fitted on standardised inputs, and applied to raw ones."""

    weights: tuple[float, ...]
    bias: float

    @classmethod
    def fit(
        cls, inputs: Array, targets: Array, penalty: float, positive: bool = False
    ) -> "LinearScore":
        from sklearn.linear_model import Ridge  # slow to import, and only training needs it

        centre, spread = inputs.mean(0), inputs.std(0) + 1e-6
        ridge = Ridge(penalty, positive=positive).fit((inputs - centre) / spread, targets)
        weights = ridge.coef_ / spread
        return cls(tuple(weights.tolist()), float(ridge.intercept_ - centre @ weights))

    def __call__(self, inputs: Array) -> Array:
        return inputs @ np.array(self.weights) + self.bias


def within_scale(scores: Array) -> Array:
    """Shrinks the swings around the mean until all fit in 0..1, so the mean stays as it is."""
    mean = scores.mean().clip(0.001, 0.999)
    swings = scores - scores.mean()
    room = min(mean / max(-swings.min(), 1e-9), (1 - mean) / max(swings.max(), 1e-9), 1)
    return mean + swings * room
