"""What is known about a case before any of its frames is judged, and what a judgement says."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise
from math import ceil
from operator import and_
from typing import Literal, NamedTuple

from worker.video.people import PeopleBlur


class Box(NamedTuple):
    """A rectangle of the upright frame, in shares of its width and height."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def area(self) -> float:
        return max(0, self.right - self.left) * max(0, self.bottom - self.top)

    def __and__(self, other: "Box") -> "Box":
        """Returns what two boxes share, which may have no area."""
        return Box(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))

    def grown(self, across: float, down: float) -> "Box":
        """Returns the box with a margin on each side, as far as the frame reaches."""
        wider = Box(self.left - across, self.top - down, self.right + across, self.bottom + down)
        return wider & WHOLE_FRAME

    def within(self, outer: "Box") -> "Box | None":
        """Returns the part that lies in another box, in shares of that box, if there is one."""
        if not (part := self & outer).area:
            return None
        sizes = (outer.right - outer.left, outer.bottom - outer.top) * 2
        return Box(*((a - b) / size for a, b, size in zip(part, outer[:2] * 2, sizes, strict=True)))

    def from_within(self, outer: "Box") -> "Box":
        """The reverse of `within`: returns this part of another box, in shares of the frame."""
        sizes = (outer.right - outer.left, outer.bottom - outer.top) * 2
        return Box(*(b + a * size for a, b, size in zip(self, outer[:2] * 2, sizes, strict=True)))


WHOLE_FRAME = Box(0, 0, 1, 1)


class Stretch(NamedTuple):
    start: float
    end: float


class Layout(NamedTuple):
    """Where a recorder put the endoscope's picture for a time, and what it laid over it."""

    start: float
    end: float
    picture: Box
    insets: Sequence[Box] = ()


# "untied": between samples that are inside the body, but not continuous with either of them.
WhyHidden = Literal["outside", "untied", "missing", "by_hand"]
WhyCovered = Literal["text", "inset", "region"]
Covers = list[tuple[Box, WhyCovered]]


class Hidden(NamedTuple):
    """A stretch whose frames are all black."""

    start: float
    end: float
    reason: WhyHidden


class Covered(NamedTuple):
    """A part of the frame that is black for a time."""

    start: float
    end: float
    box: Box
    reason: WhyCovered


@dataclass(frozen=True)
class Censor:
    """What the analysis found, and what people decided, about what may be shown of a case."""

    playable: Sequence[bool]  # for each sample, whether it shows nothing but the operation
    rate: float  # samples a second
    in_body: bool = True  # on a bench, there is no outside to hide between samples
    layouts: Sequence[Layout] = ()
    regions: Sequence[Box] = ()  # always covered
    hidden: Sequence[Stretch] = ()  # never shown, even if released
    released: Sequence[Stretch] = ()  # shown whatever the judgement, but with its covers
    people: PeopleBlur | None = None

    def is_playable(self, sample: int) -> bool:
        return 0 <= sample < len(self.playable) and bool(self.playable[sample])

    def at_least(self, rate: float) -> "Censor":
        """Returns the same rules, with samples put in between if there are fewer than `rate`."""
        if (parts := ceil(rate / self.rate)) == 1:
            return self
        playable = [
            first and (part == 0 or second)
            for first, second in pairwise([*self.playable, True])
            for part in range(parts)
        ]
        return replace(self, playable=playable, rate=self.rate * parts)

    def hides(self, start: float, end: float) -> bool:
        """Whether a person has hidden any part of this time."""
        return _overlaps(self.hidden, start, end)

    def releases(self, start: float, end: float) -> bool:
        """Whether an admin has released any part of this time."""
        return _overlaps(self.released, start, end)

    def layout_between(self, start: float, end: float) -> Layout:
        """Returns a layout that is safe for a time: what its layouts share, and all their insets.

        A layout changes somewhere between two samples, so those that touch the time count too.
        Where there is none, the nearest is used.
        """
        if not self.layouts:
            return Layout(start, end, WHOLE_FRAME)

        def distance(layout: Layout) -> float:
            return round(max(0, layout.start - end, start - layout.end), 2)

        least = min(map(distance, self.layouts))
        near = [layout for layout in self.layouts if distance(layout) == least]
        picture = reduce(and_, (layout.picture for layout in near))
        insets = dict.fromkeys(inset for layout in near for inset in layout.insets)
        return Layout(start, end, picture, tuple(insets))


def _overlaps(stretches: Iterable[Stretch], start: float, end: float) -> bool:
    return any(stretch.start < end and start < stretch.end for stretch in stretches)
