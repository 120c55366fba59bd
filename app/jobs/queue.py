"""A job's life outside a worker: queued, cancelled, retried, or taken back."""

from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, case, exists, literal, or_, select, update
from sqlalchemy.orm import Session, aliased

from app.cases.tables import Case
from app.core.database import DatabaseClock, UtcDateTime
from app.core.errors import Conflict
from app.core.schemas import Input
from app.core.service import Service
from app.core.tables import new_id, now
from app.jobs.kinds import JOB_KINDS, AnalysisOptions, kind_of
from app.jobs.tables import UNFINISHED, Job

# The columns to clear when a job changes hands or ends.
IDLE: dict[str, Any] = {"lease_ends": None, "announced": None, "eta_seconds": None}

_newer = aliased(Job)
_HAS_SUCCESSOR = exists().where(_newer.kind == Job.kind, _newer.id > Job.id).correlate(Job)
_ITS_CASE = exists().where(Case.id == Job.case_id).correlate(Job)
# Whether a job's work is now another's, or no longer wanted. Each training run stands by itself.
IS_REPLACED = or_(
    (Job.kind == "analysis") & ~_ITS_CASE.where(Case.job_id == Job.id),
    (Job.kind == "playback") & ~_ITS_CASE.where(Case.playback_job_id == Job.id),
    (Job.kind == "faces") & _HAS_SUCCESSOR.where(_newer.case_id == Job.case_id),
    Job.kind.in_(("rescoring", "adaptation"))
    & _HAS_SUCCESSOR.where(_newer.procedure == Job.procedure),
)


def add_job(
    session: Session,
    options: Input,
    procedure: str,
    case_id: UUID | None = None,
    job_id: UUID | None = None,
) -> Job:
    """Queues a job of the kind that takes these options, and returns it."""
    kind = kind_of(options)
    job = Job(
        id=job_id or new_id(),
        kind=kind,
        queue=JOB_KINDS[kind].first_queue,
        procedure=procedure,
        case_id=case_id,
        options=options.model_dump(mode="json"),
    )
    session.add(job)
    session.flush()
    return job


def reanalyse(session: Session, case_row: Case) -> None:
    """Queue a new analysis of a case, unless one is on its way."""
    if session.get_one(Job, case_row.job_id).status not in UNFINISHED:
        case_row.job_id = add_job(session, AnalysisOptions(), case_row.procedure, case_row.id).id


def analyse_anew(session: Session, case_row: Case) -> None:
    """Queues an analysis of a case whose inputs changed, unless one is still queued.

    A queued analysis will find the new inputs, but a running one may have read the old.
    """
    if session.get_one(Job, case_row.job_id).status != "queued":
        case_row.job_id = add_job(session, AnalysisOptions(), case_row.procedure, case_row.id).id


def take_back(session: Session, which: ColumnElement[bool], cause: str, max_attempts: int) -> None:
    """End running attempts that did not finish: queue the job again, or give up at the cap."""
    exhausted = Job.interruptions + 1 >= max_attempts
    ends = Job.cancel_requested | exhausted
    session.execute(
        update(Job)
        .where(Job.status == "running", which)
        .values(
            status=case((Job.cancel_requested, "cancelled"), (exhausted, "failed"), else_="queued"),
            error=case(
                (exhausted & ~Job.cancel_requested, f"{cause} Gave up at attempt {max_attempts}.")
            ),
            finished_at=case((ends, literal(now(), UtcDateTime))),
            interruptions=Job.interruptions + 1,
            **IDLE,
        )
        .execution_options(synchronize_session=False)
    )


def take_back_expired(service: Service) -> None:
    """Takes back the running jobs whose workers have let their leases expire."""
    with service.transaction() as session:
        expired = Job.lease_ends < DatabaseClock()
        take_back(session, expired, "The worker stopped answering.", service.settings.max_attempts)


def cancel(session: Session, job: Job) -> None:
    """Cancels a queued job, or asks a running one to stop. Refuses one that succeeded or failed."""
    _update(session, job, ("queued",), status="cancelled", finished_at=now(), **IDLE)
    _update(session, job, ("running",), cancel_requested=True)
    if job.status in ("succeeded", "failed"):
        raise Conflict(f"The job has already {job.status}.")


def retry(session: Session, job: Job) -> None:
    """Queues a failed or cancelled job again from its first step, and refuses any other."""
    if session.scalar(select(IS_REPLACED).where(Job.id == job.id)):
        raise Conflict(
            "This job has been replaced by newer work, so it cannot be tried again.",
            code="job_replaced",
        )
    if not _update(
        session,
        job,
        ("failed", "cancelled"),
        status="queued",
        queue=JOB_KINDS[job.kind].first_queue,
        interruptions=0,
        cancel_requested=False,
        stage=None,
        progress=0,
        error=None,
        finished_at=None,
        reported=False,
        **IDLE,
    ):
        raise Conflict(
            f"Only a failed or cancelled job can be retried; this one is {job.status}.",
            code="job_not_retryable",
        )


def _update(session: Session, job: Job, statuses: tuple[str, ...], **values: Any) -> bool:
    """Updates the job if it has one of these statuses, reloads it, and returns whether it did."""
    statement = update(Job).where(Job.id == job.id, Job.status.in_(statuses)).values(**values)
    changed = session.scalar(statement.returning(Job.id)) is not None
    session.refresh(job)
    return changed
