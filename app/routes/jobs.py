from uuid import UUID

from fastapi import APIRouter

from app import queue
from app.access import AnyKey, Backend, Dispatcher, Uploader
from app.paging import Paging, matching
from app.schemas.cases import JobOut
from app.schemas.common import Page
from app.scope import get_job, visible_jobs

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])


@router.get("")
def list_jobs(
    key: AnyKey,
    service: Backend,
    paging: Paging,
    status: queue.JobStatus | None = None,
    kind: queue.JobKind | None = None,
    case_id: UUID | None = None,
) -> Page[JobOut]:
    """Jobs, newest first."""
    query = matching(visible_jobs(key), status=status, kind=kind, case_id=case_id)
    with service.reading() as session:
        return paging.of(session, query, JobOut.model_validate)


@router.get("/{job_id}")
def read_job(job_id: UUID, key: AnyKey, service: Backend) -> JobOut:
    """A job's status, stage, progress and time left."""
    with service.reading() as session:
        return JobOut.model_validate(get_job(session, key, job_id))


@router.post("/{job_id}/cancel", status_code=202)
def cancel_job(job_id: UUID, key: Uploader, service: Backend) -> JobOut:
    """Cancel a queued job at once, or a running one within seconds."""
    with service.transaction() as session:
        job = get_job(session, key, job_id)
        queue.cancel(session, job)
        return JobOut.model_validate(job)


@router.post("/{job_id}/retry", status_code=202)
def retry_job(job_id: UUID, key: Uploader, service: Backend, dispatcher: Dispatcher) -> JobOut:
    """Queue a failed or cancelled job again."""
    with service.transaction() as session:
        job = get_job(session, key, job_id)
        queue.retry(session, job)
    dispatcher.nudge()
    return JobOut.model_validate(job)
