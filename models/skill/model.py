"""The trained skill model: its members' sequences combined into one GRS, with an interval."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from models.arrays import Array
from models.features.recording import Recording
from models.learning.linear import LinearScore, within_scale
from models.learning.stored import Description, StoredArrays
from models.skill.family import Family, OutOfDistributionCheck, Scorer
from models.skill.recipe import Recipe


@dataclass(frozen=True)
class PathResult:
    """One path's share of a case's GRS, and its score and weight at each usable sample."""

    share: float
    score: Array  # per usable sample, from 0 to 1
    weight: Array  # per usable sample, summing to 1
    members: Array  # how much each member counts in this path

    @property
    def total(self) -> float:
        """The path's score for the whole case: the weighted mean of its scores."""
        return float(self.score @ self.weight)


@dataclass(frozen=True)
class SkillResult:
    """A case's GRS with its interval, items and paths, on a scale of 0 to 1.

    `value` is the sum over paths of `share` times `total`.
    """

    value: float
    low: float
    high: float
    items: dict[str, float]
    paths: dict[str, PathResult]
    clearness: Array | None


@dataclass
class SkillModel:
    """A trained ensemble, with what turns its paths' scores into a GRS or withholds one."""

    scorer: Scorer[Any]
    shares: Array  # paths x members, summing to 1 over the paths
    margin: float  # half the width of the 90% interval
    item_offsets: dict[str, LinearScore]  # how an item differs from the GRS, given path totals
    check: OutOfDistributionCheck[Any]
    unseen_by: dict[str, int]  # for each training case, the member that left its surgeon out

    @property
    def signals(self) -> frozenset[str]:
        return self.scorer.signals

    def objection(self, recording: Recording) -> str | None:
        """Returns why the model has no grounds to score a case, or None if it has."""
        return recording.shortfall or self.check.objection(recording)

    def score(
        self, recording: Recording, events: Array | None, case_id: str | None = None
    ) -> SkillResult:
        """Returns a case's GRS. `events` holds the event detector's probabilities.

        With its `case_id`, a training case is scored only by the member that left its surgeon out.
        """
        scores, weights = self.scorer.sequences(recording, events)
        member = self.unseen_by.get(case_id or "")
        chosen = slice(None) if member is None else slice(member, member + 1)
        shares = self.shares[:, chosen]
        members = np.zeros_like(self.shares)
        members[:, chosen] = shares / shares.sum(1, keepdims=True)
        # The members' mean, rewritten as one sequence of scores and one of weights for each path.
        parts = members[..., None] * weights.clip(1e-30)
        weight = parts.sum(1)
        score = (parts * scores).sum(1) / weight
        paths = {
            path: PathResult(float(shares[n].mean()), score[n], weight[n], members[n])
            for n, path in enumerate(self.scorer.recipe.paths)
        }
        value = sum(path.share * path.total for path in paths.values())
        return SkillResult(
            value,
            max(0.0, value - self.margin),
            min(1.0, value + self.margin),
            self._items(value, np.array([path.total for path in paths.values()])),
            paths,
            self.scorer.clearness(recording, chosen),
        )

    def _items(self, value: float, totals: Array) -> dict[str, float]:
        if not self.item_offsets:
            return {}
        offsets = np.array([offset(totals) for offset in self.item_offsets.values()])
        items = within_scale(value + offsets - offsets.mean())
        return dict(zip(self.item_offsets, items.tolist(), strict=True))

    def store(self, arrays: StoredArrays) -> Description:
        arrays["shares"] = self.shares
        return self.scorer.store(arrays) | {
            "recipe": asdict(self.scorer.recipe),
            "margin": self.margin,
            "item_offsets": {name: asdict(offset) for name, offset in self.item_offsets.items()},
            "familiarity": self.check.store(arrays),
            "unseen_by": self.unseen_by,
        }

    @classmethod
    def restore(
        cls, described: Description, arrays: StoredArrays, family_of: Callable[[Recipe], Family]
    ) -> "SkillModel":
        recipe = Recipe(**described["recipe"] | {"paths": tuple(described["recipe"]["paths"])})
        family = family_of(recipe)
        return cls(
            family.scorer.restore(recipe, described, arrays),
            arrays["shares"],
            described["margin"],
            {name: LinearScore(**offset) for name, offset in described["item_offsets"].items()},
            family.check.restore(described["familiarity"], arrays),
            described["unseen_by"],
        )
