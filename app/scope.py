"""Which cases and jobs a key may see, and in whose name it may act."""

from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, Select, select
from sqlalchemy.orm import Session

from app.errors import NotFound, Refusal
from app.roles import Role
from app.tables import ApiKey, Case, Job, lock_case


def case_limits(key: ApiKey) -> list[ColumnElement[bool]]:
    """An uploader sees only what it sent, and a surgeon's key only that surgeon's cases."""
    limits = [Case.uploaded_by == key.name] if key.role == Role.uploader else []
    return [*limits, Case.surgeon == key.surgeon] if key.surgeon else limits


def visible_cases(key: ApiKey) -> Select[Any]:
    return select(Case).where(*case_limits(key))


def visible_jobs(key: ApiKey) -> Select[Any]:
    if limits := case_limits(key):
        return select(Job).join(Case, Case.id == Job.case_id).where(*limits)
    return select(Job)


def get_case(session: Session, key: ApiKey, case_id: UUID, *, lock: bool = False) -> Case:
    if lock:
        lock_case(session, case_id)
    if case := session.scalar(visible_cases(key).where(Case.id == case_id)):
        return case
    raise NotFound("There is no such case.")


def get_job(session: Session, key: ApiKey, job_id: UUID) -> Job:
    if job := session.scalar(visible_jobs(key).where(Job.id == job_id)):
        return job
    raise NotFound("There is no such job.")


def check_rater(key: ApiKey, rater: str | None) -> None:
    """A rater must not be able to overwrite a colleague's rating."""
    if key.role != Role.admin and rater not in (None, key.name):
        raise Refusal(f"This key rates as {key.name!r}. Only an admin may act for another.", 403)


def check_surgeon(key: ApiKey, surgeon: str | None) -> None:
    if key.surgeon and surgeon != key.surgeon:
        raise Refusal(f"This key is bound to the surgeon {key.surgeon!r}.", 403)
