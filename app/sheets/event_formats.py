"""Tells which format a file of event labels has, and reads a plain sheet of spans itself."""

from collections.abc import Collection

from app.core.errors import Refusal
from app.procedures.schemas import plain_spelling
from app.sheets import boris, data_sets, elan
from app.sheets.grid import Layout, NoHeader, SheetFile, Table, spelling_of
from app.sheets.importing import CASE_HEADINGS
from app.sheets.redcap import whole_rows
from app.sheets.spans import SheetSpans
from app.sheets.text_files import lines_of
from app.sheets.values import TimeUnit, is_blank

NEEDS = "the columns `event`, `start` and `end`, in seconds or h:mm:ss"
UNITS: dict[str, TimeUnit] = {
    "": "s",
    "seconds": "s",
    "sec": "s",
    "s": "s",
    "ms": "ms",
    "msec": "ms",
    "mm:ss": "mm:ss",
}


def _with_units(*names: str) -> dict[str, TimeUnit]:
    """Returns the plain spelling of each name followed by each unit, and the unit that it means."""
    return {plain_spelling(name + suffix): unit for suffix, unit in UNITS.items() for name in names}


START_HEADINGS = _with_units("start", "start time", "begin", "from", "begin time")
END_HEADINGS = _with_units("end", "end time", "stop", "to", "stop time")
HEADINGS = {
    "case": CASE_HEADINGS,
    "event": ("event", "phase", "gesture", "step", "label", "behavior", "behaviour", "annotation"),
    "start": tuple(START_HEADINGS),
    "end": tuple(END_HEADINGS),
}
SPANS = Layout("sheet", HEADINGS, lambda found: found >= {"event", "start", "end"})
FRAMES = Layout(
    "cholec80", HEADINGS | {"frame": ("frame",)}, lambda found: found == {"event", "frame"}
)
# The tools come first, as a heading of theirs may mean something else in a plain sheet.
LAYOUTS = (boris.AGGREGATED, elan.COLUMN_PER_TIER, SPANS, boris.TABULAR, FRAMES)


def read_spans(
    data: bytes, fps: float | None, known_events: Collection[str], case_is_named: bool
) -> SheetSpans:
    """Reads a file of any known format. `known_events` holds the events' plain spellings."""
    file = SheetFile(data)
    first_line = file.first_line()
    if file.codec and first_line.startswith("{"):
        return data_sets.from_multibypass(data.decode(file.codec), known_events)
    if file.codec and data_sets.TRANSCRIPTION_LINE.match(first_line):
        lines = lines_of(data, file.codec)
        return data_sets.from_transcription(lines, fps or data_sets.JIGSAWS_FPS)
    if first_line.startswith("<?xml"):
        raise Refusal("This is XML. From ELAN, choose File > Export As > Tab-delimited Text.")
    try:
        table = file.table(LAYOUTS, NEEDS)
    except NoHeader:
        if found := elan.from_rows(file.grids(), known_events):
            return found
        raise
    if table.layout is FRAMES:
        return data_sets.from_frames(table, fps or data_sets.CHOLEC80_FPS)
    if table.layout is elan.COLUMN_PER_TIER:
        return elan.from_columns(table, known_events)
    if table.layout is SPANS:
        return _from_sheet(table, case_is_named)
    return boris.from_boris(table)


def _from_sheet(table: Table, case_is_named: bool) -> SheetSpans:
    headings = {field: spelling_of(table.header[index]) for field, index in table.columns.items()}
    if case_is_named and headings.get("case") == "id":
        del table.columns["case"]  # it may well number the events
    found = SheetSpans(
        "sheet",
        table.faults,
        list(table.unused.values()),
        start_unit=START_HEADINGS[headings["start"]],
        end_unit=END_HEADINGS[headings["end"]],
        usual_decimal="." if table.grid.separator == "," else None,
    )
    for row in whole_rows(table):
        event, start, end = (table.entry(row, field) for field in ("event", "start", "end"))
        if not all(is_blank(entry.value) for entry in (event, start, end)):
            case = table.entry(row, "case") if "case" in table.columns else None
            found.add(case, event, start, end)
    return found
