"""Bounds the bodies that are read into memory. A route that streams sets its own limits."""

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 10_000_000


class BodyLimit:
    """Starlette's own limiter answers in plain text, where clients expect a problem."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received, state = 0, scope.setdefault("state", {})

        async def counting() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > MAX_BODY_BYTES and not state.get("streaming"):
                raise HTTPException(413, f"This body may hold {MAX_BODY_BYTES:,} bytes at most.")
            return message

        await self._app(scope, counting, send)
