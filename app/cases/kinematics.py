"""Reads a robot's recorded hand motion, and the form in which it is stored."""

from array import array
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load, save

from app.core.errors import Refusal
from app.sheets.cells import Entry
from app.sheets.faults import Faults
from app.sheets.text_files import codec_of, lines_of

COLUMNS = tuple(
    f"{side}_{quantity}"
    for side in ("left", "right")
    for quantity in ("x", "y", "z", "velocity_x", "velocity_y", "velocity_z", "gripper_angle")
)
CHANNELS = len(COLUMNS)
JIGSAWS_COLUMNS = 76
# Position, velocity and gripper angle, among JIGSAWS's 19 columns for each manipulator.
_INSTRUMENT = np.array([0, 1, 2, 12, 13, 14, 18])
# The two patient-side manipulators start at columns 38 and 57.
JIGSAWS_CHANNELS = np.concatenate([38 + _INSTRUMENT, 57 + _INSTRUMENT]).tolist()
LARGEST_VALUE = 1e9


@dataclass(frozen=True)
class Kinematics:
    """The position, velocity and gripper angle of two instruments, at `rate` rows a second."""

    values: NDArray[Any]  # rows x CHANNELS, the first row at the video's first picture
    rate: float

    def to_bytes(self) -> bytes:
        return save({"values": np.ascontiguousarray(self.values), "rate": np.array([self.rate])})

    @classmethod
    def from_bytes(cls, data: bytes) -> "Kinematics":
        arrays = load(data)
        return cls(arrays["values"], float(arrays["rate"][0]))

    @classmethod
    def parse(cls, data: bytes, rate: float) -> "Kinematics":
        """Parses rows of 14 numbers, or JIGSAWS's 76. One refusal lists all the rows at fault.

        A row is never passed over, as that would move every later one in time.
        """
        values, faults = array("f"), Faults()
        for row, line in enumerate(lines_of(data, codec_of(data)), 1):
            cells = _cells(line)
            is_preamble = not values and line.startswith(("# ", "sep="))
            if not cells or is_preamble:
                continue
            try:
                values.extend(_channels(cells))
            except Refusal as refusal:
                faults.add(Entry(line, row), str(refusal))
        faults.refuse_if_any()
        if len(values) < 2 * CHANNELS:
            raise Refusal(f"Kinematics need two or more rows of {CHANNELS} numbers.")
        return cls(np.frombuffer(values, np.float32).reshape(-1, CHANNELS), rate)


def _cells(line: str) -> list[str]:
    """Splits a line into its cells. Between semicolons or tabs, a comma is a decimal one."""
    line = line.replace('"', "").replace("\u2212", "-").rstrip(",; \t\n")
    if ";" in line:
        return line.replace(",", ".").split(";")
    if "\t" in line and "." not in line:
        return line.replace(",", ".").split()
    return line.split(",") if "," in line else line.split()


def _channels(cells: list[str]) -> list[float]:
    """Returns the 14 channels of a row, or refuses the row."""
    if len(cells) == JIGSAWS_COLUMNS:
        cells = [cells[column] for column in JIGSAWS_CHANNELS]
    if len(cells) != CHANNELS:
        raise Refusal(
            f"Kinematics need rows of {CHANNELS} or {JIGSAWS_COLUMNS} numbers, with no header or "
            f"title. This row has {len(cells)} cell(s)."
        )
    values = []
    for cell in cells:
        try:
            values.append(float(cell))
        except ValueError:
            raise Refusal(f"{cell[:40]!r} is not a number. Kinematics have no header.") from None
        if not abs(values[-1]) < LARGEST_VALUE:
            raise Refusal(f"{cell[:40]!r} is not a finite value.")
    return values
