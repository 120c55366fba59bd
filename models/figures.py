"""Figures that compare predictions with ratings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import ceil

import numpy as np
from scipy.stats import rankdata

from models.features import Array

COVERAGE = 0.9
RESAMPLES = 500


def spearman(first: Sequence[float] | Array, second: Sequence[float] | Array) -> float:
    """Zero where either side is constant, as that ranks nothing."""
    a, b = (ranks - ranks.mean() for ranks in (rankdata(first), rankdata(second)))
    spread = np.sqrt((a @ a) * (b @ b))
    return float(a @ b / spread) if spread else 0.0


def mean_absolute_error(predictions: Array, ratings: Array) -> float:
    return float(np.abs(predictions - ratings).mean())


def fisher_mean(correlations: Sequence[float]) -> float:
    return float(np.tanh(np.arctanh(np.clip(correlations, -0.999, 0.999)).mean()))


def conformal_margin(errors: Array) -> float:
    """The error that a further case stays within nine times in ten, given held-out errors."""
    rank = ceil((len(errors) + 1) * COVERAGE)
    return float(np.sort(np.abs(errors))[rank - 1]) if rank <= len(errors) else 1.0


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


def with_confidence(
    figure: Callable[[Array, Array], float],
    predictions: Array,
    ratings: Array,
    groups: Sequence[str],
) -> Estimate:
    """A 95% interval from resampling whole surgeons, whose cases are not independent."""
    members = [np.flatnonzero(np.equal(groups, group)) for group in sorted(set(groups))]
    draws = np.random.default_rng(0).integers(len(members), size=(RESAMPLES, len(members)))
    samples = (np.concatenate([members[index] for index in draw]) for draw in draws)
    low, high = np.quantile([figure(predictions[s], ratings[s]) for s in samples], [0.025, 0.975])
    return Estimate(figure(predictions, ratings), float(low), float(high))


def event_accuracy(chances: Array, targets: Array) -> float:
    """The share of labelled samples whose likeliest event is one of their true ones."""
    hits = np.take_along_axis(targets, chances.argmax(1)[:, None], 1)[:, 0]
    return float(hits[targets.any(1)].mean())


def mean_average_precision(chances: Array, targets: Array) -> float:
    from sklearn.metrics import average_precision_score  # slow to import

    seen = np.flatnonzero(targets.any(0))
    return float(np.mean([average_precision_score(targets[:, c], chances[:, c]) for c in seen]))


def rater_agreement(cases: Sequence[Sequence[float]]) -> tuple[float, float]:
    """ICC(1,1), allowing unequal numbers of raters, and two raters' mean absolute difference."""
    sizes = np.array([len(case) for case in cases])
    means, count = np.array([np.mean(case) for case in cases]), sizes.sum()
    between = sizes @ (means - sizes @ means / count) ** 2 / (len(cases) - 1)
    within = sum(np.var(case) * len(case) for case in cases) / (count - len(cases))
    raters = (count - sizes @ sizes / count) / (len(cases) - 1)
    total = between + (raters - 1) * within
    differences = [abs(a - b) for case in cases for a, b in combinations(case, 2)]
    return float((between - within) / total) if total else 1.0, float(np.mean(differences))
