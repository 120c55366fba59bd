"""Chooses the samples that show the operation by their colour.

Models from 0.1.0 learned from samples that were chosen so, and it must not change.
"""

import numpy as np
from scipy.ndimage import binary_closing, binary_dilation

from models.arrays import Array
from models.features.signal import Signal

LEAST_LIT = 0.2  # share of the view
LEAST_TISSUE = 0.6  # share of the lit view that is tissue-coloured
BRIEFEST_RETURN = 8.0  # seconds; "inside" for less, between two outings, is skin or a glove
TRANSIT_SECONDS, BLURRED_BELOW = 4.0, -3.9  # a blur this near an outing is the scope passing skin


def looks_elsewhere(field: Signal, in_body: bool) -> Array:
    """Returns, for each frame taken alone, whether it is dark or, in a body, shows no tissue."""
    dark = field.column("lit") < LEAST_LIT
    if not in_body:
        return dark
    return dark | (field.column("tissue") < LEAST_TISSUE)


def shows_operation(field: Signal, decoded: Array, in_body: bool) -> Array:
    """Returns False for a sample that is missing, dark or, if `in_body`, outside the body."""
    rate = field.spec.rate
    elsewhere = decoded & looks_elsewhere(field, in_body)
    if in_body:
        elsewhere = without_brief_returns(elsewhere, rate)
        nearby = binary_dilation(elsewhere, np.ones(2 * round(TRANSIT_SECONDS * rate) + 1))
        elsewhere |= nearby & (field.column("detail") < BLURRED_BELOW)
    return decoded & ~elsewhere


def without_brief_returns(outside: Array, rate: float) -> Array:
    """Returns the samples that are outside, with the short gaps between them filled."""
    return outside | binary_closing(outside, np.ones(round(BRIEFEST_RETURN * rate) + 1))
