"""Divides a case's measures among its phases."""

from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np

from app.assessments.schemas import Coverage, Findings, Phase, Stretch
from app.assessments.totals import Totals


class Span(Protocol):
    """A detected event, or a person's label."""

    event: str
    start: float
    end: float


class Rates(Protocol):
    """The part of a case's sequences that measures are added up from."""

    usable: list[bool]
    rates: dict[str, list[float | None]]


def add_detected_phases(findings: Findings, sequences: Rates) -> None:
    """Sets the phases from the model's events, if it found any."""
    if findings.events:
        findings.phases = phases_of(findings.events, findings.coverage, sequences, findings.unsure)
        findings.phases_by = "model"


def phases_of(
    spans: Iterable[Span], coverage: Coverage, sequences: Rates, unsure: Sequence[Stretch] = ()
) -> list[Phase]:
    """Returns a phase for each event among the spans, cut to the case's length.

    Time that two spans of one event share counts once.
    """
    stretches_of: dict[str, list[Stretch]] = {}
    for span in sorted(spans, key=lambda span: span.start):
        if span.start >= (end := min(span.end, coverage.duration_seconds)):
            continue
        stretches = stretches_of.setdefault(span.event, [])
        if stretches and span.start <= stretches[-1].end:
            stretches[-1].end = max(stretches[-1].end, end)
        else:
            stretches.append(Stretch(start=span.start, end=end))
    totals = Totals(coverage, sequences.usable, sequences.rates)
    doubt = totals.seconds_within(unsure) * totals.usable
    return [
        Phase(
            event=event,
            stretches=stretches,
            unsure_seconds=np.minimum(doubt, totals.seconds_within(stretches)).sum(),
            measures=totals.over(stretches),
        )
        for event, stretches in stretches_of.items()
    ]
