"""Finds the layout of each of some consecutive frames."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from models.arrays import Array
from models.features.layout.choice import Judge, PaneChoice
from models.features.layout.geometry import Box, Layout
from models.features.layout.outline import outline
from models.features.layout.panes import Pane, candidate_panes
from models.features.layout.rectangles import drawn_rectangles
from models.features.layout.seams import FrameSeams, find_seams
from models.features.layout.thumbnails import Thumbnails, thumbnail

SAME_PICTURE = 6  # pixels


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


def find_layouts(frames: Sequence[Evidence], judge: Judge | None = None) -> list[Layout]:
    """Returns a layout for each frame. One frame is enough, and more make it surer.

    Where a frame holds several pictures, their colour, movement and size say which is the
    endoscope's. A `judge` can overrule those.
    """
    images = [frame.image for frame in frames]
    height, width = images[0].shape[:2]
    thumbnails = Thumbnails([frame.thumbnail for frame in frames])
    likeness, cuts = thumbnails.likeness(), thumbnails.cuts()
    rectangles = drawn_rectangles([frame.seams for frame in frames])

    panes: list[Pane] = []
    choice = PaneChoice(judge)
    for span in _spans(0, len(frames), [*_changes(rectangles), *cuts]):
        whole = Box(0, 0, width, height)
        candidates = candidate_panes(whole, rectangles[span.start], likeness[span].mean(0))
        panes += [choice.among(candidates, images[span])] * len(images[span])

    def outline_of(span: slice) -> Layout:
        return outline(images[span], panes[span.start], likeness[span].mean(0))

    layouts: list[Layout] = []
    for stretch in _spans(0, len(frames), _changes(panes)):
        shared = outline_of(stretch)
        for span in _spans(stretch.start, stretch.stop, cuts):
            own = shared if span == stretch else outline_of(span)
            layouts += [shared if _serves(shared, own) else own] * len(images[span])
    return layouts


def _serves(shared: Layout, own: Layout) -> bool:
    """Returns whether a stretch's layout, which is the surer, will do for a part of it."""
    if shared.plain and own.plain:
        return True
    alike = len(shared.insets) == len(own.insets) and shared.backdrop == own.backdrop
    return alike and shared.picture.is_near(own.picture, SAME_PICTURE)


def _changes(values: Sequence[object]) -> list[int]:
    return [n for n in range(1, len(values)) if values[n] != values[n - 1]]


def _spans(start: int, stop: int, cuts: Iterable[int]) -> list[slice]:
    """Divides the frames from `start` to `stop` at those of the cuts that lie among them."""
    ends = sorted({start, stop, *(cut for cut in cuts if start < cut < stop)})
    return [slice(*pair) for pair in pairwise(ends)]
