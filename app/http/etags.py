"""Gives JSON answers an ETag, and checks the tags that clients send back.

With `If-None-Match`, a poller is told in a few bytes that nothing changed. With `If-Match`, a save
that was made from a stale copy is refused, so it cannot erase what someone else saved meanwhile.
"""

import hashlib
from http import HTTPStatus
from typing import Annotated

from fastapi import Header
from pydantic import BaseModel
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.core.errors import Refusal

IfMatch = Annotated[
    str | None,
    Header(
        alias="If-Match",
        description="The `ETag` that GET gave. If it is no longer current, the answer is 412.",
    ),
]


def etag_of(answer: BaseModel) -> str:
    """Returns the ETag that a GET route has when it returns this answer."""
    return _tag(answer.model_dump_json(by_alias=True).encode())


def check_unchanged(if_match: str | None, current: BaseModel) -> None:
    """Refuses with 412 unless `if_match` is absent, `*`, or holds the ETag of `current`.

    `current` is what GET would answer now. Read it under the lock that the write then holds.
    """
    if if_match is not None and not _holds(if_match, etag_of(current)):
        raise Refusal(
            "Someone else has changed this since it was loaded, so nothing was saved. "
            "Look at their change, and then save again.",
            HTTPStatus.PRECONDITION_FAILED,
            code="changed_meanwhile",
        )


def _tag(body: bytes) -> str:
    return f'"{hashlib.sha256(body).hexdigest()[:32]}"'


def _holds(header: str, tag: str) -> bool:
    # A proxy that compresses an answer marks its tag as weak, with `W/`. That one counts too.
    return header == "*" or tag in header


class ETags:
    """Middleware that tags JSON answers to GET, and answers 304 if the client has that tag."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "GET" or not scope["path"].startswith("/v1/"):
            return await self._app(scope, receive, send)
        start: Message | None = None

        async def tagging(message: Message) -> None:
            nonlocal start
            if (
                message.get("status") == 200
                and Headers(scope=message).get("content-type") == "application/json"
            ):
                start = message  # JSON comes in one piece, straight after
                return
            if start:
                headers = MutableHeaders(scope=start)
                headers["ETag"] = tag = _tag(message["body"])
                if _holds(Headers(scope=scope).get("if-none-match", ""), tag):
                    start["status"], message["body"] = 304, b""
                    del headers["Content-Length"]
                await send(start)
                start = None
            await send(message)

        await self._app(scope, receive, tagging)
