"""Finds the table in a CSV or xlsx file: its header, wherever that is, and its rows."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from app.core.errors import Refusal
from app.procedures.schemas import plain_spelling
from app.sheets.cells import Entry, Grid, Row
from app.sheets.faults import Faults
from app.sheets.text_files import codec_of, csv_grids, lines_of
from app.sheets.workbooks import worksheet_grids

MAX_BYTES = 50_000_000
MAX_ROWS = 2_200_000  # a day of per-frame labels
MAX_RECORDS = 200_000  # rows of ratings or of events, which are all held in memory
MAX_COLUMNS = 16_384  # as in Excel
HEADER_WITHIN = 50  # rows
HARMLESS_SUFFIX = re.compile(r"[(\[](\d+\W{1,3}\d+|s|sec|seconds|h+:mm:ss)[)\]]$", re.IGNORECASE)

Aliases = Mapping[str, Sequence[str]]  # each field's possible headings, the likeliest first


class NoHeader(Refusal):
    """No row near the top of the file is the header of a known kind of table."""


@dataclass(frozen=True)
class Layout:
    """A kind of table: its fields' headings, and which sets of fields make a row its header."""

    name: str
    aliases: Aliases
    suffices: Callable[[set[str]], bool]


@dataclass
class Table:
    """A sheet's header, and the rows below it, which can be read only once."""

    layout: Layout
    header: dict[int, str]  # each column's heading, by its index
    columns: dict[str, int]  # the index of each field that was recognised
    header_row: int
    preamble: list[Row]  # the rows above the header
    grid: Grid
    faults: Faults = field(init=False)

    def __post_init__(self) -> None:
        self.faults = Faults(self.header)

    @property
    def unused(self) -> dict[int, str]:
        """The headings of the columns that hold no known field, by their index."""
        used = set(self.columns.values())
        return {index: name for index, name in self.header.items() if index not in used}

    def entry(self, row: Row, field: str) -> Entry:
        """Returns the row's cell for a field. Its value is an empty string if there is none."""
        column = self.columns.get(field)
        value = "" if column is None else row.cells.get(column, "")
        return Entry(value, row.number, column)

    def rows(self) -> Iterator[Row]:
        """Yields the rows that hold something, but for repeats of the header."""
        separator, last_column = self.grid.separator, max(self.header)
        for row in self.grid.rows:
            _check_within_limits(row)
            if not row.cells or row.cells == self.header:
                continue
            if separator and max(row.cells) > last_column:
                self.faults.add(
                    Entry("", row.number),
                    f"It has more cells than the header. Is there a {separator!r} inside a number "
                    "or a name, without quotes?",
                )
            else:
                yield row


class SheetFile:
    """A CSV or xlsx file that is within the limits."""

    def __init__(self, data: bytes) -> None:
        if len(data) > MAX_BYTES:
            raise Refusal(f"A sheet may hold {MAX_BYTES:,} bytes at most.", 413)
        if data.startswith(b"\xd0\xcf\x11\xe0"):
            raise Refusal(
                "This is an old .xls file, or has a password. Save it as plain .xlsx or CSV."
            )
        if not data:
            raise Refusal("The file is empty.")
        self.data = data
        self.codec: str | None = None  # a workbook has none
        if not data.startswith(b"PK\3\4"):
            if max(data.count(b"\n"), data.count(b"\r")) > MAX_ROWS:
                raise _too_many_rows()
            self.codec = codec_of(data)

    def first_line(self) -> str:
        """Returns the first line of text that is not blank, or nothing for a workbook."""
        lines = lines_of(self.data, self.codec) if self.codec else ()
        return next(filter(None, map(str.strip, lines)), "")

    def grids(self) -> list[Grid]:
        return csv_grids(self.data, self.codec) if self.codec else worksheet_grids(self.data)

    def table(self, layouts: Sequence[Layout], needs: str) -> Table:
        """Returns the file's one table, and refuses a file with none or several.

        The first layout that fits is taken. `needs` says in words what a header must have.
        """
        tables, unreadable = [], []
        for grid in self.grids():
            try:
                if table := _table_in(grid, layouts):
                    tables.append(table)
            except Refusal as refusal:
                if grid.worksheet:
                    raise
                unreadable.append(refusal)  # perhaps only because the separator is another
        if not tables and unreadable:
            raise unreadable[0]
        if not tables:
            raise NoHeader(
                f"No header was found in the first {HEADER_WITHIN} rows. It needs {needs}."
            )
        if len(tables) > 1:
            names = ", ".join(str(table.grid.worksheet or "its text") for table in tables[:10])
            raise Refusal(f"Several worksheets hold such a table ({names}). Import one at a time.")
        _check_headings_differ(tables[0])
        return tables[0]


def check_record_count(count: int) -> None:
    """Refuses a sheet once it has given more rows of ratings or events than may be held."""
    if count > MAX_RECORDS:
        raise Refusal(
            f"A sheet may hold {MAX_RECORDS:,} ratings or events at most. Import it in parts.", 413
        )


def _check_within_limits(row: Row) -> None:
    if row.number > MAX_ROWS:
        raise _too_many_rows()
    if max(row.cells, default=0) >= MAX_COLUMNS:
        raise Refusal(f"A sheet may have {MAX_COLUMNS:,} columns at most.", 413)


def _too_many_rows() -> Refusal:
    return Refusal(f"A sheet may hold {MAX_ROWS:,} rows at most.", 413)


def _table_in(grid: Grid, layouts: Sequence[Layout]) -> Table | None:
    """Returns the table under the first row that suffices as a header, or None if none does."""
    preamble: list[Row] = []
    for row in islice(grid.rows, HEADER_WITHIN):
        _check_within_limits(row)
        header = {index: str(cell) for index, cell in row.cells.items()}
        for layout in layouts:
            if layout.suffices(set(columns := _columns(header, layout.aliases))):
                return Table(layout, header, columns, row.number, preamble, grid)
        preamble.append(row)
    return None


def _columns(header: Mapping[int, str], aliases: Aliases) -> dict[str, int]:
    """Returns the index of each field that the header names by one of its aliases."""
    first_index = {spelling_of(name): index for index, name in reversed(list(header.items()))}
    columns: dict[str, int] = {}
    for field_name, headings in aliases.items():
        found = (first_index[s] for s in map(plain_spelling, headings) if s in first_index)
        if (index := next((i for i in found if i not in columns.values()), None)) is not None:
            columns[field_name] = index
    return columns


def spelling_of(heading: str) -> str:
    """Returns a heading as it is compared.

    A range or "(s)" after it says nothing new. Any other unit must not be passed over.
    """
    return plain_spelling(HARMLESS_SUFFIX.sub("", heading))


def _check_headings_differ(table: Table) -> None:
    spellings = [plain_spelling(name) for name in table.header.values()]
    for index in table.columns.values():
        if spellings.count(plain_spelling(table.header[index])) > 1:
            table.faults.add(Entry("", table.header_row, index), "Two columns have this heading.")
    table.faults.refuse_if_any()
