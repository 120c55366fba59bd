"""Keeps a case's signals, and the checkpoints of their extraction, in a storage."""

import hashlib
import time
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from safetensors.numpy import load, save

from app.core.storage import Storage, signal_key
from models.features.signal import Signal, SignalSpec
from worker.analysis.keeping import Checkpoints, Piece, SignalStore
from worker.video.files import VideoFile
from worker.video.revision import REVISION, has_misread_video


class StoredSignals(SignalStore):
    """One case's signals in a folder of a storage, each named by its identity.

    A signal that an earlier release measured on misread `files` counts as lacking.
    """

    def __init__(
        self,
        files: Sequence[VideoFile],
        storage: Storage,
        folder: str,
        checkpoint_folder: str,
        checkpoint_seconds: float,
    ) -> None:
        self._files, self._storage, self._folder = files, storage, folder
        self._checkpoint_folder, self._checkpoint_seconds = checkpoint_folder, checkpoint_seconds

    def read(self, spec: SignalSpec) -> Signal | None:
        data = self._storage.read(signal_key(self._folder, spec.identity))
        if not data or (REVISION not in load(data) and self._was_misread):
            return None
        return Signal.from_bytes(spec, data)

    @cached_property
    def _was_misread(self) -> bool:
        return has_misread_video(self._files)

    def write(self, signal: Signal) -> None:
        marked = save(load(signal.to_bytes()) | {REVISION: np.ones(1, bool)})
        self._storage.write(signal_key(self._folder, signal.spec.identity), marked)

    def checkpoints(self, specs: Sequence[SignalSpec]) -> Checkpoints:
        return StoredCheckpoints(
            self._storage, self._checkpoint_folder, specs, self._checkpoint_seconds
        )


class StoredCheckpoints(Checkpoints):
    """An extraction's checkpoints in a storage. A new one is due every so many `seconds`.

    Each piece is one object, named by its first sample, so its length names the next. A checkpoint
    therefore costs only its own samples, however long the case has run.
    """

    def __init__(
        self, storage: Storage, folder: str, specs: Sequence[SignalSpec], seconds: float
    ) -> None:
        self._storage, self._folder, self._seconds = storage, folder, seconds
        identities = " ".join([REVISION, *sorted(spec.identity for spec in specs)])
        self._prefix = f"{folder}/{hashlib.sha256(identities.encode()).hexdigest()[:16]}"
        self._last_saved = time.monotonic()

    def _key(self, first_sample: int) -> str:
        return f"{self._prefix}-{first_sample}.safetensors"

    def read(self) -> list[Piece]:
        pieces, first_sample = [], 0
        while data := self._storage.read(self._key(first_sample)):
            arrays = load(data)
            decoded = arrays.pop("_decoded")
            pieces.append(Piece(arrays, decoded))
            first_sample += len(decoded)
        return pieces

    def is_due(self) -> bool:
        return time.monotonic() - self._last_saved > self._seconds

    def append(self, first_sample: int, piece: Piece) -> None:
        self._storage.write(
            self._key(first_sample), save({**piece.values, "_decoded": piece.decoded})
        )
        self._last_saved = time.monotonic()

    def discard(self) -> None:
        """Deletes the case's whole folder, with what attempts at other signals have left there."""
        self._storage.delete_folder(self._folder)
