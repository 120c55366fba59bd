"""Routes that export scores as a spreadsheet or as FHIR."""

from collections.abc import Iterator
from typing import Literal
from uuid import UUID

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse

from app.accounts.access import AnyKey, Viewer
from app.assessments.current import find_assessment, show_assessment
from app.cases.listing import Filtering
from app.cases.scope import get_case
from app.exports.fhir import as_observation
from app.exports.spreadsheets import Row, as_csv, as_xlsx, case_rows, phase_rows
from app.http.dependencies import Backend

router = APIRouter(prefix="/v1", tags=["exports"])

FHIR = "application/fhir+json"
FORMATS = {
    "csv": (as_csv, "text/csv"),
    "xlsx": (as_xlsx, "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
}
ROWS = {"cases": case_rows, "phases": phase_rows}
_EITHER = {"content": {media_type: {} for _, media_type in FORMATS.values()}}  # type: ignore[var-annotated]


@router.get("/exports/cases", response_class=Response, responses={200: _EITHER})
def export_cases(
    request: Request,
    key: Viewer,
    service: Backend,
    filtering: Filtering,
    format: Literal["csv", "xlsx"] = "csv",
    rows: Literal["cases", "phases"] = "cases",
) -> Response:
    """One row for each case, with its current score, warnings and measures.

    With `rows=phases`, one row for each phase of each case, with that phase's measures.
    """
    write, media_type = FORMATS[format]
    headers = {"Content-Disposition": f'attachment; filename="surgiscore-{rows}.{format}"'}
    request.state.exported_ids = exported_ids = set[UUID]()
    table = _noting_cases(ROWS[rows](service, filtering.query(key)), exported_ids)
    return Response(write(table), 200, headers, media_type)


def _noting_cases(table: Iterator[Row], case_ids: set[UUID]) -> Iterator[Row]:
    """Passes on a header and its rows, and adds the id with which each row starts to `case_ids`."""
    yield next(table)
    for row in table:
        case_ids.add(UUID(str(row[0])))
        yield row


@router.get(
    "/cases/{case_id}/fhir", response_class=Response, responses={200: {"content": {FHIR: {}}}}
)
def export_observation(case_id: UUID, key: AnyKey, service: Backend) -> Response:
    """The current assessment as a FHIR R4 Observation."""
    with service.reading() as session:
        case = get_case(session, key, case_id)
        assessment = show_assessment(find_assessment(session, key, case.id))
    return JSONResponse(as_observation(case, assessment), media_type=FHIR)
