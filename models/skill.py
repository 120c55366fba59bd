"""The trained skill model: its members' sequences combined into one GRS, with an interval."""

from dataclasses import dataclass

import numpy as np

from models.familiarity import Familiarity
from models.features import Array
from models.linear import LinearScore, within_scale
from models.recording import Recording
from models.scorer import Scorer


@dataclass(frozen=True)
class PathResult:
    share: float
    score: Array  # per usable sample, from 0 to 1
    weight: Array

    @property
    def total(self) -> float:
        return float(self.score @ self.weight)


@dataclass(frozen=True)
class SkillResult:
    """On a scale of 0 to 1. `value` is the sum over paths of `share` times `total`."""

    value: float
    low: float
    high: float
    items: dict[str, float]
    paths: dict[str, PathResult]
    clearness: Array


@dataclass
class SkillModel:
    scorer: Scorer
    shares: Array  # paths x members, summing to 1 over the paths
    margin: float  # half the width of the 90% interval
    item_offsets: dict[str, LinearScore]  # how an item differs from the GRS, given path totals
    familiarity: Familiarity
    unseen_by: dict[str, int]  # for each training case, the member that left its surgeon out

    def score(
        self, recording: Recording, events: Array | None, case_id: str | None = None
    ) -> SkillResult:
        scores, weights = self.scorer.sequences(recording, events)
        member = self.unseen_by.get(case_id or "")
        chosen = slice(None) if member is None else slice(member, member + 1)
        shares = self.shares[:, chosen]
        # The members' mean, rewritten as one sequence of scores and one of weights for each path.
        parts = (shares / shares.sum(1, keepdims=True))[..., None] * weights[:, chosen].clip(1e-30)
        weight = parts.sum(1)
        score = (parts * scores[:, chosen]).sum(1) / weight
        paths = {
            path: PathResult(float(shares[index].mean()), score[index], weight[index])
            for index, path in enumerate(self.scorer.recipe.paths)
        }
        value = sum(path.share * path.total for path in paths.values())
        field = recording.rows("field")
        return SkillResult(
            value,
            max(0.0, value - self.margin),
            min(1.0, value + self.margin),
            self._items(value, np.array([path.total for path in paths.values()])),
            paths,
            np.mean([own.clearness(field) for own in self.scorer.direct[chosen]], axis=0),
        )

    def _items(self, value: float, totals: Array) -> dict[str, float]:
        if not self.item_offsets:
            return {}
        offsets = np.array([offset(totals) for offset in self.item_offsets.values()])
        items = within_scale(value + offsets - offsets.mean())
        return dict(zip(self.item_offsets, items.tolist(), strict=True))
