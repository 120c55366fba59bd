"""Turns an assessment, and what people have decided, into the rules for a case's playback."""

from collections.abc import Iterable
from typing import Protocol

from app.assessments.schemas import Coverage, Sequences
from app.procedures.schemas import Procedure
from worker.video.people import PeopleBlur
from worker.video.playback.censor import Box, Censor, Layout, Stretch


class HasSides(Protocol):
    left: float
    top: float
    right: float
    bottom: float


class HasTimes(Protocol):
    start: float
    end: float


def censor_for(
    procedure: Procedure,
    coverage: Coverage,
    sequences: Sequences,
    regions: Iterable[HasSides] = (),
    hidden: Iterable[HasTimes] = (),
    released: Iterable[HasTimes] = (),
    people: PeopleBlur | None = None,
) -> Censor:
    return Censor(
        # Where no view classifier ran, no sample is known to be inside the body.
        playable=sequences.playable or [False] * len(sequences.usable),
        rate=coverage.sample_rate,
        in_body=procedure.in_body,
        layouts=[
            Layout(each.start, each.end, _box(each.picture), tuple(map(_box, each.insets)))
            for each in coverage.layouts
        ],
        regions=[_box(region) for region in regions],
        hidden=[Stretch(each.start, each.end) for each in hidden],
        released=[Stretch(each.start, each.end) for each in released],
        people=people,
    )


def _box(sides: HasSides) -> Box:
    return Box(sides.left, sides.top, sides.right, sides.bottom)
