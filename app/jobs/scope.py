"""Which jobs a key may see."""

from functools import lru_cache
from typing import Any
from uuid import UUID

from sqlalchemy import Select, bindparam, select
from sqlalchemy.orm import Session

from app.accounts.tables import ApiKey
from app.cases.scope import Reach
from app.cases.tables import Case, lock_case
from app.core.errors import NotFound
from app.jobs.tables import Job


def visible_jobs(reach: Reach) -> Select[Any]:
    if limits := reach.limits:
        return select(Job).join(Case, Case.id == Job.case_id).where(*limits)
    return select(Job)


@lru_cache(1000)
def _job_by_id(reach: Reach) -> Select[Any]:
    """Returns the query for one job within a key's reach.

    It is cached, as jobs are polled and building a query costs more than running it.
    """
    return visible_jobs(reach).where(Job.id == bindparam("id"))


def get_job(session: Session, key: ApiKey, job_id: UUID) -> Job:
    if job := session.scalar(_job_by_id(Reach.of(key)), {"id": job_id}):
        return job
    raise NotFound("There is no such job.")


def get_locked_job(session: Session, key: ApiKey, job_id: UUID) -> Job:
    """Returns a job to change. Its case is locked, so it can be neither deleted nor replaced."""
    if case_id := session.scalar(select(Job.case_id).where(Job.id == job_id)):
        lock_case(session, case_id)
    return get_job(session, key, job_id)
