"""Routes of tus 1.0, with the creation, checksum, expiration and termination extensions."""

import base64
from email.utils import format_datetime
from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Depends, Header, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import ValidationError
from sqlalchemy import delete, select

from app.accounts.access import Uploader
from app.cases.creation import checked_details
from app.cases.schemas import NewCase
from app.cases.tables import Case
from app.core.errors import Conflict, Refusal, describe_invalid
from app.core.service import Service
from app.core.tables import new_id, now
from app.http.bodies import raw_body_of
from app.http.dependencies import Backend, Dispatcher, IdempotencyKey
from app.uploads.intake import drain
from app.uploads.limits import check_size
from app.uploads.resumable import (
    LIFETIME,
    Appender,
    discard_data,
    exclusive,
    get_upload,
    is_resumable,
    upload_path,
)
from app.uploads.schemas import UploadOut
from app.uploads.tables import Upload

PREFIX = "/v1/uploads"
VERSION = "1.0.0"
CONTENT_TYPE = "application/offset+octet-stream"
ALGORITHMS = ("sha1", "sha256", "md5")
# Clients send these unasked. A file's name can identify a patient, so none is kept.
DROPPED_METADATA = ("filename", "filetype", "name", "type", "relativePath")

router = APIRouter(prefix=PREFIX, tags=["resumable uploads"])

ByteCount = Annotated[int, Header(ge=0, lt=2**62)]


async def _speaks_tus(tus_resumable: Annotated[str | None, Header()] = None) -> None:
    if tus_resumable != VERSION:
        raise Refusal(f"Send `Tus-Resumable: {VERSION}`.", 412, {"Tus-Version": VERSION})


Tus = Annotated[None, Depends(_speaks_tus)]


@router.options("", status_code=204)
def describe_uploads(_: Uploader, service: Backend) -> Response:
    """The protocol's version, extensions and limit."""
    headers = {
        "Tus-Version": VERSION,
        "Tus-Extension": "creation,checksum,expiration,termination",
        "Tus-Checksum-Algorithm": ",".join(ALGORITHMS),
        "Tus-Max-Size": str(service.settings.max_case_bytes),
    }
    return Response(status_code=204, headers=headers)


