"""Mends the rows of a REDCap export, in which one record is spread over several.

A record has a base row for each of its events, with the forms that do not repeat. Each instance of
a repeating form has a further row, which holds only that form's fields. So the row of a rating may
not name its case, or its rater.
"""

from collections import defaultdict
from collections.abc import Iterable

from app.sheets.cells import Cell, Row
from app.sheets.grid import Table, check_record_count, spelling_of

# The first spelling is that of an export of raw data, and the second that of one with labels.
REPEAT_INSTRUMENT = ("redcaprepeatinstrument", "repeatinstrument")
REPEAT_INSTANCE = ("redcaprepeatinstance", "repeatinstance")
EVENT_NAME = ("redcapeventname", "eventname")
RECORD_ID = 0  # the first column, whatever the project calls it


def is_bookkeeping(heading: str) -> bool:
    """Returns whether a heading is of a column that REDCap adds, and no person fills with names."""
    spelling = spelling_of(heading)
    return spelling in (
        *REPEAT_INSTRUMENT,
        *REPEAT_INSTANCE,
        "recordid",
        "complete",
    ) or heading.endswith(("_complete", "_timestamp"))


def whole_rows(table: Table) -> Iterable[Row]:
    """Returns a table's rows, each with the case and rater that its record gives it.

    The rows of a table that is no REDCap export are returned as they are.
    """
    instrument, event = _column(table, REPEAT_INSTRUMENT), _column(table, EVENT_NAME)
    if instrument is None and event is None:
        return table.rows()
    rows, wanted = [], {RECORD_ID, instrument, event, *table.columns.values()}
    for row in table.rows():
        rows.append(Row(row.number, {i: cell for i, cell in row.cells.items() if i in wanted}))
        check_record_count(len(rows))

    def visit(row: Row) -> tuple[Cell, Cell]:
        return row.cells.get(RECORD_ID), None if event is None else row.cells.get(event)

    case, rater = table.columns.get("case"), table.columns.get("rater")
    base_rows = {visit(row): row for row in rows if instrument not in row.cells}
    cases_of_record = defaultdict(set)
    for (record, _), row in base_rows.items():
        if record is not None and case in row.cells:
            cases_of_record[record].add(row.cells[case])
    for row in rows:
        if RECORD_ID not in row.cells:
            continue
        base = base_rows.get(visit(row), row)
        for column in (case, rater):
            if column in base.cells:
                row.cells.setdefault(column, base.cells[column])
        # The case may be on the form of another event, such as the enrolment.
        if case is not None and len(cases := cases_of_record[row.cells[RECORD_ID]]) == 1:
            row.cells.setdefault(case, *cases)
    return rows


def _column(table: Table, spellings: tuple[str, ...]) -> int | None:
    return next((i for i, name in table.unused.items() if spelling_of(name) in spellings), None)
