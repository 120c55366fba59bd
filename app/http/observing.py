"""Gives each request an id, a log line, a place in the metrics and the headers that all share."""

import logging
import time
from uuid import uuid4

from prometheus_client import Histogram
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.core import logs

REQUEST_SECONDS = Histogram(
    "surgiscore_request_seconds", "Time to answer a request.", ["route", "status"], registry=None
)

log = logging.getLogger("app.requests")

EVERY_RESPONSE = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}
POLICY = "default-src 'self'; object-src 'none'; base-uri 'none'; "
POLICY += "form-action 'self'; frame-ancestors 'none'; "
POLICY += "media-src 'self' blob:"  # hls.js feeds the video through a blob's address
# Swagger UI starts from an inline script. It too may reach no other host.
DOCS_POLICY = "default-src 'self' 'unsafe-inline' data:; frame-ancestors 'none'"


class Observing:
    """Middleware that times and logs each request, and adds the shared response headers."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began = time.perf_counter()
        status = 500  # unless an answer starts
        request_id = uuid4().hex
        logs.request_id.set(request_id)

        async def with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                headers = MutableHeaders(scope=message)
                headers.update(EVERY_RESPONSE | {"X-Request-Id": request_id})
                headers["Content-Security-Policy"] = (
                    DOCS_POLICY if scope["path"] == "/docs" else POLICY
                )
                if scope["path"].startswith("/v1/uploads"):
                    headers["Tus-Resumable"] = "1.0.0"
            await send(message)

        try:
            await self._app(scope, receive, with_headers)
        finally:
            # Only the route's name is logged, as the path and query can name a surgeon.
            route = getattr(scope.get("route"), "name", "unknown")
            seconds = time.perf_counter() - began
            REQUEST_SECONDS.labels(route, f"{status // 100}xx").observe(seconds)
            quiet = scope["method"] == "GET" and status < 400  # polls would drown the rest
            fields = {"route": route, "status": status, "seconds": round(seconds, 4)}
            log.log(logging.DEBUG if quiet else logging.INFO, "Request answered.", extra=fields)
