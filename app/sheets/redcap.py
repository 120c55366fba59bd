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
RECORD_ID = ("recordid",)
BOOKKEEPING = (*RECORD_ID, *REPEAT_INSTRUMENT, *REPEAT_INSTANCE, "complete")


def is_bookkeeping(heading: str) -> bool:
    """Returns whether a heading is of a column that REDCap adds, and no person fills with names."""
    is_of_a_form = heading.endswith(("_complete", "_timestamp"))
    return is_of_a_form or spelling_of(heading) in BOOKKEEPING


def whole_rows(table: Table) -> Iterable[Row]:
    """Returns a table's rows, each with the case and rater that its record gives it.

    The rows of a table that is no REDCap export are returned as they are.
    """
    instrument, event = _column(table, REPEAT_INSTRUMENT), _column(table, EVENT_NAME)
    # Any sheet might have a column "Event name", so that alone shows nothing.
    has_events = event is not None and _column(table, (EVENT_NAME[0], *RECORD_ID)) is not None
    if instrument is None and not has_events:
        return table.rows()
    record_id = _column(table, RECORD_ID) or 0  # under any other name, it is the first column
    rows, wanted = [], {record_id, instrument, event, *table.columns.values()}
    for row in table.rows():
        rows.append(Row(row.number, {i: cell for i, cell in row.cells.items() if i in wanted}))
        check_record_count(len(rows))

    def visit(row: Row) -> tuple[Cell, Cell]:
        return row.cells.get(record_id), None if event is None else row.cells.get(event)

    case, rater = table.columns.get("case"), table.columns.get("rater")
    base_rows = {visit(row): row for row in rows if instrument not in row.cells}
    cases_of_record = defaultdict(set)
    for (record, _), row in base_rows.items():
        if record is not None and case in row.cells:
            cases_of_record[record].add(row.cells[case])
    for row in rows:
        if record_id not in row.cells:
            continue
        if instrument in row.cells and (base := base_rows.get(visit(row))):
            lent = {i: cell for i, cell in base.cells.items() if i in (case, rater)}
            row.cells.update(lent | row.cells)
        # The case may be on the form of another event, such as the enrolment.
        if case is not None and len(cases := cases_of_record[row.cells[record_id]]) == 1:
            row.cells.setdefault(case, *cases)
    return rows


def _column(table: Table, spellings: tuple[str, ...]) -> int | None:
    return next((i for i, name in table.header.items() if spelling_of(name) in spellings), None)
