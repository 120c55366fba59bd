"""Routes that upload, list and delete cases."""

from contextlib import ExitStack
from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from sqlalchemy.orm import selectinload

from app.accounts.access import Admin, AnyKey, Uploader
from app.cases.creation import checked_details, create_case
from app.cases.listing import Filtering, summarise
from app.cases.schemas import (
    AcceptedCase,
    CaseFromUploads,
    CaseSummary,
    NewCase,
)
from app.cases.scope import get_case
from app.cases.tables import Case
from app.core.errors import Conflict, NotFound
from app.core.removals import remove_abandoned_staging, schedule_removal
from app.core.schemas import Page
from app.core.staging import staging_folder
from app.core.storage import case_folder
from app.core.sweeper import Sweeper
from app.http.dependencies import Backend, Dispatcher, IdempotencyKey
from app.http.paging import Paging
from app.uploads.intake import receive_files
from app.uploads.limits import check_file_count, check_size
from app.uploads.resumable import get_upload, make_case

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
    idempotency_key: IdempotencyKey = None,
) -> AcceptedCase:
    """Store an operation and queue its analysis. A multipart body may hold its files in order.

    The same video for the same procedure gives the existing case, and makes no second one. If
    retention has removed that case's video, it is restored.
    """
    details = await run_in_threadpool(checked_details, service, key, details)
    staged = ExitStack()
    folder = staged.enter_context(staging_folder(service.staging))
    try:
        files = await receive_files(request, service, folder)
        case = await run_in_threadpool(create_case, service, key, details, files, idempotency_key)
    finally:
        await run_in_threadpool(staged.close)
    return _accepted(case, request, response, dispatcher)


@router.post("/from-uploads", status_code=202)
def join_uploads(
    request: Request,
    response: Response,
    key: Uploader,
    wanted: CaseFromUploads,
    service: Backend,
    dispatcher: Dispatcher,
    idempotency_key: IdempotencyKey = None,
) -> AcceptedCase:
    """Make one case of resumable uploads, and queue its analysis."""
    check_file_count(service, len(wanted.uploads))
    details = checked_details(service, key, NewCase(**wanted.model_dump(exclude={"uploads"})))
    uploads = [get_upload(service, key, upload_id) for upload_id in wanted.uploads]
    if unfinished := [upload.id for upload in uploads if not upload.sha256]:
        raise Conflict(f"The upload {unfinished[0]} is not complete.")
    check_size(service, sum(upload.length for upload in uploads), 0)
    case = make_case(service, key, details, uploads, idempotency_key)
    return _accepted(case, request, response, dispatcher)


def _accepted(
    case: AcceptedCase, request: Request, response: Response, dispatcher: Sweeper
) -> AcceptedCase:
    dispatcher.nudge()
    request.state.audited_ids = {case.id}
    response.headers["Location"] = f"/v1/cases/{case.id}"
    return case


@router.get("")
def list_cases(
    key: AnyKey, service: Backend, paging: Paging, filtering: Filtering
) -> Page[CaseSummary]:
    """Cases with their jobs and scores, newest first."""
    query = filtering.query(key).options(selectinload(Case.files))
    with service.reading() as session:
        cases, next_cursor = paging.rows(session, query)
        return Page(items=summarise(session, key, cases), next_cursor=next_cursor)


@router.get("/{case_id}")
def read_case(case_id: UUID, key: AnyKey, service: Backend) -> CaseSummary:
    """One case, with the size and checksum of each stored file."""
    with service.reading() as session:
        if summaries := summarise(session, key, [get_case(session, key, case_id)]):
            return summaries[0]
    raise NotFound("There is no such case.")


@router.delete("/{case_id}", status_code=204)
def delete_case(case_id: UUID, key: Admin, service: Backend) -> None:
    """Delete a case with its video, features, labels, jobs and assessments."""
    with service.transaction() as session:
        session.delete(get_case(session, key, case_id, lock=True))
        # Once more later, in case a worker writes features before it learns of this.
        schedule_removal(session, case_folder(case_id), service.settings.lease_seconds)
    service.storage.delete_folder(case_folder(case_id))
    remove_abandoned_staging(service)
