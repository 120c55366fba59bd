"""What a family of skill models must provide. `models.families` lists those that exist.

A family has statistics, which need no ratings, and networks, which learn from them. Folds, shares,
intervals and items are the same for every family, and are written once around these.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Self

import numpy as np

from models.arrays import Array
from models.features.recording import RecordingT
from models.learning.example import Example
from models.learning.stored import Description, StoredArrays
from models.progress import Progress
from models.skill.recipe import Recipe
from models.skill.regression import Column


@dataclass(frozen=True)
class Judgement:
    """What each member of an ensemble makes of one case. The paths are in the recipe's order."""

    scores: Array  # paths x members x usable samples, from 0 to 1
    weights: Array  # the same, summing to 1 over the samples
    # By path and statistic: members x samples that sum to what it adds to its path's score.
    effects: Mapping[str, Mapping[str, Array]] = field(default_factory=dict)
    items: Mapping[str, Array] = field(default_factory=dict)  # each member's score of each item


class Scorer(ABC, Generic[RecordingT]):
    """An ensemble that gives each path a score and a weight at every usable sample."""

    recipe: Recipe

    @property
    @abstractmethod
    def signals(self) -> frozenset[str]:
        """The signals that it needs, those of its family's check included."""

    @abstractmethod
    def judge(self, recording: RecordingT, events: Array | None) -> Judgement:
        """`events` holds the event detector's probabilities."""

    def objection(self, recording: RecordingT) -> str | None:
        """Returns what it reads that could not be measured in this case, or None."""
        return None

    def clearness(self, recording: RecordingT, members: slice) -> Array | None:
        """Returns the field's clearness as those members learned it, if the family learns that."""
        return None

    @abstractmethod
    def store(self, arrays: StoredArrays) -> Description: ...


class Networks(Scorer[RecordingT]):
    """A scorer that learns each of its paths from the ratings alone."""

    @staticmethod
    @abstractmethod
    def signals_read(recipe: Recipe) -> frozenset[str]:
        """Returns the signals that a model of this recipe cannot do without."""

    @property
    def signals(self) -> frozenset[str]:
        return self.signals_read(self.recipe)

    @staticmethod
    def paths_read(recipe: Recipe, learned: tuple[str, ...]) -> tuple[str, ...]:
        """Returns those of the recipe's paths that the networks need, to score the `learned`."""
        return learned

    @classmethod
    @abstractmethod
    def fit(
        cls,
        examples: Sequence[Example[RecordingT]],
        events: Sequence[Array | None],
        members: Sequence[Mapping[int, float]],
        recipe: Recipe,
        device: str,
        on_progress: Progress,
    ) -> Self:
        """Trains the ensemble. Each member has the ratings that it may learn from, by example."""

    @classmethod
    @abstractmethod
    def restore(cls, recipe: Recipe, described: Description, arrays: StoredArrays) -> Self: ...


@dataclass(frozen=True)
class Statistics(Generic[RecordingT]):
    """A family's own measurements of a case, each as a series whose weighted mean it is."""

    recipe: Recipe

    @classmethod
    def fit(
        cls, examples: Sequence[Example[RecordingT]], training: Sequence[int], recipe: Recipe
    ) -> Self:
        """Learns what it can from the `training` examples' labels, but not from their GRS."""
        return cls(recipe)

    @property
    def signals(self) -> frozenset[str]:
        """The signals that it needs, beyond those that the recipe does."""
        return frozenset()

    def series(self, recording: RecordingT) -> dict[Column, Array]:
        """Returns a value for each usable sample, of each statistic that the case has."""
        return {}

    def weights(self, path: str, recording: RecordingT) -> Array:
        """Returns how much each usable sample counts in a path's statistics. They sum to 1."""
        samples = int(recording.usable.sum())
        return np.full(samples, 1 / samples)

    def clearness(self, recording: RecordingT) -> Array | None:
        return None

    def store(self) -> Description:
        return {}

    @classmethod
    def restore(cls, recipe: Recipe, described: Description) -> Self:
        return cls(recipe)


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
    """A kind of skill model: its statistics, its networks with their paths, and its check."""

    statistics: type[Statistics[Any]]
    networks: type[Networks[Any]]
    network_paths: tuple[str, ...]
    check: type[OutOfDistributionCheck[Any]]
