"""Storage in an S3-compatible bucket, so that workers need no shared disk."""

import asyncio
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any, BinaryIO

from obstore.exceptions import BaseError
from obstore.store import S3Store

from app.core.errors import StorageUnavailable

SILENCE_SECONDS = 30.0  # without a byte from the server, after which it counts as unavailable

PART_BYTES = 16 << 20  # S3 allows 10,000 parts, so this carries 160 GB
PARALLEL_PARTS = 3
# obstore sends a file's last part beside the others. Four parts need nine minutes at 1 Mbit/s.
UPLOAD_REQUEST_TIMEOUT = timedelta(minutes=10)
UPLOAD_RETRY_PERIOD = timedelta(minutes=4)  # a retry reuses credentials, which may last only five
SMALL_UPLOAD_BYTES = 256 << 10  # any usable link sends this well within SILENCE_SECONDS

MIN_FETCH_BYTES = 64 << 10
MAX_READ_AHEAD_BYTES = 4 << 20

_Content = Path | bytes | BinaryIO


@contextmanager
def _reaching_the_bucket() -> Iterator[None]:
    """Turns obstore's errors into `StorageUnavailable`. `FileNotFoundError` passes through."""
    try:
        yield
    except BaseError as error:
        raise StorageUnavailable(str(error).splitlines()[0]) from error


class S3Storage:
    """Keeps objects in a bucket. Credentials and the region come from the `AWS_*` variables.

    A transfer over a slow link may take long. A server that is silent for `silence_seconds`
    raises `StorageUnavailable`.
    """

    def __init__(
        self, url: str, endpoint: str | None, silence_seconds: float = SILENCE_SECONDS
    ) -> None:
        def connect(retry_period: timedelta, **client_options: Any) -> S3Store:
            config: Any = {"endpoint": endpoint} if endpoint else {}
            options: Any = {"allow_http": bool(endpoint and endpoint.startswith("http://"))}
            return S3Store.from_url(
                url,
                config=config,
                client_options=options | client_options,
                retry_config={"max_retries": 4, "retry_timeout": retry_period},
            )

        silence = timedelta(seconds=silence_seconds)
        # `timeout` limits a whole request, and cannot be turned off. `read_timeout` starts anew
        # with each byte received, but not with each byte sent, so large uploads cannot use it.
        self._store = connect(silence, read_timeout=silence, timeout=timedelta(hours=1))
        self._uploader = connect(UPLOAD_RETRY_PERIOD, timeout=UPLOAD_REQUEST_TIMEOUT)
        self._probe_seconds = silence_seconds / 3

    def put(self, key: str, file: Path) -> None:
        self._upload(key, file, file.stat().st_size)

    def write(self, key: str, data: bytes | BinaryIO) -> None:
        if isinstance(data, bytes):
            size = len(data)
        else:
            size = data.seek(0, io.SEEK_END)
            data.seek(0)
        self._upload(key, data, size)

    def read(self, key: str) -> bytes | None:
        try:
            with _reaching_the_bucket():
                return bytes(self._store.get(key).bytes())
        except FileNotFoundError:
            return None

    def readable(self, key: str) -> Callable[[], BinaryIO]:
        return lambda: io.BufferedReader(_ObjectReader(self._store, key))

    def delete(self, key: str) -> None:
        with suppress(FileNotFoundError), _reaching_the_bucket():
            self._store.delete(key)

    def delete_folder(self, folder: str) -> None:
        with _reaching_the_bucket():
            if keys := [entry["path"] for entry in self._store.list(folder).collect()]:
                self._store.delete(keys)

    def _upload(self, key: str, content: _Content, size: int) -> None:
        with _reaching_the_bucket():
            if size <= SMALL_UPLOAD_BYTES:
                self._store.put(key, content)
            else:
                asyncio.run(self._upload_while_server_answers(key, content))

    async def _upload_while_server_answers(self, key: str, content: _Content) -> None:
        """Uploads an object, and gives up as soon as the server ignores a small request.

        obstore reports no progress, so only those requests tell a slow link from a stalled server.
        """
        upload = asyncio.ensure_future(
            self._uploader.put_async(
                key, content, chunk_size=PART_BYTES, max_concurrency=PARALLEL_PARTS
            )
        )
        try:
            while True:
                await asyncio.wait([upload], timeout=self._probe_seconds)
                if upload.done():
                    break
                with suppress(FileNotFoundError):  # which is an answer too
                    await self._store.head_async(key)
            upload.result()
        finally:
            upload.cancel()


class _ObjectReader(io.RawIOBase):
    """An object as a seekable file, fetched by range requests.

    The read-ahead grows while reading is sequential, so a decoder that probes a file, or a browser
    that asks for a short range, costs little more than the bytes it reads. obstore's own reader
    drops its read-ahead on every `seek` and `tell`.
    """

    def __init__(self, store: S3Store, key: str) -> None:
        with _reaching_the_bucket():
            metadata = store.head(key)
        self._store, self._key = store, key
        self._size, self._etag = metadata["size"], metadata["e_tag"]
        self._position = 0
        self._block, self._block_start = memoryview(b""), 0  # what was fetched last
        self._run_start = 0  # where the present run of sequential fetches began

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}
        position = origins[whence] + offset
        if position < 0:
            raise OSError("Cannot seek to before the start of an object.")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        if not 0 <= self._position - self._block_start < len(self._block):
            self._fetch(len(buffer))
        offset = self._position - self._block_start
        data = self._block[offset : offset + len(buffer)]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def _fetch(self, wanted: int) -> None:
        """Fetches a block of at least `wanted` bytes from the position, or up to the end."""
        start = self._position
        if start != self._block_start + len(self._block):
            self._run_start = start
        read_ahead = min((start - self._run_start) // 4, MAX_READ_AHEAD_BYTES)
        stop = min(start + max(wanted, read_ahead, MIN_FETCH_BYTES), self._size)
        try:
            with _reaching_the_bucket():
                response = self._store.get(self._key, options={"range": (start, stop)})
                if response.meta["e_tag"] != self._etag:
                    raise StorageUnavailable("The object was replaced while it was being read.")
                self._block, self._block_start = memoryview(response.bytes()), start
        except FileNotFoundError as error:
            raise StorageUnavailable("The object was deleted while it was being read.") from error
