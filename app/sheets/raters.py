"""Settles who gave the ratings of a sheet. Where that is in doubt, it asks."""

from app.core.errors import Refusal
from app.procedures.schemas import plain_spelling
from app.sheets.cells import Entry, Row
from app.sheets.grid import Table, spelling_of
from app.sheets.redcap import is_bookkeeping


def _headings(*roles: str) -> tuple[str, ...]:
    return tuple(role + suffix for role in roles for suffix in ("", " id", " name", " initials"))


RATER_HEADINGS = (
    *_headings("rater", "reviewer", "assessor", "evaluator"),
    *_headings("observer", "grader", "scorer", "examiner", "judge", "annotator", "coder"),
    *(f"{done} by" for done in ("rated", "reviewed", "assessed", "evaluated", "graded", "scored")),
)
# These people rate, but a sheet may also list them as having been at the operation. So their
# column is the rater's only if no other is, and no rater is named with the import.
TEACHER_HEADINGS = _headings(
    "faculty", "faculty member", "attending", "consultant", "supervisor", "trainer", "proctor"
)
NAMELESS_HEADINGS = ("note", "notes", "comment", "comments", "remarks", "date", "timestamp")
HOW_TO_NAME = "Head the raters' column `rater`, or name the one rater with --rater (?rater=)."
MAY_NAME_RATERS = f"No rater is named, and this column is not used. It may name them. {HOW_TO_NAME}"


def check_one_rater_column(table: Table) -> None:
    """Refuses a sheet in which two columns of teachers could equally be the rater's."""
    teachers = set(map(plain_spelling, TEACHER_HEADINGS))
    if "rater" not in table.columns:
        return
    taken = table.header[table.columns["rater"]]
    rivals = [name for name in table.unused.values() if spelling_of(name) in teachers]
    if spelling_of(taken) in teachers and rivals:
        raise Refusal(f"Either {taken!r} or {rivals[0]!r} could be the rater. {HOW_TO_NAME}")


def check_title_names_no_rater(table: Table) -> None:
    """Faults a line above the header such as "Rater: Dr Lee", which no import reads."""
    headings = tuple(map(plain_spelling, RATER_HEADINGS + TEACHER_HEADINGS))
    for row in table.preamble:
        for cell in map(str, row.cells.values()):
            if plain_spelling(cell).startswith(headings):
                message = f"{cell[:60]!r} may name the rater, and is not read. {HOW_TO_NAME}"
                table.faults.add(Entry(cell, row.number), message)


def columns_that_may_name(table: Table, row: Row) -> set[int]:
    """Returns the columns that are not used, and might name the rater of this row."""
    unused = (table.header.keys() | row.cells.keys()) - set(table.columns.values())
    headings = {index: table.header.get(index, "") for index in unused}
    return {
        index
        for index, heading in headings.items()
        if spelling_of(heading) not in NAMELESS_HEADINGS and not is_bookkeeping(heading)
    }
