"""Who is calling, and what they may reach."""

import asyncio
from collections.abc import Awaitable, Callable
from hmac import compare_digest
from http import HTTPStatus
from typing import Annotated, NoReturn

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from app.accounts.keys import find_key
from app.accounts.roles import Role
from app.accounts.sessions import COOKIE, CSRF_HEADER, csrf_token, key_of_session
from app.accounts.tables import ApiKey
from app.core.errors import Refusal

BAD_KEYS_ALLOWED = 10  # from one address, until it has sent none for BAD_KEY_MEMORY seconds
BAD_KEY_MEMORY = 60
BAD_KEY_DELAY = 1.0  # seconds

_bearer = HTTPBearer(auto_error=False, description="A key from `surgiscore keys create`.")


def _look_up(request: Request, secret: str | None) -> ApiKey | None:
    """Returns the caller's key, by its bearer secret or, with none, by the browser's cookie."""
    with request.app.state.service.polling() as session:
        if secret:
            return find_key(session, secret)
        token = request.cookies.get(COOKIE, "")
        key = key_of_session(session, token) if token else None
    sent = request.headers.get(CSRF_HEADER, "").encode()
    if (
        key
        and request.method not in ("GET", "HEAD")
        and not compare_digest(sent, csrf_token(token).encode())
    ):
        raise Refusal(f"A change by cookie needs the session's {CSRF_HEADER}.", 403)
    return key


async def refuse_stranger(request: Request, tried_a_key: bool) -> NoReturn:
    """Raises 401, or a delayed 429 once an address has sent too many bad keys.

    Good keys are never slowed, or one broken client could lock out all behind its proxy.
    """
    failures = request.app.state.bad_keys
    address = request.client.host if request.client else None
    if tried_a_key:
        failures[address] = count = failures.get(address, 0) + 1
        if count > BAD_KEYS_ALLOWED:
            await asyncio.sleep(BAD_KEY_DELAY)
            headers = {"Retry-After": str(BAD_KEY_MEMORY)}
            raise Refusal("Too many bad keys came from this address.", 429, headers)
    raise Refusal(
        "Send an API key as `Authorization: Bearer KEY`, one that is not expired or revoked.",
        HTTPStatus.UNAUTHORIZED,
        {"WWW-Authenticate": "Bearer"},
    )


def _key_with(*roles: Role, whole_site: bool = False) -> Callable[..., Awaitable[ApiKey]]:
    """Returns a dependency that gives the caller's key, or refuses one with none of these roles.

    With `whole_site`, it also refuses a key that is bound to one surgeon.
    """

    async def authenticate(
        request: Request, given: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
    ) -> ApiKey:
        key = await run_in_threadpool(_look_up, request, given.credentials if given else None)
        if not key:
            await refuse_stranger(request, bool(given))
        request.state.key = key
        if key.role not in roles:
            raise Refusal(
                f"This needs the role {' or '.join(roles)}; the key's is {key.role}.", 403
            )
        if whole_site and key.surgeon:
            raise Refusal("This shows other surgeons' data, and the key is bound to one.", 403)
        return key

    return authenticate


_READERS = (Role.viewer, Role.rater, Role.admin)
AnyKey = Annotated[ApiKey, Depends(_key_with(*Role))]
Uploader = Annotated[ApiKey, Depends(_key_with(Role.uploader, Role.admin))]
Viewer = Annotated[ApiKey, Depends(_key_with(*_READERS))]
SiteViewer = Annotated[ApiKey, Depends(_key_with(*_READERS, whole_site=True))]
Rater = Annotated[ApiKey, Depends(_key_with(Role.rater, Role.admin))]
Admin = Annotated[ApiKey, Depends(_key_with(Role.admin))]