@router.post("", status_code=201, response_class=Response)
def create_upload(
    key: Uploader,
    _: Tus,
    service: Backend,
    upload_length: ByteCount,
    upload_metadata: Annotated[str, Header(max_length=4096)] = "",
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Start an upload. The metadata takes the same details as `POST /v1/cases`.

    It becomes a case when complete, unless its metadata has the key `hold`: such uploads are
    joined by `POST /v1/cases/from-uploads`. With an `Idempotency-Key`, asking again finds it.
    """
    if not upload_length:
        raise Refusal("The file is empty.")
    metadata = _decode_metadata(upload_metadata)
    held = metadata.pop("hold", None) is not None
    try:
        details = checked_details(service, key, NewCase.model_validate(metadata))
    except ValidationError as error:
        raise Refusal(f"Upload-Metadata: {describe_invalid(error.errors())}") from None
    wanted = {
        "uploaded_by": key.name,
        "surgeon": details.surgeon,
        "idempotency_key": idempotency_key,
        "length": upload_length,
        "tus_metadata": _encode_metadata(metadata | ({"hold": ""} if held else {})),
    }
    with service.transaction() as session:
        earlier = select(Upload).filter_by(**wanted).where(Upload.expires_at > now())
        upload = session.scalar(earlier.limit(1)) if idempotency_key else None
        if not upload or not is_resumable(service, session, upload):
            check_size(service, upload_length, upload_length)
            if upload:
                session.delete(upload)
            stored = None if held else details.model_dump(mode="json")
            upload = Upload(
                id=new_id(), offset=0, details=stored, expires_at=now() + LIFETIME, **wanted
            )
            upload_path(service, upload.id).touch()
            session.add(upload)
    return _state(service, upload, 201, {"Location": f"{PREFIX}/{upload.id}"})


@router.head("/{upload_id}", response_class=Response)
def read_offset(upload_id: UUID, key: Uploader, _: Tus, service: Backend) -> Response:
    """The byte at which to resume, in `Upload-Offset`."""
    upload = get_upload(service, key, upload_id)
    headers = {"Upload-Length": str(upload.length), "Upload-Metadata": upload.tus_metadata}
    return _state(service, upload, 200, {name: value for name, value in headers.items() if value})


@router.get("/{upload_id}")
def read_upload(upload_id: UUID, key: Uploader, service: Backend) -> UploadOut:
    """How far an upload is and, once it has become a case, the case and its job."""
    return _show(service, get_upload(service, key, upload_id))


@router.patch("/{upload_id}", status_code=204, openapi_extra=raw_body_of(CONTENT_TYPE))
async def append_to_upload(
    upload_id: UUID,
    request: Request,
    key: Uploader,
    _: Tus,
    service: Backend,
    dispatcher: Dispatcher,
    upload_offset: ByteCount,
    upload_checksum: Annotated[str | None, Header()] = None,
) -> Response:
    """Add bytes. The last answer carries `Surgiscore-Case-Id` and `Surgiscore-Job-Id`."""
    if request.headers.get("content-type") != CONTENT_TYPE:
        raise Refusal(f"Send `Content-Type: {CONTENT_TYPE}`.", 415)
    checksum = _decode_checksum(upload_checksum) if upload_checksum else None

    def unfinished_upload() -> Upload:
        upload = get_upload(service, key, upload_id)
        if upload.offset != upload_offset or upload.offset == upload.length:
            raise Conflict(f"The upload is at byte {upload.offset} of {upload.length}.")
        check_size(service, 0, 0)
        return upload

    await run_in_threadpool(unfinished_upload)
    async with exclusive(service, upload_id) as file:
        upload = await run_in_threadpool(unfinished_upload)  # again, now that it cannot change
        appender = await run_in_threadpool(Appender, service, upload, file, checksum)
        try:
            await drain(request, appender.write, service.settings.upload_idle_seconds)
        except Exception:
            await run_in_threadpool(appender.keep_unfinished)
            raise
        await run_in_threadpool(appender.finish, key)
    if upload.case_id:
        request.state.audited_ids = {upload.case_id}
        dispatcher.nudge()
    return await run_in_threadpool(_state, service, upload, 204, {})


@router.delete("/{upload_id}", status_code=204)
def delete_upload(upload_id: UUID, key: Uploader, _: Tus, service: Backend) -> None:
    """Abandon an upload. A case that it has become is not affected."""
    upload = get_upload(service, key, upload_id)
    with service.transaction() as session:
        session.execute(delete(Upload).where(Upload.id == upload.id))
    discard_data(service, upload.id)


def _show(service: Service, upload: Upload) -> UploadOut:
    shown = UploadOut.model_validate(upload)
    if upload.case_id:
        with service.transaction() as session:
            shown.job_id = session.scalar(select(Case.job_id).where(Case.id == upload.case_id))
    return shown


def _state(service: Service, upload: Upload, status: int, headers: dict[str, str]) -> Response:
    """Returns an empty answer whose headers give the upload's offset, expiry and case."""
    headers |= {
        "Upload-Offset": str(upload.offset),
        "Upload-Expires": format_datetime(upload.expires_at, usegmt=True),
    }
    if upload.case_id:
        job_id = _show(service, upload).job_id
        headers |= {"Surgiscore-Case-Id": str(upload.case_id), "Surgiscore-Job-Id": str(job_id)}
    return Response(status_code=status, headers=headers)


def _decode_metadata(header: str) -> dict[str, str]:
    pairs = (pair.strip().partition(" ") for pair in header.split(",") if pair.strip())
    try:
        return {
            name: base64.b64decode(value, validate=True).decode()
            for name, _, value in pairs
            if name not in DROPPED_METADATA
        }
    except ValueError:
        raise Refusal("Upload-Metadata's values must be UTF-8 in Base64.", 400) from None


def _encode_metadata(metadata: dict[str, str]) -> str:
    pairs = (
        f"{name} {base64.b64encode(value.encode()).decode()}" for name, value in metadata.items()
    )
    return ",".join(pair.strip() for pair in pairs)


def _decode_checksum(header: str) -> tuple[str, bytes]:
    algorithm, _, digest = header.partition(" ")
    try:
        if algorithm in ALGORITHMS:
            return algorithm, base64.b64decode(digest, validate=True)
    except ValueError:
        pass
    raise Refusal(f"Upload-Checksum must be one of {', '.join(ALGORITHMS)}, then Base64.", 400)
