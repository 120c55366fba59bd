"""A layout: where the endoscope's picture lies in a frame, and what lies over it."""

from dataclasses import dataclass
from typing import NamedTuple

Colour = tuple[int, int, int]


class Box(NamedTuple):
    """A rectangle of pixels. `right` and `bottom` are the first that lie outside it."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return max(0, self.right - self.left)

    @property
    def height(self) -> int:
        return max(0, self.bottom - self.top)

    @property
    def area(self) -> int:
        return self.width * self.height

    @property
    def pixels(self) -> tuple[slice, slice]:
        """The rows and columns that it takes from an image."""
        return slice(max(0, self.top), self.bottom), slice(max(0, self.left), self.right)

    def grown(self, margin: int) -> "Box":
        return Box(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)

    def intersection(self, other: "Box") -> "Box":
        """Returns the part that both share. Its area is 0 if there is none."""
        left, top = max(self.left, other.left), max(self.top, other.top)
        right, bottom = min(self.right, other.right), min(self.bottom, other.bottom)
        return Box(left, top, max(left, right), max(top, bottom))

    def union(self, other: "Box") -> "Box":
        """Returns the smallest box that holds both."""
        left, top = min(self.left, other.left), min(self.top, other.top)
        return Box(left, top, max(self.right, other.right), max(self.bottom, other.bottom))

    def holds(self, other: "Box") -> bool:
        return self.union(other) == self

    def is_near(self, other: "Box", pixels: int) -> bool:
        """Returns whether no side is further than `pixels` from the same side of the other."""
        return all(abs(mine - theirs) <= pixels for mine, theirs in zip(self, other, strict=True))


@dataclass(frozen=True)
class Layout:
    picture: Box
    insets: tuple[Box, ...] = ()  # other pictures and panels that overlap `picture`
    plain: bool = (
        True  # the frame shows only the picture and a dark border, so it needs no cleaning
    )
    border_level: int = 0  # the grey of the picture's own dark border, from 0 to 255
    backdrop: Colour | None = None  # what fills the corners of a round picture, if it is not dark


def outermost(boxes: list[Box]) -> tuple[Box, ...]:
    """Returns the boxes that no other holds, the largest first."""
    kept: list[Box] = []
    for box in sorted(boxes, key=lambda box: (-box.area, box)):
        if not any(larger.holds(box) for larger in kept):
            kept.append(box)
    return tuple(kept)
