"""Checks a set-up against its case, and changes it."""

from collections.abc import Sequence
from itertools import pairwise
from math import floor

from sqlalchemy import delete
from sqlalchemy.orm import Session

from app.assessments.tables import Assessment, Measure
from app.cases.length import LENGTH_MEASURE, check_in_video, known_length
from app.cases.setup_schemas import Setup, ViewSetup
from app.cases.tables import Case
from app.core.errors import Conflict, Refusal
from app.jobs import queue
from app.playback.withdrawal import withdraw_footage
from app.procedures.catalogue import find_procedure
from app.procedures.schemas import Procedure

LEAST_STITCH_STEPS = 4  # from one sample to the next; the analysis refuses a shorter stitch


def check_takes_setup(procedure: Procedure) -> None:
    if not procedure.modality.takes_setup:
        raise Refusal(f"A set-up is for open surgery, and {procedure.name} is not scored by poses.")


def check_files_exist(setup: Setup, count: int) -> None:
    """Refuses a set-up whose views need more files than the case's `count`."""
    if max([len(setup.views) - 1, *setup.files]) >= count:
        raise Refusal(
            f"The set-up's views need more files than the case's {count}. They count from 0."
        )


def check_stitch_times(times: Sequence[float], rate: float, length: float | None) -> None:
    """Refuses the times on which an analysis would fail, as that would leave no assessment."""
    edges = [round(seconds * rate) for seconds in times]
    if length is not None:
        samples = floor(round(length * rate, 6))
        check_in_video("The last stitch ends", times[-1], samples / rate)
        edges = [min(edge, samples - 1) for edge in edges]
    for start, (first, last) in zip(times, pairwise(edges), strict=False):
        if last - first < LEAST_STITCH_STEPS:
            raise Refusal(
                f"The stitch that starts at {start:g} s is too short to measure. "
                f"Each needs {(LEAST_STITCH_STEPS + 1) / rate:g} s of the video."
            )


def stored_setup(case: Case) -> Setup:
    return Setup.model_validate(case.setup or {})


def change_setup(session: Session, case: Case, setup: Setup) -> None:
    """Stores a new set-up, deletes the assessments that no longer hold, and queues an analysis."""
    procedure = find_procedure(session, case.procedure)
    check_takes_setup(procedure)
    check_files_exist(setup, len(case.files))
    if (before := stored_setup(case)) == setup:
        return
    same_length = _files_of_first_view(before) == _files_of_first_view(setup)
    if setup.stitch_times:
        length = known_length(session, case.id) if same_length else None
        check_stitch_times(setup.stitch_times, procedure.sample_rate, length)
    if _sampling(before) != _sampling(setup):
        if case.video_removed_at:
            raise Conflict("The video was removed, so the views' files and offsets cannot change.")
        withdraw_footage(session, case)
    case.setup, case.shortfall = setup.model_dump(), None
    session.execute(delete(Assessment).where(Assessment.case_id == case.id))
    outdated = delete(Measure).where(Measure.case_id == case.id)
    if same_length:  # it is kept, to check the times that arrive before the analysis ends
        outdated = outdated.where(Measure.name != LENGTH_MEASURE)
    session.execute(outdated)
    queue.analyse_anew(session, case)


def _files_of_first_view(setup: Setup) -> list[int]:
    """Returns the positions of the files that set the case's clock."""
    if setup.views and setup.views[0].files:
        return setup.views[0].files
    return [0]


def _sampling(setup: Setup) -> list[tuple[list[int] | None, float]]:
    """Returns the parts of a set-up that decide which frames are sampled."""
    return [(view.files, view.offset) for view in setup.views or [ViewSetup()]]
