"""Makes one MP4 of a case, from the same segments that it is streamed in."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from sqlalchemy import select

from app.cases.tables import Case
from app.core.errors import Conflict
from app.core.removals import cancel_removal, schedule_removal
from app.core.storage import copy_folder, playback_key
from app.jobs.kinds import PlaybackOptions
from app.jobs.tables import Job
from app.playback.hiding import find_hiding
from app.playback.playlist import segment_count, segment_times
from models.progress import Progress
from worker.runtime.leases import Lease, LeaseLost
from worker.runtime.stages import Stages
from worker.store.playback import open_playback
from worker.video.playback.encoding import join_segments
from worker.video.playback.segments import Playback

STORING_SECONDS = 24 * 3600  # after which the file of a job that never finished is removed


def run(job: Job, options: PlaybackOptions, lease: Lease, stages: Stages) -> None:
    assert job.case_id
    service, folder = lease.service, copy_folder(job.case_id, job.id)
    with lease.transaction() as session:
        case = session.get_one(Case, job.case_id)
        hiding = find_hiding(session, case)
    if not hiding or hiding.version != options.version or case.playback_job_id != job.id:
        raise Conflict("What is hidden has changed since this copy was ordered. Order it again.")
    duration = hiding.verdict.coverage.duration_seconds
    with (
        open_playback(service, hiding, stages.stage, "for_any") as playback,
        stages.stage("transcoding", 0, 1) as advance,
        # It has no name, so the system frees it even if this process is killed.
        tempfile.TemporaryFile(dir=service.staging) as copy,
    ):
        join_segments(_segments(playback, duration, advance), Path(f"/dev/fd/{copy.fileno()}"))
        with lease.transaction() as session:
            schedule_removal(session, folder, STORING_SECONDS)
        service.storage.write(playback_key(job.case_id, job.id), copy)
    try:
        with lease.finishing(stage_seconds=stages.seconds) as session:
            cancel_removal(session, folder)
    except LeaseLost:
        with service.reading() as session:
            still_wanted = session.scalar(select(Case.id).filter_by(playback_job_id=job.id))
        if not still_wanted:  # the copy was withdrawn, or its case deleted, while it was stored
            service.storage.delete_folder(folder)
        raise


def _segments(playback: Playback, duration: float, advance: Progress) -> Iterator[bytes]:
    count = segment_count(duration)
    for number in range(count):
        yield playback.segment(*segment_times(number, duration)).video
        advance((number + 1) / count)
