"""Reads numbers and times as people type them, and refuses what could mean two things."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, time, timedelta
from typing import Literal

from app.core.errors import Refusal
from app.sheets.cells import Cell

TimeUnit = Literal["s", "ms", "mm:ss"]

BLANKS = ("", "-", "n/a", "na", "#n/a", "nan", "null", "none")
_PLAIN = re.compile(r"[+-]?(\d{1,15}([.,]\d*)?|[.,]\d+)([eE][+-]?\d{1,2})?")
# A number with thousands separators, such as 1,234.5 or 1'234.
_GROUPED = re.compile(
    r"[1-9]\d{0,2}(?P<mark>[.,'\s])\d{3}((?P=mark)\d{3})*(?P<rest>(?!(?P=mark))[.,]\d+)?"
)
_CLOCK = re.compile(r"(\d{1,3}):([0-5]?\d):([0-5]?\d(?:[.,]\d+)?)")
_MINUTES_AND_SECONDS = re.compile(r"\d{1,3}:[0-5]\d([.,]\d+)?")
# A form's choice, as REDCap exports its label: "3 - Competent", "3, competent" or "3 (good)".
_CHOICE = re.compile(r"(\d{1,3})\s*[-\u2013,.:=()]\s*[^\W\d]\D+")


def is_blank(cell: Cell) -> bool:
    return isinstance(cell, str) and cell.lower() in BLANKS


def number(cell: Cell) -> float:
    """Returns a cell's number, or refuses the cell.

    It is for values too small to have thousands, so a comma is always a decimal one.
    """
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        return float(cell)
    if isinstance(cell, str) and _PLAIN.fullmatch(cell):
        return float(cell.replace(",", "."))
    if isinstance(cell, date):
        raise Refusal(
            "The spreadsheet holds a date here. Format the cell as a number, and retype it."
        )
    raise Refusal("The cell is empty." if cell == "" else f"{str(cell)[:40]!r} is not a number.")


def grade(cell: Cell) -> float:
    """Returns a rating's number, which may be followed by the words of its choice."""
    choice = _CHOICE.fullmatch(cell) if isinstance(cell, str) else None
    return number(choice[1] if choice else cell)


@dataclass(frozen=True)
class Marks:
    """A sheet's decimal mark and thousands separator, where its cells show them beyond doubt."""

    decimal: str | None
    thousands: str | None

    @classmethod
    def of(cls, cells: Iterable[Cell], usual_decimal: str | None) -> "Marks":
        """Finds the marks. `usual_decimal` holds if no cell shows a decimal mark."""
        decimals, thousands = set(), set()
        for cell in cells:
            if not isinstance(cell, str):
                continue
            grouped = _GROUPED.fullmatch(cell)
            if grouped and grouped["rest"]:
                thousands.add(grouped["mark"])
                decimals.add(grouped["rest"][0])
            elif not grouped and _PLAIN.fullmatch(cell):
                decimals.update(mark for mark in ".," if mark in cell)
        if len(decimals) > 1:
            return cls(None, None)
        decimal = decimals.pop() if decimals else usual_decimal
        return cls(decimal, thousands.pop() if len(thousands) == 1 else None)


def is_clock(cell: Cell) -> bool:
    """Returns whether a cell is written with colons, or is a spreadsheet's own time."""
    return isinstance(cell, time | timedelta) or (isinstance(cell, str) and ":" in cell)


def seconds_in_unit(cell: Cell, unit: TimeUnit, marks: Marks) -> float:
    """Returns a cell's time in seconds, given the unit that its heading names."""
    if unit == "mm:ss" and isinstance(cell, str) and _MINUTES_AND_SECONDS.fullmatch(cell):
        minutes, rest = cell.split(":")
        return 60 * int(minutes) + number(rest)
    if is_clock(cell):
        return _seconds(cell, marks)
    if unit == "mm:ss" and cell not in (0, "0", ""):
        raise Refusal(f"{str(cell)[:40]!r} is not mm:ss, as the heading says that it is.")
    return _seconds(cell, marks) / (1000 if unit == "ms" else 1)


def _seconds(cell: Cell, marks: Marks) -> float:
    """Returns a cell's time in seconds, from a number, h:mm:ss or a spreadsheet's own time."""
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    if isinstance(cell, time):
        return 3600 * cell.hour + 60 * cell.minute + cell.second + cell.microsecond / 1e6
    if not isinstance(cell, str):
        return number(cell)
    if clock := _CLOCK.fullmatch(cell):
        return 3600 * int(clock[1]) + 60 * int(clock[2]) + number(clock[3])
    if ":" in cell:
        raise Refusal(
            f"{cell[:40]!r} is not a clear time. Write seconds, or h:mm:ss with all three parts. "
            'For minutes and seconds, add "(mm:ss)" to the heading.'
        )
    if not (grouped := _GROUPED.fullmatch(cell)):
        return number(cell)
    mark = grouped["mark"]
    if _PLAIN.fullmatch(cell) and mark != marks.thousands:  # 1.234 or 1,234
        if mark == marks.decimal:
            return number(cell)
        raise Refusal(
            f"{cell!r} could be thousands or decimals. Write it with no thousands separator."
        )
    return number(cell.replace(mark, ""))
