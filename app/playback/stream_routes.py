"""Routes that stream a case as HLS, and serve its thumbnails."""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from http import HTTPStatus
from typing import Annotated, Any
from uuid import UUID

from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import select
from sqlalchemy.orm import Session
from starlette.requests import ClientDisconnect

from app.accounts.access import Viewer
from app.accounts.tables import ApiKey
from app.assessments.current import find_assessment
from app.cases.scope import get_case
from app.core.errors import NotFound, Refusal
from app.core.schemas import Seconds
from app.core.service import Service
from app.http.dependencies import Backend, Dispatcher
from app.playback import cache, pieces
from app.playback.findings import automatic_stretches
from app.playback.hiding import Hiding, find_hiding
from app.playback.pieces import PieceId
from app.playback.playlist import segment_count, write_playlist
from app.playback.schemas import StreamState
from app.playback.state import order_stream, stream_state
from app.playback.stretches import union
from app.playback.tables import Piece

router = APIRouter(prefix="/v1/cases/{case_id}", tags=["playback"])

PLAYLIST, SEGMENT, JPEG = "application/vnd.apple.mpegurl", "video/mp2t", "image/jpeg"
POLL_SECONDS = 0.025
WAIT_SECONDS = 30  # for a piece, after which the player is told to try again
TRY_AGAIN = {"Retry-After": "2"}

Version = Annotated[
    str | None,
    Query(description="The stream's `version`. It only makes the address new for a player."),
]


def _serving(media_type: str) -> dict[str, Any]:
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}


@router.get("/stream")
def read_stream(case_id: UUID, key: Viewer, service: Backend) -> StreamState:
    """Whether the case can be streamed, and what is hidden. A player should poll it."""
    with service.reading() as session:
        case = get_case(session, key, case_id)
        hiding = find_hiding(session, case)
        state = StreamState.model_validate(stream_state(session, case, hiding))
        if hiding and state.status == "ready":
            state.version = hiding.version
            state.hidden = union([*automatic_stretches(session, hiding), *hiding.hidden])
        return state


@router.post("/stream", status_code=202)
def prepare_stream(
    case_id: UUID, key: Viewer, service: Backend, dispatcher: Dispatcher
) -> StreamState:
    """Order what an analysed case lacks, if its stream is absent or failed. Most lack nothing."""
    with service.transaction() as session:
        case = get_case(session, key, case_id, lock=True)
        find_assessment(session, key, case.id)  # raises if the case has none
        order_stream(session, case, find_hiding(session, case))
    dispatcher.nudge()
    return read_stream(case_id, key, service)


@router.get("/stream.m3u8", **_serving(PLAYLIST))
def watch_stream(
    case_id: UUID, key: Viewer, service: Backend, dispatcher: Dispatcher, version: Version = None
) -> Response:
    """The whole case as HLS, on the assessment's clock, with no sound and nobody in it.

    Send the key with each segment's request too.
    """
    if read_stream(case_id, key, service).status == "absent":
        prepare_stream(case_id, key, service, dispatcher)
    with service.reading() as session:
        hiding = _streamable(session, key, case_id)
        playlist = write_playlist(hiding.verdict.coverage.duration_seconds, hiding.version)
    return Response(playlist, media_type=PLAYLIST)


@router.get("/stream/{version}/{number}.ts", **_serving(SEGMENT))
async def watch_segment(
    case_id: UUID,
    version: Annotated[str, Path(description="An outdated one gives the present pictures too.")],
    number: Annotated[int, Path(ge=0, le=10**6)],
    key: Viewer,
    service: Backend,
    request: Request,
) -> Response:
    """A segment of the playlist. If it is not cached, the answer waits while a worker makes it.

    The audit log calls this `watch_video` or, with the header `Purpose: prefetch`, `preload_video`.
    """

    def ask(session: Session, hiding: Hiding) -> PieceId:
        count = segment_count(hiding.verdict.coverage.duration_seconds)
        if number >= count:
            raise NotFound(f"The case has {count} segments, which count from 0.")
        piece = PieceId(case_id, hiding.version, "segment", number)
        pieces.ask(session, piece)
        pieces.ask_ahead(session, piece, count, key.id)
        return piece

    return Response(await _fetch(request, service, key, case_id, ask), media_type=SEGMENT)


