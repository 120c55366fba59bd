"""Removes patient data that a crash, or a worker finishing late, would leave in storage."""

import shutil
import time
from contextlib import suppress
from datetime import timedelta

from sqlalchemy import delete, exists, select, update
from sqlalchemy.orm import Session

from app.database import DatabaseClock, upsert
from app.queue import UNFINISHED
from app.service import Service
from app.storage import video_folder
from app.tables import AuditEntry, Case, Job, Removal, now

ABANDONED_SECONDS = 24 * 3600


def schedule_removal(session: Session, folder: str, seconds: float) -> None:
    upsert(session, Removal, folder=folder, due=DatabaseClock() + seconds)


def cancel_removal(session: Session, folder: str) -> None:
    session.execute(delete(Removal).where(Removal.folder == folder))


def remove_due(service: Service) -> None:
    with service.transaction() as session:
        folders = session.scalars(select(Removal.folder).where(Removal.due < DatabaseClock())).all()
    for folder in folders:
        service.storage.delete_folder(folder)
        with service.transaction() as session:
            cancel_removal(session, folder)


def remove_abandoned_staging(service: Service) -> None:
    for entry in service.staging.iterdir():
        with suppress(FileNotFoundError):
            touched = max(path.stat().st_mtime for path in (entry, *entry.glob("*")))
            if time.time() - touched > ABANDONED_SECONDS:
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()


def remove_old_videos(service: Service) -> None:
    """The retention setting. Features, labels and scores stay."""
    if not (days := service.settings.video_retention_days):
        return
    in_use = exists().where(Job.case_id == Case.id, Job.status.in_(UNFINISHED))
    old = Case.video_removed_at.is_(None) & (Case.created_at < now() - timedelta(days)) & ~in_use
    batch = select(Case.id).where(old).limit(1000)
    marking = update(Case).where(Case.id.in_(batch), old).values(video_removed_at=now())
    with service.transaction() as session:
        for case_id in session.scalars(marking.returning(Case.id)).all():
            schedule_removal(session, video_folder(case_id), -1)
            session.add(AuditEntry(actor="retention", action="remove_video", target_id=case_id))
