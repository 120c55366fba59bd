"""The queue of segments and thumbnails: the API asks for them, and streamers make them.

These are rows of their own and not jobs. They take under a second each, a viewer is waiting, and
both sides watch the table directly, so no broker lies between them.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from uuid import UUID

from sqlalchemy import ColumnElement, and_, delete, select, update
from sqlalchemy.orm import Session

from app.core.database import DatabaseClock
from app.core.service import Service
from app.core.storage import version_folder
from app.playback.tables import Piece, PieceKind

# Streamers take the piece that is due first. These are the seconds from a request until it is due.
# So a segment that somebody waits for goes first, then those ahead, and yet no thumbnail starves.
DUE_AFTER = {"segment": -10.0, "thumbnail": 2.0}
DUE_AHEAD = (0.25, 0.5, 0.75)  # one for each segment that is made ahead of a viewer
CLAIM_SECONDS = 10  # after which another streamer may take a piece over


@dataclass(frozen=True)
class PieceId:
    case_id: UUID
    version: str
    kind: PieceKind
    number: int

    @property
    def row(self) -> ColumnElement[bool]:
        """Returns the condition that selects the piece's row."""
        return and_(*(getattr(Piece, name) == value for name, value in asdict(self).items()))

    @property
    def storage_key(self) -> str:
        suffix = "ts" if self.kind == "segment" else "jpg"
        return f"{version_folder(self.case_id, self.version)}/{self.number}.{suffix}"


PIECE_ID = (Piece.case_id, Piece.version, Piece.kind, Piece.number)
_UNCLAIMED = Piece.due.is_not(None) & (Piece.claimed_until < DatabaseClock())
_FIRST_DUE = select(*PIECE_ID).where(_UNCLAIMED).order_by(Piece.due).limit(1)
_FIRST_AWAITED = _FIRST_DUE.where(Piece.ahead_of.is_(None))


def ask(session: Session, piece: PieceId) -> None:
    """Queues a piece that a viewer waits for, or marks a cached one as used. Lock its case."""
    due = DatabaseClock() + DUE_AFTER[piece.kind]
    # A streamer may finish it at any moment, so each statement checks the row's state itself.
    used = update(Piece).where(piece.row).values(asked_at=DatabaseClock(), ahead_of=None)
    if session.scalar(used.returning(Piece.number)) is None:
        session.add(Piece(**asdict(piece), asked_at=DatabaseClock(), due=due))
    else:
        session.execute(update(Piece).where(piece.row, Piece.due > due).values(due=due))


def ask_ahead(session: Session, piece: PieceId, count: int, viewer: UUID) -> None:
    """Queues the segments that follow one, of the case's `count`. Lock the case.

    It drops those that were queued ahead of this viewer at another place.
    """
    ahead: Sequence[int] = range(piece.number + 1, count)[: len(DUE_AHEAD)]
    of_case = Piece.case_id == piece.case_id
    left_behind = of_case & (Piece.ahead_of == viewer) & Piece.number.not_in(ahead)
    session.execute(delete(Piece).where(left_behind, Piece.due.is_not(None), Piece.attempts == 0))
    segments = select(Piece.number).where(of_case).filter_by(version=piece.version, kind="segment")
    known = set(session.scalars(segments.where(Piece.number.in_(ahead))))
    session.add_all(
        Piece(
            **asdict(replace(piece, number=number)),
            asked_at=DatabaseClock(),
            due=DatabaseClock() + seconds,
            ahead_of=viewer,
        )
        for number, seconds in zip(ahead, DUE_AHEAD, strict=False)
        if number not in known
    )


def stop_asking(service: Service, piece: PieceId) -> None:
    """Drops a piece that nobody has begun. If another viewer still waits for it, it asks again."""
    with service.transaction() as session:
        session.execute(delete(Piece).where(piece.row, Piece.due.is_not(None), Piece.attempts == 0))


def claim_next(service: Service, works_ahead: bool = True) -> PieceId | None:
    """Takes the piece that is due first and returns it, or returns None if there is none.

    Unless it `works_ahead`, it takes only a piece that somebody is waiting for.
    """
    first = _FIRST_DUE if works_ahead else _FIRST_AWAITED
    while True:
        with service.polling() as session:
            if not (found := session.execute(first).first()):
                return None
        piece = PieceId(*found)
        claim = update(Piece).where(piece.row, _UNCLAIMED)
        claim = claim.values(
            claimed_until=DatabaseClock() + CLAIM_SECONDS, attempts=Piece.attempts + 1
        )
        with service.transaction() as session:
            attempt = session.scalar(claim.returning(Piece.attempts))
        if attempt is None:
            continue  # another streamer was quicker
        if attempt <= service.settings.max_attempts:
            return piece
        fail(service, piece, "The worker crashed or hung, or lost the storage, at each attempt.")


def fail(service: Service, piece: PieceId, error: str) -> None:
    """Records why a piece cannot be made, which its viewer is then told."""
    with service.transaction() as session:
        waiting = update(Piece).where(piece.row, Piece.due.is_not(None))
        session.execute(waiting.values(due=None, error=error))
