"""Scratch folders for files on their way into storage. None outlasts the process that made it."""

import fcntl
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

UNTOUCHED_SECONDS = 24 * 3600
_HELD_PREFIX, _LOCK = "held-", ".lock"


@contextmanager
def staging_folder(staging: Path) -> Iterator[Path]:
    """Yields a new folder in `staging`, and deletes it afterwards.

    The process holds a lock in it meanwhile. If the process is killed, the free lock tells
    `clear_abandoned` that the folder can go at once.
    """
    unlocked = Path(tempfile.mkdtemp(dir=staging))
    with (unlocked / _LOCK).open("wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        folder = unlocked.rename(staging / f"{_HELD_PREFIX}{unlocked.name}")
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def clear_abandoned(staging: Path) -> None:
    """Deletes the folders of dead processes, and whatever else has lain untouched for a day."""
    for entry in staging.iterdir():
        with suppress(FileNotFoundError):
            if not _is_abandoned(entry):
                continue
            if entry.is_dir():
                shutil.rmtree(entry, ignore_errors=True)
            else:
                entry.unlink()


def _is_abandoned(entry: Path) -> bool:
    if not entry.name.startswith(_HELD_PREFIX):
        touched = max(path.stat().st_mtime for path in (entry, *entry.glob("*")))
        return time.time() - touched > UNTOUCHED_SECONDS
    try:
        with (entry / _LOCK).open("r+b") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except FileNotFoundError:
        pass  # its deletion had begun
    return True
