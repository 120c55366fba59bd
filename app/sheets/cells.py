"""The rows and cells of a sheet, whatever file they came from."""

import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

Cell = object  # text, or what a spreadsheet typed: a number, a time or a date


@dataclass(frozen=True, slots=True)
class Row:
    """A row's number, from 1, and its cells by their column's index. Empty cells are left out."""

    number: int
    cells: dict[int, Cell]

    @classmethod
    def of(cls, number: int, cells: Iterable[tuple[int, Cell]]) -> "Row":
        """Returns a row of those cells that hold something, with their text tidied."""
        kept = {}
        for column, cell in cells:
            if isinstance(cell, str):
                # A Mac may write an accent as a character of its own, which makes another name.
                cell = unicodedata.normalize("NFC", cell.strip())
            if cell != "":
                kept[column] = cell
        return cls(number, kept)


class Grid(NamedTuple):
    """One reading of a file: a worksheet of a workbook, or text split at one separator."""

    rows: Iterator[Row]
    separator: str | None = None
    worksheet: str | None = None


class Entry(NamedTuple):
    """A value, and the place in the sheet that a message about it should name."""

    value: Cell
    row: int
    column: int | None = None

    @property
    def text(self) -> str:
        """The value as text, a whole number with no decimal point."""
        value = self.value
        return str(int(value) if isinstance(value, float) and value.is_integer() else value)
