"""Cases and their scores as CSV or xlsx, in which text stays text."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from app.assessments.current import CURRENT_FIRST
from app.assessments.definitions import ADDITIVE
from app.assessments.labelled import with_phases
from app.assessments.schemas import Phase
from app.assessments.tables import Assessment
from app.cases.listing import current_results
from app.cases.tables import Case
from app.core.service import Service

BATCH = 500
MEASURES: tuple[str, ...] = ("duration", "time_out_of_body", "field_clearness", "tool_motion")
MEASURES += ("stitch_time", "body_movements", "body_movement_rate")
MEASURES += ("head_movement", "head_movement_rate")
MEASURES += tuple(
    f"{metric}_{hand}"
    for metric in ("travel", "speed", "smoothness", "sparc", "consistency")
    for hand in ("dominant", "non_dominant")
)
MEASURES += ADDITIVE  # new columns go last, as a program may read the others by their position
Row = list[object]
_OF_CASE = ("case_id", "reference", "procedure", "surgeon", "performed_on", "uploaded_at")
CASES_HEADER: Row = [
    *_OF_CASE,
    *("grs", "grs_low", "grs_high", "unscored_reason", "warnings", "model_id"),
    *MEASURES,
    "tool_motion_unit",
    "difficulty",
]
PHASES_HEADER: Row = [
    *_OF_CASE,
    "phase",
    "phase_by",
    "start",
    "end",
    "unsure_seconds",
    *ADDITIVE,
    "difficulty",
]
# What a spreadsheet takes for the start of a formula, with the full-width forms of = + - and @.
FORMULA_STARTS = tuple("=+-@\t\r\uff1d\uff0b\uff0d\uff20")


def case_rows(service: Service, query: Select[Any]) -> Iterator[Row]:
    """Yields a header, and then a row for each case that the query finds."""
    yield CASES_HEADER
    yield from _in_batches(service, query, _case_rows)


def phase_rows(service: Service, query: Select[Any]) -> Iterator[Row]:
    """Yields a header, and then a row for each phase of each case that the query finds."""
    yield PHASES_HEADER
    yield from _in_batches(service, query, _phase_rows)


def _in_batches(
    service: Service,
    query: Select[Any],
    rows_of: Callable[[Session, Sequence[Case]], Iterable[Row]],
) -> Iterator[Row]:
    page = query
    while True:
        with service.reading() as session:
            cases = session.scalars(page.order_by(Case.id).limit(BATCH)).all()
            rows = list(rows_of(session, cases))
        if not cases:
            return
        yield from rows
        page = query.where(Case.id > cases[-1].id)


def _case_rows(session: Session, cases: Sequence[Case]) -> Iterator[Row]:
    results = current_results(session, cases)
    return (_case_row(case, results.get(case.id, {})) for case in cases)


def _phase_rows(session: Session, cases: Sequence[Case]) -> Iterator[Row]:
    for case in cases:
        # One at a time, so that only one case's sequences are in memory.
        current = select(Assessment).join(Case).where(Case.id == case.id).order_by(*CURRENT_FIRST)
        if row := session.scalar(current.limit(1)):
            shown = with_phases(session, row)
            yield from (_phase_row(case, phase, shown.phases_by) for phase in shown.phases)


def _about(case: Case) -> Row:
    uploaded_at = case.created_at.isoformat(timespec="seconds")
    return [
        *(str(case.id), case.reference, case.procedure, case.surgeon),
        *(case.performed_on, uploaded_at),
    ]


def _phase_row(case: Case, phase: Phase, source: str | None) -> Row:
    measures = phase.measures
    times = phase.stretches[0].start, phase.stretches[-1].end, phase.unsure_seconds
    return [
        *(*_about(case), phase.event, source),
        *(round(time, 3) for time in times),
        *(round(measures[name].value, 4) if name in measures else None for name in ADDITIVE),
        case.difficulty,
    ]


def _case_row(case: Case, result: dict[str, Any]) -> Row:
    grs, measures = result.get("grs") or {}, result.get("measures", {})
    return [
        *_about(case),
        *(round(grs[part], 2) if grs else None for part in ("value", "low", "high")),
        result.get("unscored_reason", "The case has no assessment."),
        " ".join(result.get("warnings", [])),
        (result.get("model") or {}).get("id"),
        *(round(measures[name]["value"], 4) if name in measures else None for name in MEASURES),
        measures.get("tool_motion", {}).get("unit"),
        case.difficulty,
    ]


def as_csv(rows: Iterable[Row]) -> bytes:
    """Returns the rows as CSV.

    Text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    file = io.StringIO()
    # Quoted, or a spreadsheet that splits at semicolons would start a new cell inside a name.
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    for row in rows:
        writer.writerow(_escape_formulas(cell) if isinstance(cell, str) else cell for cell in row)
    return file.getvalue().encode("utf-8-sig")


def _escape_formulas(text: str) -> str:
    return ";".join(
        f"'{part}" if part.lstrip(' "').startswith(FORMULA_STARTS) else part
        for part in text.split(";")
    )


def as_xlsx(rows: Iterable[Row]) -> bytes:
    """Returns the rows as a workbook, with text typed as text so that none runs as a formula."""
    book, file = Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet("Cases")

    def as_text(value: str) -> object:
        # XML cannot hold these two characters.
        cell = WriteOnlyCell(sheet, "".join(c for c in value if c not in "\ufffe\uffff"))
        cell.data_type = "s"
        return cell

    for row in rows:
        sheet.append([as_text(cell) if isinstance(cell, str) else cell for cell in row])
    book.save(file)
    return file.getvalue()
