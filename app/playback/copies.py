"""A case's pictures as one MP4, which a job makes when someone asks for it."""

from contextlib import suppress

from sqlalchemy.orm import Session

from app.cases.tables import Case
from app.core.errors import Conflict
from app.core.removals import schedule_removal
from app.core.storage import copy_folder
from app.jobs import queue
from app.jobs.kinds import PlaybackOptions
from app.jobs.tables import Job
from app.playback.hiding import Hiding, find_hiding
from app.playback.schemas import PlaybackState
from app.playback.state import job_state, order_stream, stream_state


def copy_state(session: Session, case: Case) -> PlaybackState:
    """Returns whether the copy can be fetched, with the progress or the reason if it cannot."""
    hiding = find_hiding(session, case)
    stream = stream_state(session, case, hiding)
    if stream.status == "unavailable":
        return stream
    if hiding:
        job = current_copy_job(session, hiding)
        return stream if stream.status == "failed" and not job else job_state(job)
    return stream if case.playback_job_id else PlaybackState(status="absent")


def current_copy_job(session: Session, hiding: Hiding) -> Job | None:
    """Returns the job of the case's copy, unless what is hidden has changed since its order."""
    job = _copy_job(session, hiding.case)
    if job and job.kind == "playback":
        ordered = PlaybackOptions.model_validate(job.options)
        if ordered.version == hiding.version:
            return job
    return None


def order_copy(session: Session, case: Case) -> None:
    """Queues the making of an assessed case's copy, if the copy is absent or failed."""
    if copy_state(session, case).status not in ("absent", "failed"):
        return
    withdraw_copy(session, case)
    if hiding := find_hiding(session, case):
        options = PlaybackOptions(version=hiding.version)
        case.playback_job_id = queue.add_job(session, options, case.procedure, case.id).id
    else:
        order_stream(session, case, hiding)
        case.playback_job_id = case.job_id  # the analysis stands in, and orders the copy after it


def copy_awaits_analysis(session: Session, case: Case) -> bool:
    """Returns whether a copy was asked for while the case had to be analysed again."""
    job = _copy_job(session, case)
    return job is not None and job.kind == "analysis"


def withdraw_copy(session: Session, case: Case) -> None:
    """Stops serving the case's copy, cancels its job, and has its file deleted."""
    job = _copy_job(session, case)
    if job and job.kind == "playback":
        with suppress(Conflict):  # it has ended already
            queue.cancel(session, job)
        schedule_removal(session, copy_folder(case.id, job.id), -1)
    case.playback_job_id = None


def _copy_job(session: Session, case: Case) -> Job | None:
    return session.get(Job, case.playback_job_id) if case.playback_job_id else None
