import shutil
import tempfile
from pathlib import Path
from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from sqlalchemy.orm import selectinload

from app.access import Admin, AnyKey, Backend, Dispatcher, Uploader, get_case, visible_cases
from app.cases import create_case
from app.intake import receive_files
from app.paging import Paging, matching
from app.procedures import find_procedure
from app.removals import schedule_removal
from app.schemas.cases import AcceptedCase, CaseDetails, CaseOut, NewCase
from app.schemas.common import Name, Page
from app.service import Service
from app.storage import case_folder
from app.tables import Case

router = APIRouter(prefix="/v1/cases", tags=["cases"])

_BINARY = {"type": "string", "format": "binary"}
_VIDEO_BODY = {
    "required": True,
    "content": {
        "application/octet-stream": {"schema": _BINARY},
        "multipart/form-data": {
            "schema": {
                "type": "object",
                "properties": {"video": {"type": "array", "items": _BINARY}},
            }
        },
    },
}


@router.post("", status_code=202, openapi_extra={"requestBody": _VIDEO_BODY})
async def upload_case(
    request: Request,
    response: Response,
    key: Uploader,
    details: Annotated[NewCase, Query()],
    service: Backend,
    dispatcher: Dispatcher,
) -> AcceptedCase:
    """Store an operation and queue its analysis. A multipart body may hold its files in order."""
    details.procedure = await run_in_threadpool(_procedure_name, service, details.procedure)
    folder = Path(tempfile.mkdtemp(dir=service.staging))
    try:
        files = await receive_files(request, service, folder)
        case = await run_in_threadpool(create_case, service, key, details, files)
    finally:
        await run_in_threadpool(shutil.rmtree, folder)
    dispatcher.nudge()
    response.headers["Location"] = f"/v1/cases/{case.id}"
    return AcceptedCase.model_validate(case)


def _procedure_name(service: Service, name: str) -> str:
    with service.transaction() as session:
        return find_procedure(session, name).name


@router.get("")
def list_cases(
    key: AnyKey,
    service: Backend,
    paging: Paging,
    procedure: Name | None = None,
    surgeon: Name | None = None,
) -> Page[CaseOut]:
    """Cases, newest first."""
    query = matching(visible_cases(key), procedure=procedure, surgeon=surgeon)
    with service.transaction() as session:
        return paging.of(session, query.options(selectinload(Case.files)), CaseOut.model_validate)


@router.get("/{case_id}")
def read_case(case_id: UUID, key: AnyKey, service: Backend) -> CaseOut:
    """One case, with the size and checksum of each stored file."""
    with service.transaction() as session:
        return CaseOut.model_validate(get_case(session, key, case_id))


@router.patch("/{case_id}")
def correct_case(case_id: UUID, changes: CaseDetails, key: Uploader, service: Backend) -> CaseOut:
    """Change the details that are given."""
    with service.transaction() as session:
        case = get_case(session, key, case_id, lock=True)
        for name, value in changes.model_dump(exclude_unset=True).items():
            setattr(case, name, value)
        return CaseOut.model_validate(case)


@router.delete("/{case_id}", status_code=204)
def delete_case(case_id: UUID, key: Admin, service: Backend) -> None:
    """Delete a case with its video, features, labels, jobs and assessments."""
    with service.transaction() as session:
        session.delete(get_case(session, key, case_id, lock=True))
        # Once more later, in case a worker writes features before it learns of this.
        schedule_removal(session, case_folder(case_id), service.settings.lease_seconds)
    service.storage.delete_folder(case_folder(case_id))
