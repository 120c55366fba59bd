"""Moves a case to another procedure. People's work goes with it wherever it means the same."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app.accounts.roles import Role
from app.accounts.tables import ApiKey
from app.assessments.tables import Assessment, Measure
from app.cases.creation import content_digest
from app.cases.setup_schemas import Setup
from app.cases.tables import Case, Correction, ToolMask
from app.core.errors import Conflict, Refusal
from app.core.storage import Storage, mask_key, seek_index_key
from app.jobs import queue
from app.jobs.kinds import AnalysisOptions
from app.jobs.tables import UNFINISHED, Job
from app.playback.hiding import footage_identity
from app.playback.withdrawal import withdraw_footage
from app.procedures.catalogue import find_procedure, match_name
from app.procedures.schemas import Procedure, plain_spelling
from app.ratings.tables import EventLabel, Rating

ALREADY_A_CASE = "This video is already a case of that procedure. Delete one of the two instead."


def move_case(
    session: Session, storage: Storage, key: ApiKey, case: Case, new: Procedure, discard: bool
) -> None:
    """Changes a locked case's procedure, deletes its assessments, and queues an analysis.

    If some work on the case does not fit the new procedure, it refuses, unless told to `discard`.
    """
    digest = content_digest(new.name, [file.sha256 for file in case.files])
    _check_movable(session, key, case, digest)
    unfit = _unfit_rows(session, case, find_procedure(session, case.procedure), new)
    loses_setup = not new.modality.takes_setup and Setup.model_validate(case.setup or {}) != Setup()
    losses = [_counted(len(rows), noun) for noun, rows in unfit.items() if rows]
    if loses_setup:
        losses.append("the set-up")
    if losses:
        _check_may_discard(key, new, losses, discard)

    _stop_work(session, case)
    withdraw_footage(session, case, "a new procedure")
    storage.delete(seek_index_key(case.id, footage_identity(case)))  # other files may play now
    for table in (Assessment, Measure):
        session.execute(delete(table).where(table.case_id == case.id))
    for rows in unfit.values():
        for row in rows:
            session.delete(row)
    for label in _rows(session, EventLabel, case):
        label.event = match_name(label.event, new.events, "event")
    if not new.modality.takes_setup:
        case.setup = None
    case.procedure, case.content_digest, case.shortfall = new.name, digest, None
    case.job_id = queue.add_job(session, AnalysisOptions(), new.name, case.id).id
    for mask in unfit["mask"]:  # last, as a rollback would not bring a file back
        storage.delete(mask_key(case.id, mask.sample))


def _check_movable(session: Session, key: ApiKey, case: Case, digest: str) -> None:
    if key.surgeon:
        raise Refusal(
            "A surgeon may not change the procedure of their own case, as that withdraws its "
            "score. Ask an admin.",
            403,
        )
    if case.video_removed_at:
        raise Conflict(
            "The video was removed by retention, so it cannot be analysed as another procedure. "
            "Send it again under its present procedure first."
        )
    if session.scalar(select(Case.id).where(Case.content_digest == digest)):
        raise Conflict(ALREADY_A_CASE)


def _unfit_rows(
    session: Session, case: Case, old: Procedure, new: Procedure
) -> dict[str, Sequence[Any]]:
    """Returns what people gave the case that the new procedure would misread, by its name."""
    graded = [rating for rating in _rows(session, Rating, case) if rating.grs is not None]
    labels = _rows(session, EventLabel, case)
    return {
        "rating": [] if new.scale == old.scale else graded,
        "event label": [label for label in labels if not _has_event(new, label.event)],
        # A mask is of a numbered sample.
        "mask": [] if new.sample_rate == old.sample_rate else _rows(session, ToolMask, case),
        "camera correction": [] if new.in_body else _rows(session, Correction, case),
    }


def _check_may_discard(key: ApiKey, new: Procedure, losses: list[str], discard: bool) -> None:
    loss = f"Moving the case to {new.title} deletes what does not fit: {', '.join(losses)}."
    if key.role != Role.admin:
        raise Refusal(f"{loss} Only an admin may do that.", 403)
    if not discard:
        raise Conflict(loss, code="would_discard")


def _stop_work(session: Session, case: Case) -> None:
    """Cancels the case's unfinished jobs, each of which works by the old procedure."""
    unfinished = select(Job).where(Job.case_id == case.id, Job.status.in_(UNFINISHED))
    for job in session.scalars(unfinished).all():
        with suppress(Conflict):  # it has just ended
            queue.cancel(session, job)


def _rows(session: Session, table: Any, case: Case) -> Sequence[Any]:
    return session.scalars(select(table).where(table.case_id == case.id)).all()


def _has_event(procedure: Procedure, event: str) -> bool:
    return plain_spelling(event) in map(plain_spelling, procedure.events)


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"
