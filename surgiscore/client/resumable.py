"""Sends one file over tus, resuming after dropped connections, restarts and earlier runs."""

import base64
import hashlib
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import httpx

from surgiscore.client.errors import ApiError, check

CHUNK_BYTES = 64 << 20
PATIENCE_SECONDS = 600.0  # with no progress, before giving up
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.25, 15  # between retries
TUS = {"Tus-Resumable": "1.0.0"}
# A timeout, a stale offset, a lock, a bad checksum, or a server that is restarting.
WORTH_RETRYING = (408, 409, 423, 429, 460, 500, 502, 503, 504)


def send_file(
    http: httpx.Client,
    path: Path,
    metadata: dict[str, str],
    on_bytes: Callable[[int], None],
) -> str:
    """Uploads one file, or what the server lacks of it, and returns the upload's id.

    `on_bytes` is told how many bytes have arrived in all.
    """
    stat = path.stat()
    # The server finds an unfinished upload by this, so the client keeps no state.
    fingerprint = repr((str(path.resolve()), stat.st_size, stat.st_mtime_ns))
    creation = TUS | {
        "Upload-Length": str(stat.st_size),
        "Upload-Metadata": ",".join(
            f"{name} {_base64(value.encode())}".strip() for name, value in metadata.items()
        ),
        "Idempotency-Key": hashlib.sha256(fingerprint.encode()).hexdigest(),
    }
    reached = None
    progressed = time.monotonic()
    pause = FIRST_PAUSE_SECONDS
    while True:
        try:
            created = check(http.post("/v1/uploads", headers=creation))
            location = created.headers["Location"]
            for offset in _append(
                http, location, path, int(created.headers["Upload-Offset"]), stat.st_size
            ):
                if offset != reached:
                    reached = offset
                    progressed = time.monotonic()
                    pause = FIRST_PAUSE_SECONDS
                on_bytes(offset)
            return location.rsplit("/", 1)[1]
        except (httpx.TransportError, ApiError) as error:
            status = error.status if isinstance(error, ApiError) else 503
            patience = 3 if reached is None else PATIENCE_SECONDS  # a wrong address fails quickly
            if status not in WORTH_RETRYING or time.monotonic() - progressed > patience:
                raise
        time.sleep(pause)
        pause = min(2 * pause, LONGEST_PAUSE_SECONDS)


def _append(http: httpx.Client, location: str, path: Path, offset: int, size: int) -> Iterator[int]:
    """Sends the file from `offset` on. Yields that offset, then the server's after each chunk."""
    yield offset
    with path.open("rb") as file:
        while offset < size:
            file.seek(offset)
            if not (chunk := file.read(min(CHUNK_BYTES, size - offset))):
                raise ApiError(f"{path} shrank while it was being sent.")
            headers = TUS | {
                "Content-Type": "application/offset+octet-stream",
                "Content-Length": str(len(chunk)),
                "Upload-Offset": str(offset),
                "Upload-Checksum": f"sha1 {_base64(hashlib.sha1(chunk).digest())}",
            }
            # In pieces: the HTTP library copies what is left of a body after each send.
            pieces = (chunk[at : at + (1 << 20)] for at in range(0, len(chunk), 1 << 20))
            response = check(http.patch(location, headers=headers, content=pieces))
            offset = int(response.headers["Upload-Offset"])
            yield offset


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
