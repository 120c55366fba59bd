"""Whether a case can be streamed, and ordering the work that it lacks for that."""

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from app.assessments.tables import Assessment
from app.cases.tables import Case
from app.jobs import queue
from app.jobs.kinds import FacesOptions
from app.jobs.tables import UNFINISHED, Job
from app.playback.hiding import Hiding
from app.playback.schemas import PlaybackState
from app.procedures.catalogue import find_procedure

ANALYSING_AGAIN = "An earlier release analysed this case, so it is being analysed again."
UNJUDGED = (
    "The analysis could not tell which pictures are inside the body. "
    "That needs the default backbone's weights, which `surgiscore doctor` checks."
)
FINDING_FACES = "The video is being searched for faces."


def why_unavailable(session: Session, case: Case) -> str | None:
    """Returns why the case can never be watched, or None if it can."""
    procedure = find_procedure(session, case.procedure)
    if case.video_removed_at:
        return "The video was removed by retention."
    if procedure.shows_people and not procedure.modality.blurs_people:
        return "This procedure's video may show faces."
    if session.get_one(Job, case.job_id).details.get("no_video"):
        return "The case has keypoints, and no video."
    return None


def stream_state(session: Session, case: Case, hiding: Hiding | None) -> PlaybackState:
    """Returns whether the case can be streamed, with the progress or the reason if it cannot."""
    if reason := why_unavailable(session, case):
        return PlaybackState(status="unavailable", reason=reason)
    analysis = session.get_one(Job, case.job_id)
    if not hiding:
        if analysis.details.get("unjudged"):  # not "absent", or players would order it for ever
            return PlaybackState(status="failed", reason=UNJUDGED)
        if analysis.status == "succeeded" or not _is_assessed(session, case):
            return PlaybackState(status="absent")
        return job_state(analysis, ANALYSING_AGAIN)
    if analysis.details.get("faces_unknown"):
        since_analysis = select(Job).filter_by(kind="faces", case_id=case.id)
        since_analysis = since_analysis.where(Job.id > analysis.id).order_by(Job.id.desc())
        return job_state(session.scalar(since_analysis.limit(1)), FINDING_FACES)
    return PlaybackState(status="ready", progress=1)


def job_state(job: Job | None, doing: str | None = None) -> PlaybackState:
    """Returns the state of what a job makes. `doing` is the reason to give meanwhile."""
    if not job or job.status == "cancelled":
        return PlaybackState(status="absent")
    if job.status in UNFINISHED:
        return PlaybackState(status="preparing", progress=job.progress, reason=doing)
    if job.status == "failed":
        return PlaybackState(status="failed", progress=job.progress, reason=job.error)
    return PlaybackState(status="ready", progress=1)


def order_stream(session: Session, case: Case, hiding: Hiding | None) -> None:
    """Queues what an assessed case lacks before it can be streamed. Most lack nothing."""
    if stream_state(session, case, hiding).status not in ("absent", "failed"):
        return
    if hiding:
        queue.add_job(session, FacesOptions(), case.procedure, case.id)
    else:
        queue.reanalyse(session, case)


def _is_assessed(session: Session, case: Case) -> bool:
    return bool(session.scalar(select(exists().where(Assessment.case_id == case.id))))
