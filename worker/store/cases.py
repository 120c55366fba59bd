"""Opens a case for analysis: one of the service's, or local files whose signals are cached."""

import hashlib
from collections.abc import Callable, Sequence
from uuid import UUID

from sqlalchemy import select

from app.cases.kinematics import Kinematics
from app.cases.setup_schemas import Setup
from app.cases.tables import Case, Correction
from app.core.service import Service
from app.core.settings import Settings
from app.core.storage import (
    FolderStorage,
    checkpoint_folder,
    features_folder,
    kinematics_key,
    video_key,
)
from models.scene.visibility import CorrectedStretch
from worker.analysis.case import CaseInput, Decodes
from worker.store.signals import StoredSignals
from worker.video.files import VideoError, VideoFile, open_bytes


def stored_case(service: Service, case_id: UUID, decodes: Decodes = "for_any") -> CaseInput:
    """Returns one of the service's cases, or raises a `VideoError` if it has been deleted.

    Unless it `may_decode`, asking it for a signal that is not stored raises `NotExtracted`.
    """
    storage = service.storage
    with service.transaction() as session:
        if not (case := session.get(Case, case_id)):
            raise VideoError("The case has been deleted.")
        keys = [video_key(case_id, file.position) for file in case.files]
        oldest_first = (
            select(Correction.start, Correction.end, Correction.view)
            .where(Correction.case_id == case_id)
            .order_by(Correction.id)
        )
        corrections = [CorrectedStretch(*row) for row in session.execute(oldest_first)]

    def read_kinematics() -> Kinematics | None:
        data = storage.read(kinematics_key(case_id))
        return Kinematics.from_bytes(data) if data else None

    folders = features_folder(case_id), checkpoint_folder(case_id)
    files = [storage.readable(key) for key in keys]
    still_there = [] if case.video_removed_at else files
    return CaseInput(
        files,
        Setup.model_validate(case.setup or {}),
        StoredSignals(still_there, storage, *folders, service.settings.checkpoint_seconds),
        read_kinematics,
        video_removed=case.video_removed_at is not None,
        decodes=decodes,
        corrections=corrections,
        difficulty=case.difficulty,
    )


def cached_case(
    settings: Settings,
    files: Sequence[VideoFile],
    read_kinematics: Callable[[], Kinematics | None] = lambda: None,
) -> CaseInput:
    """Returns local files as a case, whose signals the data folder keeps by the files' content."""
    settings.create_data_dir()
    cache = settings.data_dir / "feature-cache"
    cache.mkdir(exist_ok=True)
    folder = "-".join(map(_digest, files))
    storage = FolderStorage(cache, staging=cache)
    folders = folder, f"{folder}/checkpoint"
    store = StoredSignals(files, storage, *folders, settings.checkpoint_seconds)
    return CaseInput(files, store=store, read_kinematics=read_kinematics)


def _digest(file: VideoFile) -> str:
    with open_bytes(file) as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()  # type: ignore[call-overload]
