"""Checks a set-up against its case, and changes it."""

from sqlalchemy import delete
from sqlalchemy.orm import Session

from app.assessments.tables import Assessment, Measure
from app.cases.setup_schemas import Setup, ViewSetup
from app.cases.tables import Case
from app.core.errors import Conflict, Refusal
from app.jobs import queue
from app.playback.withdrawal import withdraw_footage
from app.procedures.schemas import Procedure


def check_takes_setup(procedure: Procedure) -> None:
    if not procedure.modality.takes_setup:
        raise Refusal(f"A set-up is for open surgery, and {procedure.name} is not scored by poses.")


def check_files_exist(setup: Setup, count: int) -> None:
    """Refuses a set-up whose views need more files than the case's `count`."""
    if max([len(setup.views) - 1, *setup.files]) >= count:
        raise Refusal(
            f"The set-up's views need more files than the case's {count}. They count from 0."
        )


def change_setup(session: Session, case: Case, setup: Setup) -> None:
    """Stores a new set-up, deletes the assessments that no longer hold, and queues an analysis."""
    check_files_exist(setup, len(case.files))
    if (before := Setup.model_validate(case.setup or {})) == setup:
        return
    if _sampling(before) != _sampling(setup):
        if case.video_removed_at:
            raise Conflict("The video was removed, so the views' files and offsets cannot change.")
        withdraw_footage(session, case)
    case.setup, case.shortfall = setup.model_dump(), None
    for table in (Assessment, Measure):
        session.execute(delete(table).where(table.case_id == case.id))
    queue.analyse_anew(session, case)


def _sampling(setup: Setup) -> list[tuple[list[int] | None, float]]:
    """Returns the parts of a set-up that decide which frames are sampled."""
    return [(view.files, view.offset) for view in setup.views or [ViewSetup()]]
