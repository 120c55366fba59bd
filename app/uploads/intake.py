"""Streams a request's body to the staging folder, in constant memory."""

import asyncio
import hashlib
import math
import os
import shutil
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import BinaryIO

from fastapi import Request
from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from app.core.errors import Refusal
from app.core.service import Service
from app.core.staging import staging_folder
from app.uploads.limits import check_file_count, check_size

WRITE_BYTES = 4 << 20  # gathered before each write
CHECK_EVERY = 16 << 20  # bytes between checks of the disk's free space


@dataclass(frozen=True)
class StagedFile:
    """A file that has been received in full, and is not yet stored for its case."""

    source: Path | Callable[[], BinaryIO]  # a function opens another case's copy in a bucket
    size: int
    sha256: str

    def open(self) -> BinaryIO:
        return self.source.open("rb") if isinstance(self.source, Path) else self.source()

    def store(self, service: Service, key: str) -> None:
        if isinstance(self.source, Path):
            service.storage.put(key, self.source)
            return
        # By way of the disk, as the bucket's client cannot download from inside its own upload.
        check_size(service, 0, self.size)
        with staging_folder(service.staging) as folder:
            with self.source() as stored, (folder / "copy").open("wb") as copy:
                shutil.copyfileobj(stored, copy, WRITE_BYTES)
            service.storage.put(key, folder / "copy")


async def drain(request: Request, write: Callable[[bytes], object], idle_seconds: float) -> None:
    """Pass the body to `write` on a thread, while more arrives. All that arrived is passed on."""
    request.state.body_limit = math.inf
    chunks = aiter(request.stream())
    held: list[bytes] = []
    size = 0
    writing: asyncio.Future[None] | None = None

    def write_all(pieces: list[bytes]) -> None:
        for piece in pieces:
            write(piece)

    try:
        while True:
            async with asyncio.timeout(idle_seconds):
                chunk = await anext(chunks, b"")
            if not chunk:
                break
            held.append(chunk)
            size += len(chunk)
            if size >= WRITE_BYTES:
                if writing:
                    await writing
                writing = asyncio.ensure_future(asyncio.to_thread(write_all, held))
                held, size = [], 0
    except TimeoutError:
        message = f"No data arrived for {idle_seconds:g} s."
        raise Refusal(message, HTTPStatus.REQUEST_TIMEOUT) from None
    finally:
        if writing:
            await writing
        await asyncio.to_thread(write_all, held)


def _start_writing_out(file: BinaryIO) -> None:
    """Has the kernel start writing the file's newest bytes to disk.

    Left alone, Linux flushes gigabytes in one burst, and every commit waits behind it. The advice
    evicts only what is already on disk, which these bytes are not.
    """
    if hasattr(os, "posix_fadvise"):
        start = max(0, file.tell() - CHECK_EVERY)
        os.posix_fadvise(file.fileno(), start, 0, os.POSIX_FADV_DONTNEED)


class _Files:
    """Writes files one after another, counting the bytes that really arrive."""

    def __init__(self, service: Service, folder: Path) -> None:
        self._service = service
        self._folder = folder
        self._total = self._checked = 0
        self.staged: list[StagedFile] = []

    def begin(self) -> None:
        check_file_count(self._service, len(self.staged) + 1)
        self._path = self._folder / str(len(self.staged))
        self._file, self._hash = self._path.open("wb"), hashlib.sha256()

    def write(self, data: bytes | memoryview) -> None:
        self._total += len(data)
        too_large = self._total > self._service.settings.max_case_bytes
        if too_large or self._total - self._checked > CHECK_EVERY:
            self._checked = self._total
            check_size(self._service, self._total, 0)
            _start_writing_out(self._file)
        self._file.write(data)
        self._hash.update(data)

    def end(self) -> None:
        size = self._file.tell()
        self._file.close()
        if not size:
            raise Refusal(
                f"File {len(self.staged) + 1} is empty." if self.staged else "The file is empty."
            )
        self.staged.append(StagedFile(self._path, size, self._hash.hexdigest()))

    def close(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()


class _Parts:
    """Takes each part of a multipart body as the case's next file."""

    def __init__(self, boundary: bytes, files: _Files) -> None:
        self._files = files
        self._headers = bytearray()
        self.complete = False
        self.parser = MultipartParser(
            boundary,
            {
                "on_part_begin": self._headers.clear,
                "on_header_value": lambda data, start, end: self._headers.extend(data[start:end]),
                "on_headers_finished": self._begin,
                "on_part_data": lambda data, start, end: files.write(memoryview(data)[start:end]),
                "on_part_end": files.end,
                "on_end": lambda: setattr(self, "complete", True),
            },
        )

    def _begin(self) -> None:
        if b"filename" not in self._headers.lower():
            raise Refusal("Every part must be a video file. Give the case's details in the query.")
        self._files.begin()


async def receive_files(request: Request, service: Service, folder: Path) -> list[StagedFile]:
    """Writes the body, or each file of a multipart body in order, to the folder."""
    claimed = int(request.headers.get("content-length", 0))
    check_size(service, claimed, claimed)
    media_type, options = parse_options_header(request.headers.get("content-type"))
    idle_seconds = service.settings.upload_idle_seconds
    with closing(_Files(service, folder)) as files:
        if media_type != b"multipart/form-data":
            files.begin()
            await drain(request, files.write, idle_seconds)
            files.end()
            return files.staged
        try:
            parts = _Parts(options.get(b"boundary", b""), files)
            await drain(request, parts.parser.write, idle_seconds)
        except FormParserError as error:
            raise Refusal(
                f"The multipart body is malformed: {error}", HTTPStatus.BAD_REQUEST
            ) from None
        if not parts.complete or not files.staged:
            raise Refusal(
                "The multipart body is cut short, or holds no file.", HTTPStatus.BAD_REQUEST
            )
        return files.staged
