"""A robot's motion reads the same however it was saved, and no row is ever passed over."""

import numpy as np
import pytest

from app.cases.kinematics import Kinematics
from app.core.errors import Refusal

VALUES = np.random.default_rng(0).integers(-999, 999, (4, 14)) / 8
CLEAN = "".join(",".join(map(str, row)) + "\n" for row in VALUES)

SAVED = {
    "commas": CLEAN.encode(),
    "spaces": CLEAN.replace(",", "   ").replace("\n", " \r\n    ").encode(),
    "decimal commas": ("sep=;\n" + CLEAN.replace(",", ";").replace(".", ",")).encode("utf-8-sig"),
    "tabs in utf-16": CLEAN.replace(",", "\t").replace(".", ",").encode("utf-16"),
    "quotes": ('"' + CLEAN.replace(",", '","').replace("\n", '"\r"') + '"').encode(),
    "comment and empty cells": ("# x y z\n" + CLEAN.replace("\n", ",\n") + ",,,\n").encode(),
    "minus sign": CLEAN.replace("-", "\u2212").encode(),
}


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_ways_of_saving(saved):
    assert Kinematics.parse(saved, 30).values.tolist() == VALUES.tolist()


def test_the_instruments_are_taken_from_jigsaws_columns():
    row = " ".join(map(str, range(76))) + "\n"
    left = [38, 39, 40, 50, 51, 52, 56]
    assert Kinematics.parse(2 * row.encode(), 30).values[1].tolist() == left + [
        n + 19 for n in left
    ]


def test_every_row_at_fault_is_named():
    rows = ["#N/A" + ",1" * 13, "1,,1" + ",1" * 12, "nan" + ",1" * 13, "0,5 " * 7]
    with pytest.raises(Refusal) as refusal:
        Kinematics.parse((CLEAN + "\n".join(rows)).encode(), 30)
    assert [error.field for error in refusal.value.errors] == ["5", "6", "7", "8"]
    assert "Row 5: '#N/A' is not a number" in str(refusal.value)
