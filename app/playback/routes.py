"""Routes that serve a case's MP4 copy, its original files and its tool masks."""

import base64
from contextlib import suppress
from math import isqrt
from typing import Annotated
from uuid import UUID

import numpy as np
from fastapi import APIRouter, Header, Path, Response
from safetensors.numpy import load

from app.accounts.access import Admin, Viewer
from app.assessments.current import find_assessment
from app.assessments.schemas import Sequences
from app.cases.scope import get_case
from app.core.errors import NotFound
from app.core.storage import features_folder, playback_key, signal_key, video_key
from app.http.dependencies import Backend, Dispatcher
from app.http.ranges import ranged_response
from app.playback.copies import copy_state, order_copy
from app.playback.schemas import PlaybackState, ToolMasks

router = APIRouter(prefix="/v1", tags=["playback"])

MP4, BYTES = "video/mp4", "application/octet-stream"
BOX_BYTES = 4  # a stored mask's row starts with its box, a byte for each edge

Range = Annotated[str | None, Header()]


@router.get("/cases/{case_id}/playback")
def read_playback(
    case_id: UUID, key: Viewer, service: Backend, dispatcher: Dispatcher
) -> PlaybackState:
    """Whether the MP4 copy is ready. Unless the site has turned that off, asking orders it."""
    with service.reading() as session:
        state = copy_state(session, get_case(session, key, case_id))
    if state.status == "absent" and service.settings.prepare_playback:
        with suppress(NotFound):  # it is not analysed yet
            return prepare_playback(case_id, key, service, dispatcher)
    return state


@router.post("/cases/{case_id}/playback", status_code=202)
def prepare_playback(
    case_id: UUID, key: Viewer, service: Backend, dispatcher: Dispatcher
) -> PlaybackState:
    """Have the MP4 copy made, if it is absent or failed. The case must be analysed."""
    with service.transaction() as session:
        case = get_case(session, key, case_id, lock=True)
        find_assessment(session, key, case.id)  # raises if the case has none
        order_copy(session, case)
        state = copy_state(session, case)
    dispatcher.nudge()
    return state


@router.get(
    "/cases/{case_id}/video", response_class=Response, responses={200: {"content": {MP4: {}}}}
)
def watch_video(
    case_id: UUID, key: Viewer, service: Backend, dispatcher: Dispatcher, range: Range = None
) -> Response:
    """The stream's pictures as one MP4. It answers 404 until the copy is made: see `playback`."""
    read_playback(case_id, key, service, dispatcher)
    with service.reading() as session:
        case = get_case(session, key, case_id)
        state = copy_state(session, case)
    if state.status != "ready" or not case.playback_job_id:
        raise NotFound(f"Playback is {state.status}. {state.reason or ''}".strip())
    return ranged_response(service.storage, playback_key(case.id, case.playback_job_id), MP4, range)


@router.get(
    "/cases/{case_id}/files/{position}",
    response_class=Response,
    responses={200: {"content": {BYTES: {}}}},
)
def download_original(
    case_id: UUID,
    position: Annotated[
        int, Path(ge=0, le=10**6, description="The file's place in the case, from 0.")
    ],
    key: Admin,
    service: Backend,
    range: Range = None,
) -> Response:
    """A file as it was uploaded, with everything that may identify the patient."""
    with service.reading() as session:
        case = get_case(session, key, case_id)
    if case.video_removed_at:
        raise NotFound("The video was removed by retention.")
    return ranged_response(service.storage, video_key(case.id, position), BYTES, range)


@router.get("/cases/{case_id}/tool-masks")
def read_tool_masks(case_id: UUID, key: Viewer, service: Backend) -> ToolMasks:
    """The instruments found at each sample. Empty where the sample does not count."""
    with service.reading() as session:
        row = find_assessment(session, key, case_id)
        usable = Sequences.model_validate_json(row.sequences).usable
    stored = None
    if row.masks_by:
        stored = service.storage.read(signal_key(features_folder(case_id), row.masks_by))
    if not stored:
        raise NotFound("This case has no tool masks.")
    rows = load(stored)["values"] * np.array(usable, np.uint8)[:, None]
    return ToolMasks(
        side=isqrt(8 * (rows.shape[1] - BOX_BYTES)),
        boxes=(rows[:, :BOX_BYTES] / 255).round(3).tolist(),
        bits=base64.b64encode(rows[:, BOX_BYTES:].tobytes()).decode(),
    )
