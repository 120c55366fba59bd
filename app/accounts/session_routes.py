"""Routes with which a browser signs in and out."""

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from app.accounts.access import AnyKey, refuse_stranger
from app.accounts.keys import find_key
from app.accounts.schemas import KeyOut
from app.accounts.sessions import (
    COOKIE,
    LIFETIME,
    close_session,
    csrf_token,
    key_of_session,
    open_session,
)
from app.accounts.tables import ApiKey
from app.core.schemas import Input, Output
from app.http.dependencies import Backend

router = APIRouter(prefix="/v1/session", tags=["browser sessions"])


class SignIn(Input):
    key: str = Field(max_length=200)


class SessionOut(Output):
    user: KeyOut | None = Field(description="Null if nobody is signed in.")
    csrf_token: str | None = Field(description="Send as `X-CSRF-Token` with every change.")


@router.post("")
async def sign_in(
    given: SignIn, request: Request, response: Response, service: Backend
) -> SessionOut:
    """Exchange a key for an HttpOnly cookie, so that a page need not keep the key."""

    def start() -> tuple[ApiKey, str] | None:
        with service.transaction() as session:
            key = find_key(session, given.key.strip())
            return (key, open_session(session, key)) if key else None

    if not (started := await run_in_threadpool(start)):
        await refuse_stranger(request, tried_a_key=True)
    request.state.key, token = started
    response.set_cookie(
        COOKIE,
        token,
        max_age=int(LIFETIME.total_seconds()),
        httponly=True,
        samesite="strict",
        secure=request.url.scheme == "https",
    )
    return SessionOut(user=KeyOut.model_validate(started[0]), csrf_token=csrf_token(token))


@router.get("")
def read_session(request: Request, service: Backend) -> SessionOut:
    """Who the cookie stands for."""
    token = request.cookies.get(COOKIE, "")
    with service.reading() as session:
        if key := key_of_session(session, token):
            return SessionOut(user=KeyOut.model_validate(key), csrf_token=csrf_token(token))
    return SessionOut(user=None, csrf_token=None)


@router.delete("", status_code=204)
def sign_out(request: Request, response: Response, _: AnyKey, service: Backend) -> None:
    """End the session."""
    with service.transaction() as session:
        close_session(session, request.cookies.get(COOKIE, ""))
    response.delete_cookie(COOKIE)
