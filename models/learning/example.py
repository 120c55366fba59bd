"""A case for a model to learn from."""

from dataclasses import dataclass, field
from typing import Generic

from models.arrays import Array
from models.features.recording import RecordingT


@dataclass(frozen=True)
class Marks:
    """One rater's GRS and items for one case, each scaled to 0..1."""

    rater: str
    rating: float
    items: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Example(Generic[RecordingT]):
    """A case to learn from. Ratings are scaled to 0..1."""

    id: str
    recording: RecordingT
    surgeon: str | None = None
    marks: tuple[Marks, ...] = ()
    clearness: float | None = None
    events: Array | None = None  # samples x classes, 0 or 1
