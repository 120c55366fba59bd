"""The trained skill model: its members' sequences combined into one GRS, with an interval."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from models.arrays import Array
from models.features.recording import Recording
from models.learning.linear import LinearScore, within_scale
from models.learning.stored import Description, StoredArrays
from models.skill.family import Family, OutOfDistributionCheck, Scorer
from models.skill.recipe import Recipe
from models.skill.regression_scorer import RegressionScorer


@dataclass(frozen=True)
class PathResult:
    """One path's share of a case's GRS, and its score and weight at each usable sample."""

    share: float
    score: Array  # per usable sample, from 0 to 1
    weight: Array  # per usable sample, summing to 1
    # By statistic, what each usable sample adds to the path's score. Empty if that is not known.
    effects: dict[str, Array]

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
    item_bounds: dict[str, tuple[float, float]]  # the 90% interval of each item that has one
    paths: dict[str, PathResult]
    clearness: Array | None


@dataclass
class SkillModel:
    """A trained ensemble, with what turns its paths' scores into a GRS or withholds one."""

    scorer: Scorer[Any]
    shares: Array  # paths x members, summing to 1 over the paths
    margin: float  # half the width of the 90% interval
    check: OutOfDistributionCheck[Any]
    # For each training case, the member that left its surgeon out.
    unseen_by: dict[str, int] = field(default_factory=dict)
    item_margins: dict[str, float] = field(default_factory=dict)
    # Only in a model from 0.1.0: how each item differs from the GRS, given the paths' totals.
    item_offsets: dict[str, LinearScore] = field(default_factory=dict)

    @property
    def signals(self) -> frozenset[str]:
        return self.scorer.signals

    def objection(self, recording: Recording) -> str | None:
        """Returns why the model has no grounds to score a case, or None if it has."""
        return (
            recording.shortfall
            or self.check.objection(recording)
            or self.scorer.objection(recording)
        )

    def score(
        self, recording: Recording, events: Array | None, case_id: str | None = None
    ) -> SkillResult:
        """Returns a case's GRS. `events` holds the event detector's probabilities.

        If `case_id` is that of a training case, only the member that left its surgeon out scores.
        """
        judged = self.scorer.judge(recording, events)
        member = self.unseen_by.get(case_id or "")
        chosen = slice(None) if member is None else slice(member, member + 1)
        shares = self.shares[:, chosen]
        members = np.zeros_like(self.shares)
        members[:, chosen] = shares / shares.sum(1, keepdims=True)
        # The members' mean, rewritten as one sequence of scores and one of weights for each path.
        parts = members[..., None] * judged.weights.clip(1e-30)
        weight = parts.sum(1)
        score = (parts * judged.scores).sum(1) / weight
        paths = {}
        for n, path in enumerate(self.scorer.recipe.paths):
            effects = {name: members[n] @ e for name, e in judged.effects.get(path, {}).items()}
            paths[path] = PathResult(float(shares[n].mean()), score[n], weight[n], effects)
        value = sum(path.share * path.total for path in paths.values())
        items = {name: float(scores[chosen].mean()) for name, scores in judged.items.items()}
        return SkillResult(
            value,
            *_bounds(value, self.margin),
            items or self._shared_out(value, np.array([path.total for path in paths.values()])),
            {name: _bounds(item, self.item_margins[name]) for name, item in items.items()},
            paths,
            self.scorer.clearness(recording, chosen),
        )

    def _shared_out(self, value: float, totals: Array) -> dict[str, float]:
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
            "item_margins": self.item_margins,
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
        scorer: Scorer[Any]
        if "columns" in described:
            scorer = RegressionScorer.restore(recipe, family, described, arrays)
        else:  # from 0.1.0, or the paper's preset
            scorer = family.networks.restore(recipe, described, arrays)
        return cls(
            scorer,
            arrays["shares"],
            described["margin"],
            family.check.restore(described["familiarity"], arrays),
            described["unseen_by"],
            described.get("item_margins", {}),
            {name: LinearScore(**offset) for name, offset in described["item_offsets"].items()},
        )


def _bounds(value: float, margin: float) -> tuple[float, float]:
    return max(0.0, value - margin), min(1.0, value + margin)
