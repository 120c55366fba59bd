"""Routes that list, follow, cancel and retry jobs."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from fastapi.sse import format_sse_event
from sqlalchemy import select

from app.accounts.access import AnyKey, Uploader
from app.cases.references import references_of
from app.cases.scope import Reach
from app.core.errors import NotFound
from app.core.schemas import Page
from app.http.dependencies import Backend, Dispatcher
from app.http.paging import Paging, matching
from app.jobs import queue
from app.jobs.kinds import JobKindName
from app.jobs.schemas import JobOut, ListedJob
from app.jobs.scope import get_job, get_locked_job, visible_jobs
from app.jobs.tables import UNFINISHED, Job, JobStatus

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])

EVENTS = "text/event-stream"
POLL_SECONDS = 0.5
STREAM_SECONDS = 60


@router.get("")
def list_jobs(
    key: AnyKey,
    service: Backend,
    paging: Paging,
    status: JobStatus | None = None,
    kind: JobKindName | None = None,
    case_id: UUID | None = None,
    replaced: Annotated[
        bool | None, Query(description="False leaves out those that a newer job has replaced.")
    ] = None,
) -> Page[ListedJob]:
    """Jobs, newest first. Those that need attention are `status=failed&replaced=false`."""
    query = matching(visible_jobs(Reach.of(key)), status=status, kind=kind, case_id=case_id)
    if replaced is not None:
        query = query.where(queue.IS_REPLACED if replaced else ~queue.IS_REPLACED)
    with service.reading() as session:
        jobs, next_cursor = paging.rows(session, query)
        listed = select(Job.id).where(Job.id.in_([job.id for job in jobs]))
        replaced_ids = set(session.scalars(listed.where(queue.IS_REPLACED)))
        references = references_of(session, [job.case_id for job in jobs])
        items = [
            ListedJob(
                **dict(JobOut.model_validate(job)),
                reference=references.get(job.case_id),
                replaced=job.id in replaced_ids,
            )
            for job in jobs
        ]
    return Page(items=items, next_cursor=next_cursor)


@router.get("/{job_id}")
def read_job(job_id: UUID, key: AnyKey, service: Backend) -> JobOut:
    """A job's status, stage, progress and time left."""
    with service.polling() as session:
        return JobOut.model_validate(get_job(session, key, job_id))


@router.get("/{job_id}/events", response_class=Response, responses={200: {"content": {EVENTS: {}}}})
async def follow_job(job_id: UUID, key: AnyKey, service: Backend) -> Response:
    """Server-sent events: the job, whenever it changes.

    The stream closes when the job ends, and every minute so that the key is checked again.
    """
    first = await run_in_threadpool(read_job, job_id, key, service)

    async def changes() -> AsyncIterator[bytes]:
        job, sent = first, None
        for _ in range(round(STREAM_SECONDS / POLL_SECONDS)):
            if job != sent:
                yield format_sse_event(data_str=job.model_dump_json(), retry=500)
            sent = job
            if job.status not in UNFINISHED:
                return
            await asyncio.sleep(POLL_SECONDS)
            try:
                job = await run_in_threadpool(read_job, job_id, key, service)
            except NotFound:  # deleted with its case
                return

    return StreamingResponse(changes(), headers={"X-Accel-Buffering": "no"}, media_type=EVENTS)


@router.post("/{job_id}/cancel", status_code=202)
def cancel_job(job_id: UUID, key: Uploader, service: Backend) -> JobOut:
    """Cancel a queued job at once, or a running one within seconds."""
    with service.transaction() as session:
        job = get_locked_job(session, key, job_id)
        queue.cancel(session, job)
        return JobOut.model_validate(job)


@router.post("/{job_id}/retry", status_code=202)
def retry_job(job_id: UUID, key: Uploader, service: Backend, dispatcher: Dispatcher) -> JobOut:
    """Queue a failed or cancelled job again.

    Any other is refused with the code `job_not_retryable`, and one that a newer job has replaced
    with `job_replaced`.
    """
    with service.transaction() as session:
        job = get_locked_job(session, key, job_id)
        queue.retry(session, job)
    dispatcher.nudge()
    return JobOut.model_validate(job)
