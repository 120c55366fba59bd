"""Gives a case back the video that retention removed, when it is sent again."""

from collections.abc import Sequence
from uuid import UUID

from app.cases.tables import Case, lock_case
from app.core.errors import Conflict
from app.core.removals import ABANDONED_SECONDS, cancel_removal, schedule_removal
from app.core.service import Service
from app.core.storage import case_folder, playback_folder, video_folder, video_key
from app.core.tables import now
from app.jobs.queue import analyse_anew
from app.playback.copies import withdraw_copy
from app.uploads.intake import StagedFile


def restore_video(service: Service, case_id: UUID, files: Sequence[StagedFile]) -> None:
    """Stores the case's files again, starts its retention period anew, and queues an analysis.

    The analysis makes whatever signals the case came to lack while it had no video.
    """
    with service.transaction() as session:
        if not lock_case(session, case_id):
            raise _deleted_meanwhile()
        if not session.get_one(Case, case_id).video_removed_at:
            return  # another request has restored it
        # This postpones retention's own removal, if that is still to come, and covers a crash.
        schedule_removal(session, video_folder(case_id), ABANDONED_SECONDS)
    service.storage.delete_folder(playback_folder(case_id))
    for position, file in enumerate(files):
        file.store(service, video_key(case_id, position))
    with service.transaction() as session:
        if lock_case(session, case_id):
            cancel_removal(session, video_folder(case_id))
            case = session.get_one(Case, case_id)
            case.video_removed_at, case.video_restored_at = None, now()
            withdraw_copy(session, case)  # its file went with the video
            analyse_anew(session, case)
            return
    service.storage.delete_folder(case_folder(case_id))
    raise _deleted_meanwhile()


def _deleted_meanwhile() -> Conflict:
    return Conflict("This video's case was deleted a moment ago. Send it again to make a new one.")
