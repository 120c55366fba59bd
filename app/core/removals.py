"""Removes patient data that a crash, or a worker finishing late, would leave in storage."""

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app.core.database import DatabaseClock, upsert
from app.core.service import Service
from app.core.staging import clear_abandoned
from app.core.tables import Removal

ABANDONED_SECONDS = 24 * 3600  # after which an upload that never became a case is removed


def schedule_removal(session: Session, folder: str, seconds: float) -> None:
    """Has a storage folder deleted in so many seconds, unless that is cancelled first."""
    upsert(session, Removal, folder=folder, due=DatabaseClock() + seconds)


def cancel_removal(session: Session, folder: str) -> None:
    session.execute(delete(Removal).where(Removal.folder == folder))


def remove_due(service: Service) -> None:
    """Deletes the storage folders whose scheduled removal is due."""
    due = Removal.due < DatabaseClock()
    with service.reading() as session:
        folders = session.scalars(select(Removal.folder).where(due)).all()
    for folder in folders:
        still_due = (Removal.folder == folder) & due  # a video that is sent again postpones it
        with service.reading() as session:
            if not session.scalar(select(Removal.folder).where(still_due)):
                continue
        service.storage.delete_folder(folder)
        with service.transaction() as session:
            session.execute(delete(Removal).where(still_due))


def remove_abandoned_staging(service: Service) -> None:
    """Deletes what killed processes have left in the staging folder."""
    clear_abandoned(service.staging)
