"""An instrument keeps its number, which says what side it enters from."""

import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from models.instruments.numbering import instrument_numbers
from models.instruments.tips import Tips
from tests.support.movement import FROM_LEFT, FROM_RIGHT, Tip, recording_of

LEFT, RIGHT = Tip(FROM_LEFT), Tip(FROM_RIGHT)
UPPER_LEFT = Tip(math.radians(230), y=40)


def numbered(*samples, rate=1):
    recording = recording_of(samples, rate)
    numbers = instrument_numbers(Tips.of(recording.signals["tips"], recording.usable), rate)
    return [row[row > 0].tolist() for row in numbers]


def test_the_side_decides_the_number_whatever_else_is_in_view():
    assert numbered([RIGHT], [RIGHT, LEFT], [LEFT, RIGHT], [], [LEFT]) == [
        *([2], [2, 1], [1, 2], [], [1])
    ]


def test_instruments_that_cross_keep_their_numbers():
    crossing = [[LEFT._replace(x=100 + step), RIGHT._replace(x=400 - step)] for step in (0, 280)]
    assert numbered(*crossing) == [[1, 2], [1, 2]]


def test_the_second_on_a_side_keeps_its_number_until_it_has_been_gone_a_while():
    samples = [LEFT], [UPPER_LEFT, LEFT], [UPPER_LEFT], [], [UPPER_LEFT], [], [], [UPPER_LEFT]
    assert numbered(*samples) == [[1], [3, 1], [3], [], [3], [], [], [1]]


def test_a_false_tip_beside_an_instrument_does_not_take_its_number():
    glint, on_shaft = Tip(math.radians(-10), x=200), Tip(math.radians(50), x=400)
    numbers = numbered([RIGHT, glint], [RIGHT], [RIGHT._replace(x=220), on_shaft], [RIGHT])
    assert [sample[0] for sample in numbers] == [2, 2, 2, 2]


def test_an_upright_shaft_does_not_flicker_between_the_sides():
    wavering = [[Tip(math.radians(degrees))] for degrees in (95, 86, 93, 84, 60)]
    assert numbered(*wavering) == [[1], [1], [1], [1], [2]]


@given(st.lists(st.lists(st.floats(0, 6.28), max_size=4), min_size=1, max_size=12))
def test_every_tip_has_its_own_number_of_the_side_that_it_clearly_enters_from(directions):
    samples = [[Tip(direction) for direction in sample] for sample in directions]
    for sample, numbers in zip(directions, numbered(*samples), strict=True):
        assert len(set(numbers)) == len(sample)
        for across, number in zip(np.cos(sample), numbers, strict=True):
            assert abs(across) < 0.3 or (across < 0) == (number % 2 == 1)
