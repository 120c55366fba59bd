"""Finds the layout of each of some consecutive frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TypeVar

from models.arrays import Array
from models.features.layout.geometry import Box, Layout
from models.features.layout.outline import outline
from models.features.layout.panes import Pane, endoscope_likeness, endoscope_pane, thumbnail
from models.features.layout.rectangles import drawn_rectangles
from models.features.layout.seams import FrameSeams, find_seams

T = TypeVar("T")


@dataclass(frozen=True)
class Evidence:
    """A frame, with what is measured on it alone."""

    image: Array
    thumbnail: Array
    seams: FrameSeams

    @classmethod
    def of(cls, image: Array) -> "Evidence":
        """`image` is RGB bytes of `FRAME_SIZE`."""
        return cls(image, thumbnail(image), find_seams(image))


def find_layouts(frames: Sequence[Evidence]) -> list[Layout]:
    """Returns a layout for each frame. One frame is enough, and more make it surer."""
    height, width = frames[0].image.shape[:2]
    likeness = endoscope_likeness([frame.thumbnail for frame in frames])
    panes: list[Pane] = []
    for rectangles, span in _stretches(drawn_rectangles([frame.seams for frame in frames])):
        pane = endoscope_pane(Box(0, 0, width, height), rectangles, likeness[span].mean(0))
        panes += [pane] * (span.stop - span.start)
    layouts: list[Layout] = []
    for pane, span in _stretches(panes):
        images = [frame.image for frame in frames[span]]
        layouts += [outline(images, pane, likeness[span].mean(0))] * len(images)
    return layouts


def _stretches(values: Sequence[T]) -> list[tuple[T, slice]]:
    """Returns each value that repeats in a row, with where it does."""
    stretches, start = [], 0
    for value, repeats in groupby(values):
        stop = start + len(list(repeats))
        stretches.append((value, slice(start, stop)))
        start = stop
    return stretches
