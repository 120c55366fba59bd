"""Intervals around a score, and around a metric. Each allows for a surgeon's cases being alike."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from models.arrays import Array
from models.validation.metrics import spearman
from models.validation.surgeons import Surgeons

COVERAGE = 0.9  # of the interval around a score
CONFIDENCE = 0.95  # of the interval around a metric
RANK_VARIANCE = 1.06  # of Fisher's z for ranks, against that for values (Fieller et al., 1957)
ERROR_SPREAD = 0.76  # the deviation of a normal error's size, over its mean


@dataclass(frozen=True)
class Estimate:
    """A metric's value, and the bounds of its 95% confidence interval."""

    value: float
    low: float
    high: float


def score_margin(errors: Array, surgeons: Surgeons) -> float:
    """Returns the error that a new surgeon's case stays within nine times in ten.

    `errors` are held-out ones. Student's t widens the margin where they are few.
    """
    freedom = surgeons.independent_errors(errors) - 1
    return float(np.sqrt(np.square(errors).mean()) * _student(COVERAGE, freedom))


def correlation(values: Array, ratings: Array, surgeons: Surgeons) -> Estimate:
    """Returns Spearman's correlation with its interval."""
    value = spearman(values, ratings)
    reach = correlation_reach(surgeons.independent_cases(values, ratings))
    centre = np.arctanh(np.clip(value, -0.999, 0.999))
    low, high = np.tanh([centre - reach, centre + reach]).tolist()
    return Estimate(value, min(low, value), max(high, value))


def correlation_reach(independent_cases: float) -> float:
    """Returns half the width of a correlation's interval, in Fisher's z."""
    freedom = max(1.0, independent_cases - 2)
    return _student(CONFIDENCE, freedom) * (RANK_VARIANCE / freedom) ** 0.5


def mean_error(errors: Array, surgeons: Surgeons) -> Estimate:
    """Returns the mean absolute error with its interval."""
    value, cases = float(np.abs(errors).mean()), surgeons.independent_errors(errors)
    factor = float(np.exp(_student(CONFIDENCE, cases - 1) * ERROR_SPREAD / cases**0.5))
    return Estimate(value, value / factor, value * factor)


def _student(probability: float, freedom: float) -> float:
    """Returns the t within which that much probability lies, on both sides together."""
    return float(stdtrit(max(1.0, freedom), (1 + probability) / 2))
