"""Prepares each path's input from a recording. Only usable samples enter."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
import torch
from scipy.ndimage import uniform_filter1d
from torch import Tensor

from models.arrays import Array
from models.features.recording import Recording
from models.learning.example import Example
from models.learning.linear import LinearScore, within_scale
from models.learning.stored import Description, StoredArrays
from models.scene.clearness import Clearness
from models.skill.motion import MotionScore, motion_statistics
from models.skill.recipe import Recipe

LEAST_CLEARNESS_RATINGS = 5
PROXY_PENALTY = 1.0
MOTION_SMOOTHING = 11  # samples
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


def _proxy(recording: Recording, recipe: Recipe, clearness: Clearness) -> Array:
    if recipe.proxy == "clearness":
        return clearness.of(recording)[:, None]
    return np.full((recording.usable.sum(), 1), 60 / recording.working_seconds)


@dataclass(frozen=True)
class DirectPaths:
    """One member's paths whose input is already a score: the proxy, and motion."""

    clearness: Clearness
    proxy: LinearScore | None
    motion: MotionScore | None

    @classmethod
    def fit(
        cls, examples: Sequence[Example], recipe: Recipe, clearness: Clearness
    ) -> "DirectPaths":
        """`clearness` is kept as it is, unless enough of the examples have ratings of it."""
        proxy, motion = None, None
        rated = [(e.recording, e.clearness) for e in examples if e.clearness is not None]
        if len(rated) >= LEAST_CLEARNESS_RATINGS:
            cues = [clearness.cues(recording) for recording, _ in rated]
            clearness = clearness.fitted(cues, [rating for _, rating in rated])
        ratings = np.array([example.rating for example in examples])
        recordings = [example.recording for example in examples]
        if "proxy" in recipe.paths:  # put on the rating's scale, never reversed
            means = np.array([_proxy(r, recipe, clearness).mean(0) for r in recordings])
            proxy = LinearScore.fit(means, ratings, PROXY_PENALTY, positive=True)
        if "motion" in recipe.paths:
            means = np.array([motion_statistics(r, recipe.kinematics).mean(0) for r in recordings])
            motion = MotionScore.fit(means, ratings)
        return cls(clearness, proxy, motion)

    def inputs(self, recording: Recording, recipe: Recipe) -> dict[str, Tensor]:
        """Returns each of these paths' scores from 0 to 1, as 1 x usable samples."""
        scores = {}
        if self.proxy:
            scores["proxy"] = self.proxy(_proxy(recording, recipe, self.clearness))
        if self.motion:
            raw = self.motion(motion_statistics(recording, recipe.kinematics))
            smooth = uniform_filter1d(raw, MOTION_SMOOTHING)
            scores["motion"] = smooth - smooth.mean() + raw.mean()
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
