"""Keeps finished segments and thumbnails in storage, within `playback_cache_bytes`."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, delete, func, select, true, update

from app.cases.tables import lock_case
from app.core.database import DatabaseClock
from app.core.service import Service
from app.playback.pieces import PIECE_ID, PieceId
from app.playback.schemas import CoveredArea, HiddenStretch
from app.playback.tables import Piece

UNWANTED_SECONDS = 60  # since a viewer last asked for a piece that is still not made
EVICTION_BATCH = 100


@dataclass(frozen=True)
class MadePiece:
    """A piece's bytes, and what was hidden in it as its frames were judged."""

    content: bytes
    hidden: Sequence[HiddenStretch] = ()
    covered: Sequence[CoveredArea] = ()


def store(service: Service, piece: PieceId, made: MadePiece) -> None:
    """Caches a piece, unless its row has gone: with its case, its video or its version.

    The case is locked while the file is written. So the file is either there before a deletion
    starts, and goes with the rest, or it is never written.
    """
    finished = update(Piece).where(piece.row)
    finished = finished.values(
        due=None,
        error=None,
        size=len(made.content),
        hidden=[each.model_dump() for each in made.hidden] or None,
        covered=[each.model_dump() for each in made.covered] or None,
    )
    with service.transaction() as session:
        lock_case(session, piece.case_id)
        if session.scalar(finished.returning(Piece.number)) is None:
            return
        service.storage.write(piece.storage_key, made.content)
    _evict_beyond_limit(service, piece)


def forget(service: Service, piece: PieceId, only_if: ColumnElement[bool] | None = None) -> None:
    """Deletes a piece's row and its file together, if the row meets the condition."""
    row = delete(Piece).where(piece.row, true() if only_if is None else only_if)
    with service.transaction() as session:
        lock_case(session, piece.case_id)
        if session.scalar(row.returning(Piece.number)) is not None:
            service.storage.delete(piece.storage_key)


def forget_unwanted(service: Service) -> None:
    """Forgets the pieces that failed or were never made, once nobody waits for them."""
    unwanted = Piece.size.is_(None) & (Piece.asked_at < DatabaseClock() - UNWANTED_SECONDS)
    with service.reading() as session:
        rows = session.execute(select(*PIECE_ID).where(unwanted)).all()
    for row in rows:
        forget(service, PieceId(*row), unwanted)


def _evict_beyond_limit(service: Service, newest: PieceId) -> None:
    """Deletes the least recently used pieces. The newest stays, as its viewer has yet to get it."""
    oldest_first = select(*PIECE_ID, Piece.size).where(Piece.size.is_not(None), ~newest.row)
    oldest_first = oldest_first.order_by(Piece.asked_at).limit(EVICTION_BATCH)
    with service.reading() as session:
        cached = session.scalar(select(func.sum(Piece.size))) or 0
        excess = cached - service.settings.playback_cache_bytes
        candidates = session.execute(oldest_first).all() if excess > 0 else []
    for case_id, version, kind, number, size in candidates:
        if excess <= 0:
            break
        forget(service, PieceId(case_id, version, kind, number))
        excess -= size or 0
