"""Who is calling, and what they may reach."""

from collections.abc import Callable
from http import HTTPStatus
from typing import Annotated, Any
from uuid import UUID

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from app.errors import NotFound, Refusal
from app.keys import find_key
from app.roles import Role
from app.service import Service
from app.sweeper import Sweeper
from app.tables import ApiKey, Case, Job, lock_case

_bearer = HTTPBearer(auto_error=False, description="A key from `surgiscore keys create`.")


async def _service(request: Request) -> Service:
    return request.app.state.service


async def _sweeper(request: Request) -> Sweeper:
    return request.app.state.sweeper


Backend = Annotated[Service, Depends(_service)]
Dispatcher = Annotated[Sweeper, Depends(_sweeper)]


def _key_with(*roles: Role) -> Callable[..., ApiKey]:
    def authenticate(
        service: Backend, given: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
    ) -> ApiKey:
        with service.transaction() as session:
            key = given and find_key(session, given.credentials)
        if not key:
            raise Refusal(
                "Send a valid API key as `Authorization: Bearer KEY`.",
                HTTPStatus.UNAUTHORIZED,
                {"WWW-Authenticate": "Bearer"},
            )
        if key.role not in roles:
            raise Refusal(
                f"This needs the role {' or '.join(roles)}; the key's is {key.role}.",
                HTTPStatus.FORBIDDEN,
            )
        return key

    return authenticate


AnyKey = Annotated[ApiKey, Depends(_key_with(*Role))]
Uploader = Annotated[ApiKey, Depends(_key_with(Role.uploader, Role.admin))]
Viewer = Annotated[ApiKey, Depends(_key_with(Role.viewer, Role.rater, Role.admin))]
Rater = Annotated[ApiKey, Depends(_key_with(Role.rater, Role.admin))]
Admin = Annotated[ApiKey, Depends(_key_with(Role.admin))]


def visible_cases(key: ApiKey) -> Select[Any]:
    """An uploader sees only what it sent."""
    query = select(Case)
    return query.where(Case.uploaded_by == key.id) if key.role == Role.uploader else query


def visible_jobs(key: ApiKey) -> Select[Any]:
    if (limits := visible_cases(key).whereclause) is None:
        return select(Job)
    return select(Job).join(Case, Case.id == Job.case_id).where(limits)


def get_case(session: Session, key: ApiKey, case_id: UUID, *, lock: bool = False) -> Case:
    query = visible_cases(key).where(Case.id == case_id)
    if lock:
        lock_case(session, case_id)
    if case := session.scalar(query):
        return case
    raise NotFound("There is no such case.")


def get_job(session: Session, key: ApiKey, job_id: UUID) -> Job:
    if job := session.scalar(visible_jobs(key).where(Job.id == job_id)):
        return job
    raise NotFound("There is no such job.")


def check_rater(key: ApiKey, rater: str | None) -> None:
    """A rater must not be able to overwrite a colleague's rating."""
    if key.role != Role.admin and rater not in (None, key.name):
        raise Refusal(
            f"This key rates as {key.name!r}. Only an admin may act for another rater.",
            HTTPStatus.FORBIDDEN,
        )
