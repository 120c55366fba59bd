"""Resumable uploads. The database's offset is the truth, and never runs ahead of the disk."""

import asyncio
import fcntl
import hashlib
import os
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from http import HTTPStatus
from pathlib import Path
from typing import Any, BinaryIO
from uuid import UUID

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from app.accounts.tables import ApiKey
from app.cases.creation import create_case
from app.cases.schemas import STORED, AcceptedCase, NewCase
from app.cases.tables import Case, CaseFile
from app.core.errors import Conflict, NotFound, Refusal
from app.core.service import Service
from app.core.storage import video_key
from app.core.tables import now
from app.uploads.intake import StagedFile
from app.uploads.limits import check_size
from app.uploads.tables import Upload

LIFETIME = timedelta(hours=24)  # after the last bytes arrived
RECORD_EVERY = 256 << 20  # bytes, so that a crash during one long request loses little
CHECKSUM_MISMATCH = 460  # the status that tus defines

# How far this process has hashed each upload. A hash's state cannot be stored, only recomputed.
_hashes: dict[UUID, tuple[int, Any]] = {}


def upload_path(service: Service, upload_id: UUID) -> Path:
    return service.uploads / str(upload_id)


def get_upload(service: Service, key: ApiKey, upload_id: UUID) -> Upload:
    """Returns an unexpired upload that this key may reach, or raises `NotFound`.

    As with cases, keys of one name share their uploads, and a surgeon's key reaches only theirs.
    """
    own = select(Upload).filter_by(id=upload_id, uploaded_by=key.name)
    if key.surgeon:
        own = own.filter_by(surgeon=key.surgeon)
    with service.transaction() as session:
        if upload := session.scalar(own.where(Upload.expires_at > now())):
            return upload
    raise NotFound("There is no such upload, or it has expired.")


def is_resumable(service: Service, session: Session, upload: Upload) -> bool:
    """Returns whether the bytes that an upload has received are still there."""
    if upload.case_id:
        return _stored_copy(session, upload) is not None
    return upload_path(service, upload.id).exists()


def _stored_copy(session: Session, upload: Upload) -> str | None:
    """Returns the storage key of an upload that is part of a case, unless the video is gone."""
    same_file = select(CaseFile.position).filter_by(case_id=upload.case_id, sha256=upload.sha256)
    position = session.scalar(same_file.join(Case).where(Case.video_removed_at.is_(None)))
    if upload.case_id is None or position is None:
        return None
    return video_key(upload.case_id, position)


@asynccontextmanager
async def exclusive(service: Service, upload_id: UUID) -> AsyncIterator[BinaryIO]:
    """Yields the upload's file, locked, once no other request holds it.

    A dead request lets go when it times out, so this waits a little longer than that.
    """
    deadline = time.monotonic() + service.settings.upload_idle_seconds + 5
    try:
        file = upload_path(service, upload_id).open("r+b")
    except FileNotFoundError:
        raise NotFound("The upload's data is gone. Start it again.") from None
    with file:
        while True:
            with suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            if time.monotonic() > deadline:
                raise Refusal("Another request is writing to this upload.", HTTPStatus.LOCKED)
            await asyncio.sleep(0.1)
        yield file


