"""Turns the `layout` signal into the stretches that an assessment lists, and playback keeps to."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from app.assessments import schemas
from models.arrays import Array
from models.features.framing import FRAME_SIZE
from models.features.layout.geometry import Box, Layout, outermost
from models.features.layout.signals import layout_of_row
from models.features.signal import Signal

SAME_EDGE = 2  # pixels, of a frame of `FRAME_SIZE`
SAME_PLAIN_EDGE = 12  # a dim rim is lit to a different extent as the scene changes


def layouts_out(signal: Signal, playable: Array | None = None) -> list[schemas.LayoutOut]:
    """Returns stretches that follow each other from the start of the case to its end.

    Nothing says when, between two samples, a layout changed. So that time gets only the part that
    is the endoscope's picture in both. Samples that are not `playable` have no say, as a room's
    doors and screens pass for panels, and would be covered in the operation on either side.
    """
    if playable is not None and playable.any():
        signal = replace(signal, decoded=playable)
    stretches = _stretches(signal)
    layouts, times = [], [0.0]
    for (layout, _, last), (following, first, _) in pairwise(stretches):
        shared = layout.picture.intersection(following.picture)
        layouts += [layout, Layout(shared, outermost([*layout.insets, *following.insets]))]
        times += [last / signal.spec.rate, first / signal.spec.rate]
    layouts += [layout for layout, _, _ in stretches[-1:]]
    times.append(signal.seconds)
    return [
        schemas.LayoutOut(
            start=start,
            end=end,
            picture=_in_shares(layout.picture),
            insets=[_in_shares(inset) for inset in layout.insets],
        )
        for layout, start, end in zip(layouts, times, times[1:], strict=False)
        if end > start
    ]


def _stretches(signal: Signal) -> list[tuple[Layout, int, int]]:
    """Returns each layout with its first and its last sample. Those that are alike are joined."""
    samples = np.flatnonzero(signal.decoded)
    rows = signal.values[samples]
    starts = np.flatnonzero(np.diff(rows, axis=0, prepend=-1).any(1))
    stretches: list[tuple[Layout, int, int]] = []
    for start, stop in zip(starts, [*starts[1:], len(rows)], strict=False):
        layout, first = _clear_of_seams(layout_of_row(rows[start])), int(samples[start])
        if stretches and (joined := _joined(stretches[-1][0], layout)):
            layout, first = joined, stretches.pop()[1]
        stretches.append((layout, first, int(samples[stop - 1])))
    return stretches


def _clear_of_seams(layout: Layout) -> Layout:
    """The picture's outermost pixel may be shared with whatever lies beside it."""
    if layout.plain:
        return layout
    inner, frame = layout.picture.grown(-1), Box(0, 0, *FRAME_SIZE)
    sides = zip(layout.picture, inner, frame, strict=True)
    picture = Box(*(side if side == edge else moved for side, moved, edge in sides))
    return Layout(picture, layout.insets, plain=False)


def _joined(first: Layout, second: Layout) -> Layout | None:
    """Returns one layout that is safe for both, or None if they really differ."""
    if first.plain and second.plain:
        alike = first.picture.is_near(second.picture, SAME_PLAIN_EDGE)
        return Layout(first.picture.union(second.picture)) if alike else None
    if len(first.insets) != len(second.insets):
        return None
    pairs = list(zip(sorted(first.insets), sorted(second.insets), strict=True))
    if not all(a.is_near(b, SAME_EDGE) for a, b in [(first.picture, second.picture), *pairs]):
        return None
    insets = tuple(a.union(b) for a, b in pairs)
    return Layout(first.picture.intersection(second.picture), insets, plain=False)


def _in_shares(box: Box) -> schemas.Box:
    width, height = FRAME_SIZE
    return schemas.Box(
        left=box.left / width,
        top=box.top / height,
        right=box.right / width,
        bottom=box.bottom / height,
    )
