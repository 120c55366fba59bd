"""Gives each instrument a number that it keeps from sample to sample.

Instruments that enter from the left get 1, 3, 5 and so on, and those from the right 2, 4, 6. The
side is where the shaft points. Unlike the place at which it crosses the edge of the view, that
does not change when the camera pans.
"""

import math
from dataclasses import dataclass
from itertools import count

import numpy as np
from scipy.optimize import linear_sum_assignment

from models.arrays import Array
from models.instruments.tips import Tips

LEFT, RIGHT = 1, 2  # the first number of each side
MEMORY_SECONDS = 2.0  # an instrument that is overlooked for this long gets its number back
WIDEST_TURN = math.radians(40)  # between two sightings of one instrument
UPRIGHT = math.sin(math.radians(15))  # a shaft this near to upright stays on the side that it had


@dataclass(frozen=True)
class _Sighting:
    sample: int
    place: complex  # in widths of the view
    direction: float


def is_left(numbers: Array) -> Array:
    return numbers % 2 == LEFT


def instrument_numbers(tips: Tips, rate: float) -> Array:
    """Returns the number of each tip in each sample, and 0 where there is no tip."""
    numbers = np.zeros(tips.x.shape, int)
    places = (tips.x + 1j * tips.y) * (1 / tips.view_width[:, None])
    remembered = max(1, MEMORY_SECONDS * rate)  # samples
    last: dict[int, _Sighting] = {}
    for sample, found in enumerate(~np.isnan(tips.x)):
        last = {n: seen for n, seen in last.items() if sample - seen.sample <= remembered}
        sightings = [
            _Sighting(sample, places[sample, tip], tips.direction[sample, tip])
            for tip in np.flatnonzero(found)
        ]
        numbers[sample, found] = given = _numbered(sightings, last)
        last |= dict(zip(given, sightings, strict=True))
    return numbers


def _numbered(sightings: list[_Sighting], last: dict[int, _Sighting]) -> list[int]:
    """Matches the sightings to known instruments. Each of the rest gets its side's lowest free."""
    known, numbers = list(last), [0] * len(sightings)
    if known and sightings:
        likeness = np.array([[_likeness(now, n, last[n]) for n in known] for now in sightings])
        likeness /= np.arange(1, len(sightings) + 1)[:, None]  # the surest tip has most say
        for row, column in zip(*linear_sum_assignment(likeness, maximize=True), strict=True):
            if likeness[row, column] > 0:
                numbers[row] = known[column]
    for row, now in enumerate(sightings):
        if not numbers[row]:
            side = count(LEFT if math.cos(now.direction) < 0 else RIGHT, 2)
            numbers[row] = next(number for number in side if number not in numbers)
    return numbers


def _likeness(now: _Sighting, number: int, before: _Sighting) -> float:
    """Returns 0 if the two cannot be one instrument, and more the likelier it is that they are."""
    turn = abs(math.remainder(now.direction - before.direction, math.tau))
    towards_other_side = math.cos(now.direction) * (1 if number % 2 == LEFT else -1)
    if turn > WIDEST_TURN or towards_other_side > UPRIGHT:
        return 0.0
    # A side's first number is preferred, so that a false tip beside an instrument cannot take over.
    handicap = 0 if number in (LEFT, RIGHT) else 0.3
    return 1 / (1 + turn + abs(now.place - before.place) + handicap)
