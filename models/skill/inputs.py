"""Prepares each path's input from a recording. Only usable samples enter."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from models.arrays import Array
from models.features.recording import Recording
from models.learning.example import Example
from models.learning.linear import LinearScore, within_scale
from models.learning.stored import Description, StoredArrays
from models.scene.clearness import Clearness
from models.skill.economy import smoothed
from models.skill.motion import MotionScore, motion_statistics
from models.skill.recipe import Recipe

LEAST_CLEARNESS_RATINGS = 5
PROXY_PENALTY = 1.0
# Share of a case's mean spread under which a channel counts as constant, and is not amplified.
QUIET_CHANNEL = 0.05


def channels_first(rows: Array) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(rows.T, np.float32))


def _normalised(rows: Array, shared_unit: bool = True) -> Tensor:
    spread = rows.std(0)
    floor = QUIET_CHANNEL * spread.mean() if shared_unit else 0
    return channels_first((rows - rows.mean(0)) / (spread + floor + 1e-6))


def common_inputs(recording: Recording, recipe: Recipe, events: Array | None) -> dict[str, Tensor]:
    """Returns the inputs that are the same for every member, each as channels x samples.

    The visual and tool inputs are normalised over the case's own time.
    """
    inputs = {}
    if "visual" in recipe.paths:
        inputs["visual"] = _normalised(recording.rows("visual"))
    if "tool" in recipe.paths:
        feature = "kinematics" if recipe.kinematics else "tool"
        inputs["tool"] = _normalised(recording.rows(feature), shared_unit=not recipe.kinematics)
    if "event" in recipe.paths:
        assert events is not None
        inputs["event"] = channels_first(events[recording.usable])
    return inputs


def pooled(values: Tensor, stride: int) -> Tensor:
    """Returns the mean of each `stride` consecutive steps, which are the last axis."""
    return functional.avg_pool1d(values, stride, ceil_mode=True) if stride > 1 else values


def proxy_series(recording: Recording, recipe: Recipe, clearness: Clearness) -> Array:
    """Returns the proxy at each usable sample: the field's clearness, or else the pace."""
    if recipe.proxy == "clearness":
        return clearness.of(recording).astype(float)
    return np.full(recording.usable.sum(), 60 / recording.working_seconds)


def fit_clearness(examples: Sequence[Example], training: Iterable[int]) -> Clearness:
    """Returns the default clearness, refitted if enough `training` examples have ratings of it."""
    clearness = Clearness.default_for(example.recording for example in examples)
    chosen = (examples[index] for index in training)
    rated = [(e.recording, e.clearness) for e in chosen if e.clearness is not None]
    if len(rated) < LEAST_CLEARNESS_RATINGS:
        return clearness
    cues = [clearness.cues(recording) for recording, _ in rated]
    return clearness.fitted(cues, [rating for _, rating in rated])


@dataclass(frozen=True)
class DirectPaths:
    """One member's paths that enter its network as scores."""

    clearness: Clearness
    proxy: LinearScore | None
    motion: MotionScore | None = None  # only in a model from 0.1.0

    @classmethod
    def fit(
        cls, examples: Sequence[Example], ratings: Mapping[int, float], recipe: Recipe
    ) -> "DirectPaths":
        """`ratings` are those that the member may learn from, by example."""
        clearness, proxy = fit_clearness(examples, ratings), None
        if "proxy" in recipe.paths:  # put on the rating's scale, never reversed
            means = [
                [proxy_series(examples[i].recording, recipe, clearness).mean()] for i in ratings
            ]
            targets = np.array([*ratings.values()])
            proxy = LinearScore.fit(np.array(means), targets, PROXY_PENALTY, positive=True)
        return cls(clearness, proxy)

    def inputs(self, recording: Recording, recipe: Recipe) -> dict[str, Tensor]:
        """Returns each of these paths' scores from 0 to 1, as 1 x usable samples."""
        scores = {}
        if self.proxy:
            scores["proxy"] = self.proxy(proxy_series(recording, recipe, self.clearness)[:, None])
        if self.motion:
            statistics = motion_statistics(recording, recipe.kinematics)
            scores["motion"] = smoothed(self.motion(np.column_stack([*statistics.values()])))
        return {path: channels_first(within_scale(s)[:, None]) for path, s in scores.items()}

    def store(self, arrays: StoredArrays, prefix: str) -> Description:
        if self.motion:
            arrays.keep_fields(self.motion, prefix)
        return asdict(self) | {"motion": bool(self.motion)}

    @classmethod
    def restore(cls, described: Description, arrays: StoredArrays, prefix: str) -> "DirectPaths":
        return cls(
            Clearness(**described["clearness"]),
            LinearScore(**described["proxy"]) if described["proxy"] else None,
            arrays.restore_fields(MotionScore, prefix) if described["motion"] else None,
        )
