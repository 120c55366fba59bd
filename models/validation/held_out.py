"""Held-out predictions, and the tests that a model must pass to be activated."""

from dataclasses import dataclass
from math import ceil

import numpy as np
from scipy.special import stdtr

from models.arrays import Array
from models.validation.intervals import Estimate, correlation, correlation_reach, mean_error
from models.validation.metrics import mean_absolute_error
from models.validation.surgeons import Surgeons

SIGNIFICANCE = 0.05
AS_GOOD = 1.05  # times the error of duration: within this, chance decides which is the lower
USEFUL_REACH = 0.3  # in Fisher's z: it knows a correlation of 0.6 to within about 0.2


@dataclass(frozen=True)
class Predictions:
    """Each training case's score from 0 to 1, by a model that never saw its surgeon."""

    scores: Array
    # The same, less that model's mean score over all the cases. Leaving a good surgeon out lowers
    # every score that the rest teach, theirs included. That makes a weak model seem to rank
    # backwards, and these do not have it.
    centred: Array


@dataclass(frozen=True)
class HeldOut:
    """A model's held-out predictions, beside those of its paths alone and of two baselines."""

    ratings: Array
    surgeons: Surgeons
    model: Predictions
    by_duration: Predictions
    by_mean: Predictions
    paths: dict[str, Predictions]

    @property
    def beats_baselines(self) -> bool:
        """Whether the model is clearly better than the mean rating, and no worse than duration."""
        error = self._error(self.model)
        return (
            error < self._error(self.by_mean)
            and error <= AS_GOOD * self._error(self.by_duration)
            and self._go_together(self.model.centred, self.ratings, fitted=0)
        )

    @property
    def adds_to_duration(self) -> bool:
        """Whether the model clearly tells something of the ratings that duration does not."""
        scores = _residuals(self.model.centred, self.by_duration.centred)
        ratings = _residuals(self.ratings, self.by_duration.centred)
        errs_less = self._error(self.model) < self._error(self.by_duration)
        return errs_less and self._go_together(scores, ratings, fitted=1)

    def ranking(self, predictions: Predictions) -> Estimate:
        """Returns the correlation that is to be expected among new surgeons."""
        return correlation(predictions.centred, self.ratings, self.surgeons)

    def pooled(self, predictions: Predictions) -> Estimate:
        """Returns the scores' own correlation. Its interval takes in that of `ranking` too."""
        pooled = correlation(predictions.scores, self.ratings, self.surgeons)
        ranking = self.ranking(predictions)
        return Estimate(pooled.value, min(pooled.low, ranking.low), max(pooled.high, ranking.high))

    def mean_error(self, predictions: Predictions) -> Estimate:
        return mean_error(predictions.scores - self.ratings, self.surgeons)

    @property
    def surgeons_wanted(self) -> int:
        """How many more surgeons, each rated as often as these, would make the figures firm."""
        cases = self.surgeons.independent_cases(self.model.centred, self.ratings)
        enough = next(n for n in range(3, 1000) if correlation_reach(n) <= USEFUL_REACH)
        return max(0, ceil(self.surgeons.count * (enough / cases - 1)))

    def _error(self, predictions: Predictions) -> float:
        return mean_absolute_error(predictions.scores, self.ratings)

    def _go_together(self, first: Array, second: Array, fitted: int) -> bool:
        """Tests for a positive correlation, counting each surgeon's cases for what they are worth.

        `fitted` is the number of other variables that were taken out of the two.
        """
        freedom = self.surgeons.independent_cases(first, second) - 2 - fitted
        if freedom <= 0 or min(first.std(), second.std()) < 1e-9:
            return False
        r = float(np.corrcoef(first, second)[0, 1])
        return bool(stdtr(freedom, -r * (freedom / max(1e-12, 1 - r**2)) ** 0.5) < SIGNIFICANCE)


def _residuals(values: Array, explained_by: Array) -> Array:
    design = np.column_stack([explained_by, np.ones_like(explained_by)])
    return values - design @ np.linalg.lstsq(design, values)[0]
