"""The streamer: the process that makes segments and thumbnails while viewers wait for them."""

import faulthandler
import logging
import time
from uuid import UUID

import cv2
import numpy as np

from app.cases.tables import Case
from app.core.service import Service
from app.core.settings import Settings
from app.playback import cache, pieces
from app.playback.cache import MadePiece
from app.playback.hiding import Hiding, find_hiding
from app.playback.pieces import PieceId
from app.playback.playlist import segment_times
from app.playback.schemas import CoveredArea, HiddenStretch
from app.playback.withdrawal import delete_outdated
from models.scene.text.finder import text_finder
from worker.runtime.runner import OUTAGES, explain
from worker.runtime.stages import unreported_stage
from worker.store.playback import open_playback
from worker.video.playback.segments import Playback

log = logging.getLogger(__name__)

THUMBNAIL_HEIGHT = 360
MOST_OPEN_CASES = 4  # each holds a decoder, and the frames around its last segment
IDLE_SECONDS = 30  # after which a case counts as no longer watched
BUSY_POLL_SECONDS, IDLE_POLL_SECONDS, OUTAGE_POLL_SECONDS = 0.02, 0.1, 1.0
HANG_SECONDS = 60


class Streamer:
    """Makes the pieces that are asked for. It keeps cases open, so that decoding carries on."""

    def __init__(self, service: Service, works_ahead: bool = True) -> None:
        self._service = service
        self._works_ahead = works_ahead
        # By case and version, with the time of its last use. The least recently used is first.
        self._open: dict[tuple[UUID, str], tuple[Playback, float]] = {}

    @property
    def is_watched(self) -> bool:
        return bool(self._open)

    def make_next(self) -> bool:
        """Makes the piece that is due first, or records why not. Returns False if none waits."""
        if not (piece := pieces.claim_next(self._service, self._works_ahead)):
            return False
        with self._service.reading() as session:
            case = session.get(Case, piece.case_id)
            hiding = find_hiding(session, case) if case else None
        if not hiding or hiding.version != piece.version:
            delete_outdated(self._service, piece.case_id)
            return True
        try:
            cache.store(self._service, piece, self._make(piece, hiding))
        except OUTAGES:
            self.close()
            raise
        except Exception as error:
            self.close()  # its decoder may be in any state
            pieces.fail(self._service, piece, explain(error))
        return True

    def close(self, idle_seconds: float = 0) -> None:
        """Closes the cases that have been idle so long, which frees the space of deleted ones."""
        for name, (playback, used) in list(self._open.items()):
            if time.monotonic() - used >= idle_seconds:
                del self._open[name]
                playback.close()

    def _make(self, piece: PieceId, hiding: Hiding) -> MadePiece:
        playback, coverage = self._playback(hiding), hiding.verdict.coverage
        if piece.kind == "thumbnail":
            still = playback.still(piece.number / coverage.sample_rate, THUMBNAIL_HEIGHT)
            return MadePiece(still or _black_jpeg(playback))
        segment = playback.segment(*segment_times(piece.number, coverage.duration_seconds))
        # What people hid is in their own tables.
        hidden = [
            HiddenStretch(start=each.start, end=each.end, reasons=[each.reason])
            for each in segment.hidden
            if each.reason != "by_hand"
        ]
        covered = [
            CoveredArea.model_validate(each) for each in segment.covered if each.reason != "region"
        ]
        return MadePiece(segment.video, hidden, covered)

    def _playback(self, hiding: Hiding) -> Playback:
        name = hiding.case.id, hiding.version
        if name in self._open:
            playback, _ = self._open.pop(name)
        else:
            if len(self._open) >= MOST_OPEN_CASES:
                oldest, _ = self._open.pop(next(iter(self._open)))
                oldest.close()
            playback = open_playback(self._service, hiding, unreported_stage, "never")
        self._open[name] = playback, time.monotonic()
        return playback


def _black_jpeg(playback: Playback) -> bytes:
    width, height = playback.size
    scale = min(1, THUMBNAIL_HEIGHT / height)
    black = np.zeros((round(height * scale), max(1, round(width * scale))), np.uint8)
    return cv2.imencode(".jpg", black)[1].tobytes()


def run_streamer(settings: Settings, works_ahead: bool) -> None:
    """Makes pieces until the process is stopped. If a decoder hangs, the process exits."""
    streamer = Streamer(Service(settings), works_ahead)
    text_finder()  # loaded now, so that the first viewer does not wait for it
    while True:
        # This timer needs no Python, so it also ends a decoder that holds the interpreter.
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
        try:
            streamer.close(IDLE_SECONDS)
            if not streamer.make_next():
                time.sleep(BUSY_POLL_SECONDS if streamer.is_watched else IDLE_POLL_SECONDS)
        except OUTAGES as error:
            log.warning("The streamer lost the database or the storage: %s", error)
            time.sleep(OUTAGE_POLL_SECONDS)
