"""Where videos, features and model bundles are kept. No key holds text from a user."""

import errno
import fcntl
import io
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Protocol
from uuid import UUID

from app.core.staging import staging_folder

MOVE_ATTEMPTS = 100  # to put a file into a folder that is being deleted


def case_folder(case_id: UUID) -> str:
    return f"cases/{case_id}"


def video_folder(case_id: UUID) -> str:
    return f"{case_folder(case_id)}/video"


def video_key(case_id: UUID, position: int) -> str:
    return f"{video_folder(case_id)}/{position}"


def playback_folder(case_id: UUID) -> str:
    """Returns the folder of all that is made for watching. Retention removes it with the video."""
    return f"{video_folder(case_id)}/shown"


def version_folder(case_id: UUID, version: str) -> str:
    """Returns the folder of the pictures that were made under one version of what is hidden."""
    return f"{playback_folder(case_id)}/{version}"


def seek_index_key(case_id: UUID, footage: str) -> str:
    return f"{playback_folder(case_id)}/index-{footage}.json"


def copy_folder(case_id: UUID, job_id: UUID) -> str:
    return f"{playback_folder(case_id)}/{job_id}"


def playback_key(case_id: UUID, job_id: UUID) -> str:
    return f"{copy_folder(case_id, job_id)}/copy.mp4"


def signal_key(folder: str, identity: str) -> str:
    return f"{folder}/{identity}.safetensors"


def features_folder(case_id: UUID) -> str:
    return f"{case_folder(case_id)}/features"


def checkpoint_folder(case_id: UUID) -> str:
    return f"{case_folder(case_id)}/checkpoint"


def kinematics_key(case_id: UUID) -> str:
    return f"{case_folder(case_id)}/kinematics.safetensors"


def poses_key(case_id: UUID) -> str:
    return f"{case_folder(case_id)}/poses.csv"


def mask_key(case_id: UUID, sample: int) -> str:
    return f"{case_folder(case_id)}/masks/{sample}.png"


def model_folder(model_id: UUID) -> str:
    return f"models/{model_id}"


def bundle_key(model_id: UUID) -> str:
    return f"{model_folder(model_id)}/bundle.zip"


def adapted_detector_key(job_id: UUID) -> str:
    return f"adaptations/{job_id}/detector.safetensors"


class Storage(Protocol):
    """Keeps objects by key. An object is whole and durable once it is visible.

    Replace an object only in a transaction that has locked its case. A backup waits for those
    transactions, so that it never pairs a new object with the rows that describe the old one.
    """

    def put(self, key: str, file: Path) -> None:
        """Store a finished file from the data folder. The caller removes the original."""

    def write(self, key: str, data: bytes | BinaryIO) -> None:
        """Store bytes, or the whole of an open file."""

    def read(self, key: str) -> bytes | None: ...

    def readable(self, key: str) -> Path | Callable[[], BinaryIO]:
        """A path, or a function that opens the object for seeking, with no copy made."""

    def delete(self, key: str) -> None:
        """Delete an object, if it exists."""

    def delete_folder(self, folder: str) -> None: ...


class FolderStorage:
    """Keeps objects as files under `root`, on the same file system as `staging`.

    The backup in docker-compose.yml relies on two things. A file is replaced whole and never
    rewritten, so a hard link preserves it. And nothing changes while another process holds an
    exclusive lock on the file that is named after `root` with `.lock`.
    """

    def __init__(self, root: Path, staging: Path) -> None:
        self._root = root
        self._lock_file = root.with_name(f"{root.name}.lock")
        self._staging = staging

    def put(self, key: str, file: Path) -> None:
        with staging_folder(self._staging) as scratch:
            (link := scratch / "object").hardlink_to(file)
            self._move_in(link, key)

    def write(self, key: str, data: bytes | BinaryIO) -> None:
        source = io.BytesIO(data) if isinstance(data, bytes) else data
        source.seek(0)
        with staging_folder(self._staging) as scratch:
            (file := scratch / "object").touch(0o600)
            with file.open("wb") as copy:
                shutil.copyfileobj(source, copy)
            self._move_in(file, key)

    def _move_in(self, file: Path, key: str) -> None:
        target = self._root / key
        _sync(file)
        # Deleting a case can take a folder away between any two of these steps.
        with self._changing():
            for attempts_left in reversed(range(MOVE_ATTEMPTS)):
                try:
                    target.parent.mkdir(parents=True, exist_ok=True)
                    file.replace(target)
                    break
                except (FileNotFoundError, FileExistsError):
                    if not attempts_left:
                        raise
        with suppress(FileNotFoundError):
            for folder in target.relative_to(self._root).parents:
                _sync(self._root / folder)

    def read(self, key: str) -> bytes | None:
        try:
            return (self._root / key).read_bytes()
        except FileNotFoundError:
            return None

    def readable(self, key: str) -> Path:
        return self._root / key

    def delete(self, key: str) -> None:
        with self._changing():
            (self._root / key).unlink(missing_ok=True)

    def delete_folder(self, folder: str) -> None:
        while (path := self._root / folder).exists():
            try:
                with self._changing():
                    shutil.rmtree(path)
            except OSError as error:  # a worker may add or remove a file meanwhile
                if error.errno not in (errno.ENOENT, errno.ENOTEMPTY):
                    raise

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Waits while a backup takes its snapshot. Changes do not wait for each other."""
        with self._lock_file.open("a+b") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH)
            yield


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
