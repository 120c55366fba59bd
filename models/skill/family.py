"""What a family of skill models must provide. `models.families` lists those that exist.

Folds, shares, intervals and items are the same for every family, and are written once around these.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, Self

from models.arrays import Array
from models.features.recording import RecordingT
from models.learning.example import Example
from models.learning.stored import Description, StoredArrays
from models.progress import Progress
from models.skill.recipe import Recipe


class Scorer(ABC, Generic[RecordingT]):
    """An ensemble that gives each path a score and a weight at every usable sample."""

    recipe: Recipe

    @staticmethod
    @abstractmethod
    def signals_read(recipe: Recipe) -> frozenset[str]:
        """Returns the signals that a model of this recipe needs, its check included."""

    @property
    def signals(self) -> frozenset[str]:
        """The signals that it needs: its recipe's, and any optional one that it learned from."""
        return self.signals_read(self.recipe)

    @classmethod
    @abstractmethod
    def fit(
        cls,
        examples: Sequence[Example[RecordingT]],
        events: Sequence[Array | None],
        members: Sequence[Sequence[int]],
        recipe: Recipe,
        device: str,
        on_progress: Progress,
    ) -> Self:
        """Trains the ensemble. `members` lists the examples that each member may learn from."""

    @abstractmethod
    def sequences(self, recording: RecordingT, events: Array | None) -> tuple[Array, Array]:
        """Returns scores and weights, each paths x members x usable samples.

        The paths are in the recipe's order. `events` holds the event detector's probabilities.
        """

    def clearness(self, recording: RecordingT, members: slice) -> Array | None:
        """Returns the field's clearness as those members learned it, if the family learns that."""
        return None

    @abstractmethod
    def store(self, arrays: StoredArrays) -> Description: ...

    @classmethod
    @abstractmethod
    def restore(cls, recipe: Recipe, described: Description, arrays: StoredArrays) -> Self: ...


class OutOfDistributionCheck(ABC, Generic[RecordingT]):
    """Decides whether a case is like enough to the training cases to be scored."""

    @classmethod
    @abstractmethod
    def fit(cls, examples: Sequence[Example[RecordingT]], recipe: Recipe) -> Self: ...

    @abstractmethod
    def objection(self, recording: RecordingT) -> str | None:
        """Returns how a case differs from the training cases, or None if it may be scored.

        The case must have no shortfall.
        """

    @abstractmethod
    def store(self, arrays: StoredArrays) -> Description: ...

    @classmethod
    @abstractmethod
    def restore(cls, described: Description, arrays: StoredArrays) -> Self: ...


@dataclass(frozen=True)
class Family:
    """A kind of skill model: the paths that it offers, its scorer and its check."""

    paths: tuple[str, ...]
    scorer: type[Scorer[Any]]
    check: type[OutOfDistributionCheck[Any]]