class Appender:
    """Adds one request's bytes. With a checksum to meet, they count only once it is met."""

    def __init__(
        self, service: Service, upload: Upload, file: BinaryIO, checksum: tuple[str, bytes] | None
    ) -> None:
        self._service, self._upload, self._file, self._checksum = service, upload, file, checksum
        self._chunk_hash = hashlib.new(checksum[0]) if checksum else None
        file.truncate(upload.offset)
        self._hash = self._hash_so_far()
        self._offset = self._checked = upload.offset

    def _hash_so_far(self) -> Any:
        hashed, state = _hashes.get(self._upload.id, (0, hashlib.sha256()))
        state = state.copy()
        self._file.seek(hashed)
        while block := self._file.read(1 << 20):
            state.update(block)
        return state

    def write(self, data: bytes) -> None:
        if self._offset + len(data) > self._upload.length:
            raise Refusal("The body runs past Upload-Length.", HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        if self._offset - self._checked >= RECORD_EVERY:
            self._checked = self._offset
            check_size(self._service, 0, 0)
            self.keep_unfinished()
        self._file.write(data)
        self._hash.update(data)
        if self._chunk_hash:
            self._chunk_hash.update(data)
        self._offset += len(data)

    def keep_unfinished(self) -> None:
        """Keep what an unfinished request has brought, if that can be trusted."""
        if not self._checksum and self._offset < self._upload.length:
            self._record()

    def finish(self, key: ApiKey) -> None:
        """Verifies and keeps the request's bytes. A complete upload, if not held, makes a case."""
        if self._checksum and self._chunk_hash and self._chunk_hash.digest() != self._checksum[1]:
            raise Refusal("The body does not match Upload-Checksum.", CHECKSUM_MISMATCH)
        upload = self._upload
        if self._offset == upload.length:
            upload.sha256 = self._hash.hexdigest()
        if not upload.sha256 or upload.details is None:
            self._record()
            return
        self._file.flush()
        details = NewCase.model_validate(upload.details, context=STORED)
        case = make_case(self._service, key, details, [upload])
        upload.offset, upload.case_id = upload.length, case.id

    def _record(self) -> None:
        self._file.flush()
        os.fsync(self._file.fileno())
        upload = self._upload
        upload.offset, upload.expires_at = self._offset, now() + LIFETIME
        progress = {
            "offset": upload.offset,
            "expires_at": upload.expires_at,
            "sha256": upload.sha256,
        }
        with self._service.transaction() as session:
            session.execute(update(Upload).where(Upload.id == upload.id).values(progress))
        _hashes[upload.id] = upload.offset, self._hash.copy()


def make_case(
    service: Service,
    key: ApiKey,
    details: NewCase,
    uploads: Sequence[Upload],
    idempotency_key: str | None = None,
) -> AcceptedCase:
    """Creates one case from complete uploads, and deletes their data from the uploads folder.

    An upload may be part of a case already. Its bytes are then taken from that case.
    """

    def mark_used(session: Session, case: Case) -> None:
        for upload in uploads:
            used = {"offset": upload.length, "sha256": upload.sha256, "case_id": case.id}
            session.execute(update(Upload).where(Upload.id == upload.id).values(used))

    with service.reading() as session:
        files = [_staged(service, session, upload) for upload in uploads]
    try:
        case = create_case(service, key, details, files, idempotency_key, mark_used)
    except FileNotFoundError:
        raise Conflict("An upload's data is gone. Send the file again.") from None
    for upload in uploads:
        discard_data(service, upload.id)
    return case


def _staged(service: Service, session: Session, upload: Upload) -> StagedFile:
    stored = _stored_copy(session, upload)
    source = service.storage.readable(stored) if stored else upload_path(service, upload.id)
    return StagedFile(source, upload.length, upload.sha256 or "")


def discard_data(service: Service, upload_id: UUID) -> None:
    upload_path(service, upload_id).unlink(missing_ok=True)
    _hashes.pop(upload_id, None)


def remove_expired_uploads(service: Service) -> None:
    """Deletes expired uploads and their files.

    It also removes files that a crash left with no upload, or with one that became a case.
    """
    # A file under a minute old may belong to an upload whose row is not yet committed.
    on_disk = [p for p in service.uploads.glob("*-*-*-*-*") if time.time() - p.stat().st_mtime > 60]
    with service.transaction() as session:
        session.execute(delete(Upload).where(Upload.expires_at < now()))
        open_ids = set(map(str, session.scalars(select(Upload.id).where(Upload.case_id.is_(None)))))
    for path in on_disk:
        if path.name not in open_ids:
            discard_data(service, UUID(path.name))
