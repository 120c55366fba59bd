"""Arithmetic on stretches of time."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from app.assessments.schemas import Stretch

S = TypeVar("S", bound=Stretch)

TOUCHING = 0.001  # seconds between two stretches, below which they are one


def overlapping_groups(stretches: Iterable[S]) -> list[list[S]]:
    """Sorts stretches into groups, each of which covers one unbroken span of time."""
    groups: list[list[S]] = []
    end = float("-inf")
    for stretch in sorted(stretches, key=lambda each: each.start):
        if stretch.start > end + TOUCHING:
            groups.append([])
        groups[-1].append(stretch)
        end = max(end, stretch.end)
    return groups


def span(group: Sequence[S]) -> S:
    """Returns the first of a group of `overlapping_groups`, lengthened to cover them all."""
    return group[0].model_copy(update={"end": max(stretch.end for stretch in group)})


def union(stretches: Iterable[Stretch]) -> list[Stretch]:
    """Returns the time that any of the stretches covers, as separate stretches in order."""
    plain = (Stretch(start=each.start, end=each.end) for each in stretches)
    return [span(group) for group in overlapping_groups(plain)]


def without(stretches: Iterable[S], removed: Iterable[Stretch]) -> list[S]:
    """Returns the parts of the stretches that lie outside all of `removed`."""
    gaps, parts = union(removed), []
    for stretch in stretches:
        start = stretch.start
        for gap in gaps:
            if gap.start < stretch.end and gap.end > start:
                if gap.start > start:
                    parts.append(stretch.model_copy(update={"start": start, "end": gap.start}))
                start = gap.end
        if start < stretch.end:
            parts.append(stretch.model_copy(update={"start": start}))
    return parts
