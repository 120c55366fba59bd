"""Reads the events that BORIS exports.

An export of aggregated events has a row for each span. A tabular export has a row for each start
and each stop. Before version 8, that one named its observation above the header.
"""

from collections import defaultdict, deque

from app.core.errors import Refusal
from app.procedures.schemas import plain_spelling
from app.sheets.cells import Entry, Row
from app.sheets.grid import Layout, Table, check_record_count, spelling_of
from app.sheets.spans import SheetSpans
from app.sheets.values import is_blank, number

# A project's own variables are columns too, under any heading, so only BORIS's own are taken.
_HEADINGS = {
    "case": ("observation id",),
    "offset": ("time offset",),
    "subject": ("subject",),
    "event": ("behavior",),
    "type": ("behavior type", "status"),
}
AGGREGATED = Layout(
    "boris",
    _HEADINGS | {"start": ("start",), "end": ("stop",)},
    lambda found: found >= {"case", "event", "start", "end"},
)
TABULAR = Layout(
    "boris",
    _HEADINGS | {"time": ("time",)},
    lambda found: found >= {"event", "type", "time"},
)


def from_boris(table: Table) -> SheetSpans:
    """Returns the spans of a table that has the layout `AGGREGATED` or `TABULAR`."""
    found = SheetSpans("boris", table.faults, list(table.unused.values()), own_case_names=True)
    observation = _above_header(table, "observation id")
    _check_offset(table, _above_header(table, "time offset"))
    starts: defaultdict[tuple[object, ...], deque[Entry]] = defaultdict(deque)
    for count, row in enumerate(table.rows(), 1):
        check_record_count(count // 2)  # two rows may make one span
        case = table.entry(row, "case") if "case" in table.columns else observation
        event, kind = table.entry(row, "event"), table.entry(row, "type")
        _check_offset(table, table.entry(row, "offset"))
        if kind.text.upper() == "POINT":
            table.faults.add(
                kind,
                f"{event.text!r} is a point event, and a label needs a duration. "
                "Select only state events for the export.",
            )
        elif table.layout is AGGREGATED:
            found.add(case, event, table.entry(row, "start"), table.entry(row, "end"))
        else:
            state = (case and case.value, table.entry(row, "subject").value, event.value)
            if start := _start_ended_by(table, row, starts[state]):
                found.add(case, event, start, table.entry(row, "time"))
    for (*_, behavior), unpaired in starts.items():
        for start in unpaired:
            table.faults.add(start, f"{behavior!r} starts here, and never stops.")
    return found


def _start_ended_by(table: Table, row: Row, open_starts: deque[Entry]) -> Entry | None:
    """Notes a START row. For a STOP row, returns the time of the earliest start still open."""
    kind = table.entry(row, "type")
    if kind.text.upper() == "START":
        open_starts.append(table.entry(row, "time"))
    elif kind.text.upper() != "STOP":
        table.faults.add(kind, f"{kind.text[:40]!r} is neither START nor STOP.")
    elif open_starts:
        return open_starts.popleft()
    else:
        table.faults.add(kind, f"{table.entry(row, 'event').text!r} stops, but has not started.")
    return None


def _above_header(table: Table, name: str) -> Entry | None:
    """Returns the value beside a name in the rows above the header."""
    for row in table.preamble:
        if spelling_of(str(row.cells.get(0, ""))) == plain_spelling(name) and 1 in row.cells:
            return Entry(row.cells[1], row.number)
    return None


def _check_offset(table: Table, offset: Entry | None) -> None:
    """Faults an offset, as only its observer knows whether it leads to the case's clock."""
    if offset is None or is_blank(offset.value):
        return
    with table.faults.at(offset):
        if seconds := number(offset.value):
            raise Refusal(
                f"The observation has a time offset of {seconds:g} s. Make sure that its times "
                "count from the video's first picture, and then clear the offset."
            )
