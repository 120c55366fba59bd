"""Reads the tab-delimited text, or CSV, that ELAN exports.

By default it has no header, and a row is: the tier, its participant, the begin time, end time and
duration in each chosen format, and the annotation. With a separate column for each tier, it has a
header. An export of several files names the file in each row, or in a row above its annotations.
"""

import math
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice, takewhile
from typing import NamedTuple

from app.procedures.schemas import plain_spelling
from app.sheets.cells import Entry, Grid, Row
from app.sheets.faults import Faults
from app.sheets.grid import HEADER_WITHIN, Layout, Table, check_record_count
from app.sheets.spans import SheetSpan, SheetSpans
from app.sheets.values import TimeUnit

_FORMATS = ("ss.msec", "hh:mm:ss.ms", "msec")
COLUMN_PER_TIER = Layout(
    "elan",
    {
        "start": [f"Begin Time - {name}" for name in _FORMATS],
        "end": [f"End Time - {name}" for name in _FORMATS],
    },
    lambda found: found == {"start", "end"},
)
_NOT_A_TIER = re.compile(r"(Begin Time|End Time|Duration) - .*|File( ?(Name|Path))?", re.IGNORECASE)
# In the order in which ELAN writes them: a clock, seconds, milliseconds and an SMPTE time code.
_TIME = re.compile(
    r"(?P<clock>\d\d:\d\d:\d\d\.\d{3})|(?P<seconds>\d+\.\d+)|(?P<ms>\d+)|(?P<smpte>\d\d(:\d\d){3})"
)


class _Annotation(NamedTuple):
    tier: str
    span: SheetSpan


class _Columns(NamedTuple):
    """Where a file with no header has its begin time, end time and annotation."""

    start: int
    end: int
    value: int


def from_columns(table: Table, known_events: Collection[str]) -> SheetSpans:
    """Returns the spans of a table that has a column for each tier."""
    tiers = {i: name for i, name in table.unused.items() if not _NOT_A_TIER.fullmatch(name)}
    annotations = []
    for file, row in _with_their_files(table.rows()):
        start, end = table.entry(row, "start"), table.entry(row, "end")
        for column in sorted(tiers.keys() & row.cells.keys()):
            event = Entry(row.cells[column], row.number, column)
            annotations.append(_Annotation(tiers[column], SheetSpan(file, event, start, end)))
        check_record_count(len(annotations))
    found = _of_event_tiers(annotations, known_events, table.faults)
    found.start_unit, found.end_unit = (_unit(table, field) for field in ("start", "end"))
    return found


def _unit(table: Table, field: str) -> TimeUnit:
    return "ms" if table.header[table.columns[field]].lower().endswith(" msec") else "s"


def from_rows(grids: Iterable[Grid], known_events: Collection[str]) -> SheetSpans | None:
    """Returns the spans of an export with no header, or None if the file is no such export."""
    for grid in grids:
        top = list(islice(grid.rows, HEADER_WITHIN))
        first = next((row for row in top if len(row.cells) > 1), None)
        if first and (columns := _columns_of(first)):
            return _read_rows(chain(top, grid.rows), columns, known_events)
    return None


def _columns_of(row: Row) -> _Columns | None:
    """Returns the columns that a row shows, or None if its times are not clearly ELAN's."""
    kinds = {i: m.lastgroup for i, cell in row.cells.items() if (m := _TIME.fullmatch(str(cell)))}
    # A tier or a participant may be a whole number, so milliseconds alone show nothing.
    start = min((i for i, kind in kinds.items() if kind in ("clock", "seconds")), default=None)
    if start is None:
        return None
    run = [kinds[i] for i in takewhile(kinds.__contains__, range(start, start + 12))]
    if kinds[start] not in run[1:]:
        return None
    formats = run.index(kinds[start], 1)
    times = run[::formats].count(kinds[start])  # 3 with a duration
    if kinds[start] == "seconds":
        # Any table might hold two decimals. With their difference beside them, it is ELAN's.
        if times != 3:
            return None
        begin, end, duration = (float(str(row.cells[start + n * formats])) for n in range(3))
        if not math.isclose(end - begin, duration, abs_tol=0.002):
            return None
    return _Columns(start, start + formats, start + times * formats)


def _read_rows(rows: Iterable[Row], columns: _Columns, known_events: Collection[str]) -> SheetSpans:
    annotations = []
    for file, row in _with_their_files(rows):
        start, end, event = (Entry(row.cells.get(i, ""), row.number, i) for i in columns)
        tier = str(row.cells.get(0, "")) if columns.start else ""
        if event.value == "" and plain_spelling(tier) in known_events:
            event = Entry(tier, row.number, 0)  # a tier for each event, with nothing typed in it
        annotations.append(_Annotation(tier, SheetSpan(file, event, start, end)))
        check_record_count(len(annotations))
    return _of_event_tiers(annotations, known_events, Faults())


def _with_their_files(rows: Iterable[Row]) -> Iterator[tuple[Entry | None, Row]]:
    """Yields each row of annotations, with the name of its ELAN file if the export gives that."""
    file = None
    for row in rows:
        texts = {column: str(cell) for column, cell in row.cells.items()}
        named = [column for column, text in texts.items() if text.lower().endswith(".eaf")]
        if named:
            file = Entry(texts[named[0]].removeprefix("#"), row.number)
        describes_file = len(texts) == 1 and (named or texts.get(0, "").startswith("#"))
        if texts and not describes_file:
            yield file, row


def _of_event_tiers(
    annotations: list[_Annotation], known_events: Collection[str], faults: Faults
) -> SheetSpans:
    """Keeps the tiers that name a known event. The others, such as comments, are not used."""
    tiers = dict.fromkeys(tier for tier, _ in annotations)
    used = {tier for tier, span in annotations if plain_spelling(span.event.text) in known_events}
    used = used or set(tiers)  # so that each unknown name is reported
    return SheetSpans(
        "elan",
        faults,
        ignored_columns=[tier for tier in tiers if tier not in used],
        own_case_names=True,
        spans=[span for tier, span in annotations if tier in used],
    )
