"""Deletes the pictures that were made before what is hidden changed.

They are never served again in any case. This keeps them from lying in storage.
"""

from uuid import UUID

from sqlalchemy import delete, select, union, update
from sqlalchemy.orm import Session

from app.cases.tables import Case, lock_case
from app.core.removals import remove_due, schedule_removal
from app.core.service import Service
from app.core.storage import version_folder
from app.core.tables import now
from app.playback.copies import current_copy_job, withdraw_copy
from app.playback.hiding import find_hiding
from app.playback.tables import ManualStretch, Piece


def withdraw_outdated(session: Session, case: Case) -> None:
    """Schedules the removal of a locked case's pictures, except those of the present version."""
    hiding = find_hiding(session, case)
    if hiding and not current_copy_job(session, hiding):
        withdraw_copy(session, case)
    _withdraw_pieces(session, case.id, hiding.version if hiding else None)


def withdraw_footage(session: Session, case: Case, cause: str = "a new set-up") -> None:
    """Withdraws a locked case's pictures and releases, as it is about to show other footage."""
    withdraw_copy(session, case)
    _withdraw_pieces(session, case.id, None)
    releases = update(ManualStretch).filter_by(case_id=case.id, kind="released", removed_at=None)
    session.execute(releases.values(removed_at=now(), removed_by=cause))


def delete_outdated(service: Service, case_id: UUID | None) -> None:
    """Deletes the outdated pictures of one case or, given None, of every case."""
    if case_id:
        case_ids = [case_id]
    else:
        with_copy = select(Case.id).where(Case.playback_job_id.is_not(None))
        with service.reading() as session:
            case_ids = list(session.scalars(union(with_copy, select(Piece.case_id))))
    for each in case_ids:
        with service.transaction() as session:
            if lock_case(session, each):
                withdraw_outdated(session, session.get_one(Case, each))
    remove_due(service)


def _withdraw_pieces(session: Session, case_id: UUID, kept_version: str | None) -> None:
    outdated = delete(Piece).where(Piece.case_id == case_id, Piece.version != kept_version)
    for version in set(session.scalars(outdated.returning(Piece.version))):
        schedule_removal(session, version_folder(case_id, version), -1)
