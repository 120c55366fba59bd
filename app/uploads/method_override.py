"""Honours tus's `X-HTTP-Method-Override`, for clients that cannot send PATCH or DELETE."""

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from app.uploads.routes import PREFIX


class MethodOverride:
    """Middleware that gives a request to the uploads' routes the method that its header names.

    It must be the outermost, so that access checks, limits and the audit log all see that method.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_tus = scope["type"] == "http" and scope["path"].startswith(PREFIX)
        if is_tus and (method := Headers(scope=scope).get("x-http-method-override")):
            # A copy, as the server frames its answer by the method that was really sent.
            scope = {**scope, "method": method.upper()}
        await self._app(scope, receive, send)
