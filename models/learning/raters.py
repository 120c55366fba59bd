"""Averages each case's ratings, once each rater's harshness has been taken out."""

from collections.abc import Mapping, Sequence

import numpy as np

from models.arrays import Array
from models.learning.example import Example

# Draws each rater's harshness towards none, as much as so many ratings that show none would.
HARSHNESS_PENALTY = 1.0


def fair_ratings(examples: Sequence[Example], item: str | None = None) -> Array:
    """Returns each case's GRS, or one item of it, with NaN where nobody rated that."""
    return consensus([by_rater(example, item) for example in examples])


def by_rater(example: Example, item: str | None = None) -> dict[str, float]:
    """Returns each rater's GRS for a case, or their rating of one item."""
    if item is None:
        return {marks.rater: marks.rating for marks in example.marks}
    return {marks.rater: marks.items[item] for marks in example.marks if item in marks.items}


def consensus(cases: Sequence[Mapping[str, float]]) -> Array:
    """Returns what the average rater would give each case, from its ratings by rater.

    Harshness is learned only from cases that several people rated. A rater who saw only the best
    surgeons would otherwise seem lenient.
    """
    raters = sorted({rater for case in cases for rater in case})
    rated = np.array([[rater in case for rater in raters] for case in cases], float)
    given = np.array([[case.get(rater, 0.0) for rater in raters] for case in cases])
    shares = rated / rated.sum(1, keepdims=True).clip(1)
    means = (shares * given).sum(1)
    # The least squares fit of "rating = case + rater", with the cases' own terms solved for.
    system = np.diag(rated.sum(0) + HARSHNESS_PENALTY) - rated.T @ shares
    leniency = np.linalg.solve(system, (rated * (given - means[:, None])).sum(0))
    return np.where(rated.any(1), (means - shares @ leniency).clip(0, 1), np.nan)