@router.get("/thumbnail", **_serving(JPEG))
async def read_thumbnail(
    case_id: UUID,
    key: Viewer,
    service: Backend,
    request: Request,
    time: Annotated[Seconds, Query()] = 0,
    version: Version = None,
) -> Response:
    """The sample nearest to `time`, under the same rules as the stream. A hidden one is black."""

    def ask(session: Session, hiding: Hiding) -> PieceId:
        coverage = hiding.verdict.coverage
        sample = max(0, min(round(time * coverage.sample_rate), coverage.samples - 1))
        piece = PieceId(case_id, hiding.version, "thumbnail", sample)
        pieces.ask(session, piece)
        return piece

    return Response(await _fetch(request, service, key, case_id, ask), media_type=JPEG)


def _streamable(session: Session, key: ApiKey, case_id: UUID, *, lock: bool = False) -> Hiding:
    """Returns what is hidden in a case that can be streamed, and refuses any other case."""
    case = get_case(session, key, case_id, lock=lock)
    hiding = find_hiding(session, case)
    state = stream_state(session, case, hiding)
    if hiding and state.status == "ready":
        return hiding
    detail = f"Playback is {state.status}. {state.reason or ''}".strip()
    if state.status == "preparing":
        raise Refusal(detail, HTTPStatus.SERVICE_UNAVAILABLE, TRY_AGAIN)
    raise NotFound(detail)


async def _fetch(
    request: Request,
    service: Service,
    key: ApiKey,
    case_id: UUID,
    ask: Callable[[Session, Hiding], PieceId],
) -> bytes:
    """Asks for a piece and waits for it. If what is hidden changes meanwhile, it asks anew."""

    def ask_in_transaction() -> PieceId:
        with service.transaction() as session:
            return ask(session, _streamable(session, key, case_id, lock=True))

    gives_up = time.monotonic() + WAIT_SECONDS
    while time.monotonic() < gives_up:
        piece = await run_in_threadpool(ask_in_transaction)
        is_waiting = partial(run_in_threadpool, _is_waiting, service, piece)
        while await is_waiting() and time.monotonic() < gives_up:
            if await request.is_disconnected():  # as when the viewer seeks
                await run_in_threadpool(pieces.stop_asking, service, piece)
                raise ClientDisconnect
            await asyncio.sleep(POLL_SECONDS)
        if content := await run_in_threadpool(_collect, service, key, piece):
            return content
    raise Refusal(
        f"No worker of the playback queue made this within {WAIT_SECONDS} s.",
        HTTPStatus.SERVICE_UNAVAILABLE,
        TRY_AGAIN,
    )


def _is_waiting(service: Service, piece: PieceId) -> bool:
    with service.polling() as session:
        return session.scalar(select(Piece.due).where(piece.row)) is not None


def _collect(service: Service, key: ApiKey, piece: PieceId) -> bytes | None:
    """Returns a piece's bytes, or None if it is not made, was evicted or is outdated."""
    with service.reading() as session:
        row = session.execute(select(Piece.size, Piece.error).where(piece.row)).first()
    if row and row.error:
        cache.forget(service, piece)  # so that the player's next request tries again
        raise Refusal(f"The pictures could not be made. {row.error}", 500)
    if not row or row.size is None:
        return None
    if not (content := service.storage.read(piece.storage_key)):  # as after a restore
        cache.forget(service, piece)
        return None
    with service.reading() as session:
        is_current = _streamable(session, key, piece.case_id).version == piece.version
    return content if is_current else None
