"""Removes videos once they are older than the site allows."""

from datetime import timedelta

from sqlalchemy import delete, exists, func, select, update

from app.accounts.tables import AuditEntry
from app.cases.tables import Case
from app.core.removals import schedule_removal
from app.core.service import Service
from app.core.storage import video_folder
from app.core.tables import now
from app.jobs.tables import UNFINISHED, Job
from app.playback.tables import Piece


def remove_old_videos(service: Service) -> None:
    """Has videos past the retention period removed. Features, labels and scores stay."""
    if not (days := service.settings.video_retention_days):
        return
    in_use = exists().where(Job.case_id == Case.id, Job.status.in_(UNFINISHED))
    stored_at = func.coalesce(Case.video_restored_at, Case.created_at)
    old = Case.video_removed_at.is_(None) & (stored_at < now() - timedelta(days)) & ~in_use
    batch = select(Case.id).where(old).limit(1000)
    marking = update(Case).where(Case.id.in_(batch), old).values(video_removed_at=now())
    with service.transaction() as session:
        for case_id in session.scalars(marking.returning(Case.id)).all():
            session.execute(delete(Piece).where(Piece.case_id == case_id))
            schedule_removal(session, video_folder(case_id), -1)  # due at once
            session.add(AuditEntry(actor="retention", action="remove_video", target_id=case_id))
