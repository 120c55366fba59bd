"""The members of a model of behaviour: trains them, and runs them on a case."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
import torch
from torch import nn

from models.arrays import Array
from models.behaviour.recording import PoseRecording
from models.behaviour.scoring.alternatives import (
    Shape,
    build_network,
    network_inputs,
    shape_of,
    train_network,
)
from models.behaviour.scoring.metric_score import MetricScore
from models.behaviour.scoring.statistics import over_stitches, stitch_weights
from models.learning.example import Example
from models.learning.stored import Description, StoredArrays
from models.progress import Progress
from models.skill.family import Judgement, Networks
from models.skill.recipe import Recipe

POSE_PATHS = ("behaviour", "clips", "skeleton")


@dataclass
class BehaviourScorer(Networks[PoseRecording]):
    """The ensemble for poses: each member has a network for each path."""

    recipe: Recipe
    metric_scores: list[MetricScore]  # only in a model from 0.1.0
    shapes: dict[str, Shape]
    networks: dict[str, nn.ModuleList]

    @staticmethod
    def signals_read(recipe: Recipe) -> frozenset[str]:
        return frozenset({"poses", "clips"} if "clips" in recipe.paths else {"poses"})

    @classmethod
    def fit(
        cls,
        examples: Sequence[Example[PoseRecording]],
        events: Sequence[Array | None],
        members: Sequence[Mapping[int, float]],
        recipe: Recipe,
        device: str,
        on_progress: Progress,
    ) -> Self:
        recordings = [example.recording for example in examples]
        scorer = cls(recipe, [], {}, {})
        done = 0

        def advance(share: float) -> None:
            on_progress((done + share) / len(recipe.paths) / len(members))

        for path in recipe.paths:
            torch.manual_seed(recipe.seed)
            scorer.shapes[path] = shape = shape_of(path, recordings)
            inputs = [network_inputs(shape, recording) for recording in recordings]
            scorer.networks[path] = networks = nn.ModuleList()
            for ratings in members:
                training = [inputs[i] for i in ratings], np.array([*ratings.values()])
                networks.append(train_network(shape, *training, recipe, device, advance))
                done += 1
        return scorer

    def judge(self, recording: PoseRecording, events: Array | None) -> Judgement:
        by_path = [
            self._by_stitch(recording) if path == "behaviour" else self._as_a_whole(path, recording)
            for path in self.recipe.paths
        ]
        scores, weights = (np.stack(arrays) for arrays in zip(*by_path, strict=True))
        if not self.metric_scores:
            return Judgement(scores, weights)
        effects = np.array([member.effects(recording.behaviour) for member in self.metric_scores])
        spread = effects.T[..., None] * stitch_weights(recording)
        by_metric = dict(zip(self.metric_scores[0].names, spread, strict=True))
        return Judgement(scores, weights, {"behaviour": by_metric})

    def _by_stitch(self, recording: PoseRecording) -> tuple[Array, Array]:
        """Returns the behaviour path's scores and weights, each members x usable samples."""
        of_cycles = (member.by_cycle(recording.behaviour) for member in self.metric_scores)
        scores = np.array([over_stitches(each, recording) for each in of_cycles])
        return scores, np.broadcast_to(stitch_weights(recording), scores.shape)

    def _as_a_whole(self, path: str, recording: PoseRecording) -> tuple[Array, Array]:
        """Returns a network path's scores and weights: flat, as a network gives one number."""
        inputs = [tensor[None] for tensor in network_inputs(self.shapes[path], recording)]
        with torch.inference_mode():
            totals = np.array([[float(member(*inputs))] for member in self.networks[path]])
        samples = int(recording.usable.sum())
        scores = np.repeat(totals, samples, 1)
        return scores, np.full(scores.shape, 1 / samples)

    def store(self, arrays: StoredArrays) -> Description:
        for path, networks in self.networks.items():
            arrays.keep_weights(networks, path)
        return {
            "metric_scores": list(map(asdict, self.metric_scores)),
            "shapes": self.shapes,
            "members": max(map(len, self.networks.values()), default=0),
        }

    @classmethod
    def restore(cls, recipe: Recipe, described: Description, arrays: StoredArrays) -> Self:
        metric_scores = [MetricScore(**member) for member in described["metric_scores"]]
        scorer = cls(recipe, metric_scores, described["shapes"], {})
        members: int = described.get("members") or arrays["shares"].shape[1]
        for path, shape in scorer.shapes.items():
            scorer.networks[path] = networks = nn.ModuleList()
            for member in range(members):
                with torch.device("meta"):
                    networks.append(build_network(shape))
                arrays.restore_weights(networks[-1], f"{path}.{member}")
        return scorer
