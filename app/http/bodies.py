"""Request bodies that are read whole, and their limit. A route that streams sets its own."""

import io
from typing import Annotated, Any

from fastapi import Depends, Request
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_JSON_BYTES = 10_000_000
MAX_FILE_BYTES = 200_000_000  # kinematics, masks and bundles, read only once a key is known


class BodyLimit:
    """Middleware that refuses a body once it passes its route's limit.

    Starlette's own limiter answers in plain text, where clients expect a problem.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0
        state = scope.setdefault("state", {})

        async def counting() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > (limit := state.get("body_limit", MAX_JSON_BYTES)):
                raise HTTPException(413, f"This body may hold {limit:,} bytes at most.")
            return message

        await self._app(scope, counting, send)


async def read_whole(request: Request, limit: int) -> bytes:
    """Returns a body that is a file itself, and refuses one of more than `limit` bytes."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise HTTPException(415, "Send the file itself as the body, as `curl --data-binary` does.")
    request.state.body_limit = limit
    # `request.body()` would hold all the chunks and their joined copy at once.
    body = io.BytesIO()
    async for chunk in request.stream():
        body.write(chunk)
    return body.getvalue()


async def _raw_body(request: Request) -> bytes:
    return await read_whole(request, MAX_FILE_BYTES)


# Declare it after the key, so that the body is not read for a stranger.
RawBody = Annotated[bytes, Depends(_raw_body)]


def raw_body_of(*media_types: str) -> dict[str, Any]:
    """Describes a raw body to OpenAPI."""
    schema = {"schema": {"type": "string", "format": "binary"}}
    return {"requestBody": {"required": True, "content": dict.fromkeys(media_types, schema)}}
