"""Decides whether a model of behaviour has grounds to score a case."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from models.behaviour.recording import PoseRecording
from models.behaviour.scoring.statistics import metric_vector, shared_metrics
from models.learning.example import Example
from models.learning.stored import Description, StoredArrays
from models.skill.family import OutOfDistributionCheck
from models.skill.recipe import Recipe

BEYOND = 2.0  # times the training cases' whole range, on either side of it
ALWAYS_NEAR = 0.5  # on the signed scale, for a metric that hardly varied among them


@dataclass(frozen=True)
class BehaviourCheck(OutOfDistributionCheck[PoseRecording]):
    """Accepts a case whose poses are of the training cases' kind, with metrics near theirs."""

    kind: str
    limits: dict[str, list[float]]  # each metric's lowest and highest value, on the signed scale
    clip_width: int | None  # it grows with the number of views

    @classmethod
    def fit(cls, examples: Sequence[Example[PoseRecording]], recipe: Recipe) -> Self:
        first = examples[0].recording
        cases = [example.recording.behaviour for example in examples]
        names = shared_metrics(cases)
        vectors = np.array([metric_vector(case, names) for case in cases])
        margin = np.maximum(BEYOND * np.ptp(vectors, axis=0), ALWAYS_NEAR)
        limits = np.column_stack([vectors.min(0) - margin, vectors.max(0) + margin]).tolist()
        width = first.clip_width if "clips" in recipe.paths else None
        return cls(first.kind, dict(zip(names, limits, strict=True)), width)

    def objection(self, recording: PoseRecording) -> str | None:
        if recording.kind != self.kind:
            return f"The model learned from {self.kind}, and this case has {recording.kind}."
        if self.clip_width and recording.clip_width != self.clip_width:
            return "The model learned from video with another number of views than this case has."
        values = metric_vector(recording.behaviour, list(self.limits))
        for (name, (low, high)), value in zip(self.limits.items(), values, strict=True):
            if np.isnan(value):
                return f"The model needs {name}, which could not be measured in this case."
            if not low <= value <= high:
                return f"This case's {name} lies far outside those that the model learned from."
        return None

    def store(self, arrays: StoredArrays) -> Description:
        return asdict(self)

    @classmethod
    def restore(cls, described: Description, arrays: StoredArrays) -> Self:
        return cls(**described)
