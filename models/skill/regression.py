"""The one rule that decides how much each path, and each of its statistics, counts in a score.

It is a Bayesian linear regression on standardised inputs. Its prior is the score that needs no
ratings: equal weights on all that is known to go with skill, and none on anything else. An input
counts in it only as far as cases differ in it by more than chance.

Ratings move it only as far as they warrant. Each surgeon has a random intercept, so what differs
between one surgeon's cases counts for more than what differs between a few surgeons, which may be
only style. No weight may be negative, so less time or less blood can never cost points.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import nnls

from models.arrays import Array
from models.validation.surgeons import Surgeons

# The prior, in standard deviations of the ratings. The equally weighted inputs are expected to
# correlate with them as time does in published operations, give or take the second number.
EXPECTED_CORRELATION, CORRELATION_SPREAD = 0.6, 0.2
GROUP_SPREAD = 0.3  # of what each group of inputs may add to that, or take from it
# What sets one surgeon's cases apart need not be what sets surgeons apart, and a rater who knows
# the surgeon may give them the same every time. So an intercept gets only this much of its share.
INTERCEPT_DISCOUNT = 0.7
USUAL_SPREAD = 0.18  # of ratings, as a share of their scale
PRIOR_CASES = 2.0  # what the prior's idea of that spread, and of the error, is worth
FURTHEST = 3.0  # standard deviations that count, so that no one input decides a score
LEAST_SPREAD = 1e-3  # an input that varies less than this holds only rounding
LEAST_SHARE = 1e-3
LEAST_RELIABILITY = 0.1  # so that ratings can still show the worth of an input that seems all noise
PASSES = 3


class Column(NamedTuple):
    """One input of the regression. It is signed so that more can only be better."""

    path: str
    name: str
    group: str  # the inputs of a group share one allowance for leaving the prior
    expected: bool  # whether it is known to go with skill before any rating is seen


@dataclass(frozen=True)
class Regression:
    """A score from 0 to 1, as the sum over paths of each one's share times its own score."""

    centre: Array  # for each column, as are the next two
    spread: Array
    weights: Array  # on the standardised inputs
    mean: Array  # the mean rating, alone in an array
    shares: Array  # for each path; they sum to 1
    path_of: Array  # for each column, the number of its path

    @classmethod
    def fit(
        cls,
        columns: Sequence[Column],
        values: Array,
        ratings: Array,
        surgeons: Surgeons,
        sampling_variances: Array | float = 0,
    ) -> Self:
        """`values` are cases x columns, with NaN for what is not known of a case.

        `sampling_variances` says how much of each column's variance is chance. Paths are numbered
        in the order of their first columns.
        """
        counts = surgeons.weights(surgeons.share_of(ratings))
        mean = np.average(ratings, weights=counts)
        known = ~np.isnan(values) * counts[:, None] + 1e-12
        centre = np.average(np.nan_to_num(values), 0, known)
        spread = np.sqrt(np.average(np.nan_to_num(values - centre) ** 2, 0, known))
        spread = np.where(spread < LEAST_SPREAD, np.inf, spread)
        inputs = _standardised(values, centre, spread)
        unit = np.sqrt(_variance(ratings - mean, counts, USUAL_SPREAD**2))
        reliability = (1 - sampling_variances / spread**2).clip(LEAST_RELIABILITY)
        weights = unit * _posterior(columns, reliability, inputs, (ratings - mean) / unit, surgeons)

        paths = list(dict.fromkeys(column.path for column in columns))
        path_of = np.array([paths.index(column.path) for column in columns])
        swings = ((inputs * weights) @ np.eye(len(paths))[path_of]).std(0)
        shares = (swings / (swings.sum() or 1)).clip(LEAST_SHARE)
        return cls(centre, spread, weights, np.array([mean]), shares / shares.sum(), path_of)

    @property
    def slopes(self) -> Array:
        """What one unit of each input adds to its path's score."""
        return self.weights / self.spread / self.shares[self.path_of]

    def effects(self, values: Array) -> Array:
        """Returns what each input adds to its path's score, which stays within the scale.

        `values` has a last axis of columns, and so has the result.
        """
        inputs = _standardised(values, self.centre, self.spread)
        effects = inputs * self.weights / self.shares[self.path_of]
        wanted = self._by_path(effects)
        allowed = (self.mean + wanted).clip(0.001, 0.999) - self.mean
        kept = np.divide(allowed, wanted, out=np.ones_like(wanted), where=wanted != 0)
        return effects * kept[..., self.path_of]

    def path_scores(self, values: Array) -> Array:
        return self.mean + self._by_path(self.effects(values))

    def __call__(self, values: Array) -> Array:
        return self.path_scores(values) @ self.shares

    def _by_path(self, effects: Array) -> Array:
        return effects @ np.eye(len(self.shares))[self.path_of]


def _standardised(values: Array, centre: Array, spread: Array) -> Array:
    return (np.nan_to_num(values - centre) / spread).clip(-FURTHEST, FURTHEST)


def _posterior(
    columns: Sequence[Column], reliability: Array, inputs: Array, targets: Array, surgeons: Surgeons
) -> Array:
    """Returns the likeliest weights. The errors' size and likeness are estimated as it goes."""
    varies = inputs.any(0)
    equal = np.array([column.expected for column in columns]) * varies * reliability
    equal = equal / ((inputs @ equal).std() or 1)
    sizes = Counter(column.group for column in columns)
    covariance = CORRELATION_SPREAD**2 * np.outer(equal, equal) + np.diag(
        reliability * [GROUP_SPREAD**2 / sizes[column.group] for column in columns]
    )
    pull = np.linalg.cholesky(np.linalg.inv(covariance)).T
    weights = prior = EXPECTED_CORRELATION * equal
    for _ in range(PASSES):
        errors = targets - inputs @ weights
        share = surgeons.share_of(errors)
        noise = np.sqrt(_variance(errors, surgeons.weights(share), 1 - EXPECTED_CORRELATION**2))
        cases = np.column_stack([inputs, targets]) / noise
        evidence = surgeons.decorrelated(cases, INTERCEPT_DISCOUNT * share)
        system = np.vstack([evidence[:, :-1], pull])
        weights = nnls(system, np.append(evidence[:, -1], pull @ prior))[0]
    return weights * varies


def _variance(deviations: Array, counts: Array, usual: float) -> float:
    """Returns the weighted variance, drawn towards the `usual` one where cases are few."""
    return float((counts @ deviations**2 + PRIOR_CASES * usual) / (counts.sum() - 1 + PRIOR_CASES))
