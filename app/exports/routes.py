"""Routes that export scores as a spreadsheet or as FHIR."""

from typing import Literal
from uuid import UUID

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse

from app.accounts.access import AnyKey, Viewer
from app.assessments.current import find_assessment, show_assessment
from app.cases.listing import Filtering
from app.cases.scope import get_case
from app.exports.fhir import as_observation
from app.exports.spreadsheets import as_csv, as_xlsx, case_rows, phase_rows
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
    return Response(write(ROWS[rows](service, filtering.query(key))), 200, headers, media_type)


@router.get(
    "/cases/{case_id}/fhir", response_class=Response, responses={200: {"content": {FHIR: {}}}}
)
def export_observation(case_id: UUID, key: AnyKey, service: Backend) -> Response:
    """The current assessment as a FHIR R4 Observation."""
    with service.reading() as session:
        case = get_case(session, key, case_id)
        assessment = show_assessment(find_assessment(session, key, case.id))
    return JSONResponse(as_observation(case, assessment), media_type=FHIR)
