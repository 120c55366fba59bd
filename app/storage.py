"""Where videos, features and model bundles are kept. No key holds text from a user."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import UUID


def case_folder(case_id: UUID) -> str:
    return f"cases/{case_id}"


def video_key(case_id: UUID, position: int) -> str:
    return f"{case_folder(case_id)}/video/{position}"


def features_key(case_id: UUID, identity: str) -> str:
    return f"{case_folder(case_id)}/features/{identity}.safetensors"


def bundle_key(model_id: UUID) -> str:
    return f"models/{model_id}/bundle.zip"


class FolderStorage:
    """An object is whole and on disk once it is visible."""

    def __init__(self, root: Path, staging: Path) -> None:
        self._root = root
        self._staging = staging

    def put(self, key: str, file: Path) -> None:
        """Store a finished file from the staging folder. The caller removes the original."""
        target = self._root / key
        target.parent.mkdir(parents=True, exist_ok=True)
        _sync(file)
        with tempfile.TemporaryDirectory(dir=self._staging) as scratch:
            link = Path(scratch, "link")
            link.hardlink_to(file)
            link.replace(target)
        for folder in target.relative_to(self._root).parents:
            _sync(self._root / folder)

    def write(self, key: str, data: bytes) -> None:
        with tempfile.NamedTemporaryFile(dir=self._staging) as file:
            file.write(data)
            file.flush()
            self.put(key, Path(file.name))

    def read(self, key: str) -> bytes | None:
        try:
            return (self._root / key).read_bytes()
        except FileNotFoundError:
            return None

    @contextmanager
    def local_copy(self, key: str) -> Iterator[Path]:
        yield self._root / key

    def delete_folder(self, folder: str) -> None:
        if (self._root / folder).exists():
            shutil.rmtree(self._root / folder)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
