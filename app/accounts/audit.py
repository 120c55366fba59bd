"""Records who viewed, changed, exported or deleted what. Entries outlive what they describe."""

import asyncio
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any
from uuid import UUID

from cachetools import TTLCache
from sqlalchemy import insert
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.accounts.tables import AuditEntry
from app.core.service import Service
from app.core.tables import new_id

# These routes show no patient's or surgeon's data, and most are polled.
UNAUDITED_VIEWS = (
    "read_job",
    "list_jobs",
    "list_workers",
    "list_procedures",
    "read_procedure",
    "read_readiness",
    "follow_job",
    "read_playback",
    "read_stream",
    "watch_stream",  # the playlist, which holds no picture
    "read_offset",
    "read_upload",
    "read_metrics",
    "describe_uploads",
)
REPEAT_SECONDS = 300  # one key's repeated views of one thing count once in this time
NEVER_MERGED = ("export_", "download_")  # how the actions begin by which data leaves as a file

_INSERT = insert(AuditEntry)


class Audit:
    """Middleware that writes an audit entry for each request made with a key.

    It writes before the answer is sent, so nothing is shown that was not recorded.

    An entry is about the first id in the path, unless the route sets `request.state.audited_ids`.
    A route that exports many cases sets `request.state.exported_ids`.
    """

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._service = app, service
        self._recent: TTLCache[object, bool] = TTLCache(50_000, REPEAT_SECONDS)
        self._waiting: deque[tuple[list[dict[str, Any]], Future[None]]] = deque()
        self._writer = ThreadPoolExecutor(1, "audit")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        state = scope.setdefault("state", {})

        async def recording(message: Message) -> None:
            if message["type"] == "http.response.start" and "key" in state:
                await self._record(scope, message["status"])
            await send(message)

        await self._app(scope, receive, recording)

    async def _record(self, scope: Scope, status: int) -> None:
        state, action = scope["state"], _action(scope)
        if status >= 400 and status != 403:
            return
        if status != 403 and action in UNAUDITED_VIEWS:
            return
        targets = state.get("audited_ids") or _ids_in(scope["path_params"].values())[:1] or [None]
        is_view = scope["method"] in ("GET", "HEAD") and not action.startswith(NEVER_MERGED)
        repeatable = is_view or action == "append_to_upload"
        signature = (state["key"].id, action, status, *targets)
        if repeatable and signature in self._recent:
            return
        who = {"key_id": state["key"].id, "actor": state["key"].name}
        address = scope["client"][0] if scope["client"] else None
        common = who | {"action": action, "status": status, "address": address}
        entries = [common | {"id": new_id(), "target_id": t, "part_of": None} for t in targets]
        exported = common | {"part_of": entries[0]["id"]}
        entries += [
            exported | {"id": new_id(), "target_id": case_id}
            for case_id in sorted(state.get("exported_ids", ()))
        ]
        stored = Future[None]()
        stored.set_running_or_notify_cancel()  # so that a dropped request cannot cancel it
        self._waiting.append((entries, stored))
        self._writer.submit(self._store_waiting)
        await asyncio.wrap_future(stored)
        self._recent[signature] = True

    def _store_waiting(self) -> None:
        """Stores all waiting entries, so those that came while the disk was busy share a commit."""
        if not (batch := [self._waiting.popleft() for _ in range(len(self._waiting))]):
            return
        try:
            with self._service.engine.begin() as connection:
                connection.execute(_INSERT, [entry for entries, _ in batch for entry in entries])
        except Exception as error:
            for _, stored in batch:
                stored.set_exception(error)
        else:
            for _, stored in batch:
                stored.set_result(None)


def _action(scope: Scope) -> str:
    """Returns what a request did. That is its route's name, but for a segment of the stream.

    A player buffers segments as its page opens, and may say that nobody is watching them yet.
    """
    if scope["route"].name != "watch_segment":
        return scope["route"].name
    return "preload_video" if Headers(scope=scope).get("purpose") == "prefetch" else "watch_video"


def _ids_in(values: Iterable[str]) -> list[UUID]:
    ids = []
    for value in values:
        with suppress(ValueError):
            ids.append(UUID(value))
    return ids
