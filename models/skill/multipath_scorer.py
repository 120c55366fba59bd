"""A stack of multi-path models: trains them together, and runs them on a case."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.optim.swa_utils import AveragedModel

from models.arrays import Array
from models.features.recording import Recording
from models.learning.batches import Excerpt, draw_batches, excerpt_lengths
from models.learning.example import Example
from models.learning.layers import Packing
from models.learning.stored import Description, StoredArrays
from models.progress import Progress
from models.skill.family import Judgement, Networks
from models.skill.inputs import DirectPaths, common_inputs, pooled
from models.skill.network import MultiPathNetwork, path_totals
from models.skill.recipe import Recipe

# Bounds on the schedule: a few cases need more epochs, and thousands need fewer.
LEAST_STEPS = 200
MOST_STEPS = 8000
# The network's parameters are averaged over this last share of the steps, once in so many steps.
AVERAGED_SHARE, AVERAGE_EVERY = 0.3, 10

_Inputs = Mapping[str, Tensor]


@dataclass
class MultiPathScorer(Networks[Recording]):
    """The ensemble for video: the members' networks as one stack, and their direct paths."""

    recipe: Recipe
    network: MultiPathNetwork
    direct: list[DirectPaths]
    stride: int = 1  # the samples that are pooled into one step of the network

    @staticmethod
    def signals_read(recipe: Recipe) -> frozenset[str]:
        # Whatever the paths, the field says which samples count, and the check reads `visual`.
        signals = {"field", "visual"}
        if recipe.kinematics:
            return frozenset({*signals, "kinematics"})
        if "tool" in recipe.paths:
            signals.add("tool")
        if "motion" in recipe.paths:
            signals.add("flow")
        return frozenset(signals)

    @property
    def signals(self) -> frozenset[str]:
        if self.direct[0].clearness.reads_obscuration:
            return super().signals | {"obscuration"}
        return super().signals

    @staticmethod
    def paths_read(recipe: Recipe, learned: tuple[str, ...]) -> tuple[str, ...]:
        # The proxy helps to say which moments count in the other paths.
        return tuple(path for path in recipe.paths if path in (*learned, "proxy"))

    @classmethod
    def fit(
        cls,
        examples: Sequence[Example],
        events: Sequence[Array | None],
        members: Sequence[Mapping[int, float]],
        recipe: Recipe,
        device: str,
        on_progress: Progress,
    ) -> Self:
        usual_length = np.median([example.recording.usable.sum() for example in examples])
        stride = ceil(usual_length / recipe.window) if recipe.pooled else 1

        def prepared(inputs: _Inputs) -> dict[str, Tensor]:
            return {path: pooled(values, stride).to(device) for path, values in inputs.items()}

        common = [
            prepared(common_inputs(example.recording, recipe, probabilities))
            for example, probabilities in zip(examples, events, strict=True)
        ]
        direct = [DirectPaths.fit(examples, ratings, recipe) for ratings in members]
        inputs = [
            {i: common[i] | prepared(member.inputs(examples[i].recording, recipe)) for i in cases}
            for member, cases in zip(direct, members, strict=True)
        ]
        first = next(iter(inputs[0].values()))
        torch.manual_seed(recipe.seed)
        widths = {path: len(first[path]) for path in recipe.paths}
        network = MultiPathNetwork(len(members), widths, recipe.weighting).to(device)
        if network.encoders:
            _optimise(network, inputs, members, recipe, device, on_progress)
        return cls(recipe, network.cpu().eval(), direct, stride)

    def judge(self, recording: Recording, events: Array | None) -> Judgement:
        common = common_inputs(recording, self.recipe, events)
        direct = [member.inputs(recording, self.recipe) for member in self.direct]
        inputs = {path: values[None] for path, values in common.items()}
        inputs |= {path: torch.stack([member[path] for member in direct]) for path in direct[0]}
        inputs = {
            path: pooled(values, self.stride).expand(len(direct), -1, -1)
            for path, values in inputs.items()
        }
        step_of = np.arange(recording.usable.sum()) // self.stride
        packing = Packing([[int(step_of[-1]) + 1]] * len(direct))
        with torch.inference_mode():
            outputs = self.network(inputs, packing)
        scores, weights = (
            np.stack(
                [getattr(outputs[path], part).numpy() for path in self.recipe.paths], dtype=float
            )
            for part in ("scores", "weights")
        )
        weights /= weights.sum(2, keepdims=True)  # exact, in double precision
        return Judgement(scores[..., step_of], (weights / np.bincount(step_of))[..., step_of])

    def clearness(self, recording: Recording, members: slice) -> Array:
        return np.mean([member.clearness.of(recording) for member in self.direct[members]], 0)

    def store(self, arrays: StoredArrays) -> Description:
        arrays.keep_weights(self.network, "skill")
        direct = [member.store(arrays, f"motion{n}") for n, member in enumerate(self.direct)]
        return {"widths": self.network.widths, "direct": direct, "stride": self.stride}

    @classmethod
    def restore(cls, recipe: Recipe, described: Description, arrays: StoredArrays) -> Self:
        direct = [
            DirectPaths.restore(member, arrays, f"motion{n}")
            for n, member in enumerate(described["direct"])
        ]
        with torch.device("meta"):
            network = MultiPathNetwork(len(direct), described["widths"], recipe.weighting)
        arrays.restore_weights(network, "skill")
        return cls(recipe, network, direct, described.get("stride", 1))


def _optimise(
    network: MultiPathNetwork,
    inputs: Sequence[Mapping[int, _Inputs]],
    ratings: Sequence[Mapping[int, float]],
    recipe: Recipe,
    device: torch.device | str,
    on_progress: Progress,
) -> None:
    """Trains each member on its own `inputs` and `ratings`, which are both by example."""
    path = recipe.paths[0]
    lengths = {case: each[path].shape[1] for cases in inputs for case, each in cases.items()}
    window = max(lengths.values()) if recipe.pooled else recipe.window
    random = np.random.default_rng(recipe.seed)
    draws = [draw_batches(list(cases), lengths, recipe.batch, window, random) for cases in inputs]
    steps = int(
        np.clip(recipe.epochs * max(map(len, inputs)) / recipe.batch, LEAST_STEPS, MOST_STEPS)
    )
    optimiser = torch.optim.Adam(
        network.parameters(), recipe.learning_rate, weight_decay=recipe.weight_decay, fused=True
    )
    # The last iterate follows the last few cases, so the later ones' mean is kept instead.
    averaged = AveragedModel(network)
    for step in range(steps):
        batches = [next(draw) for draw in draws]
        packing = Packing(excerpt_lengths(batches), device)
        channels = _surviving_channels(network, device)
        packed = {
            path: _pack(path, inputs, batches, packing, channels if path == "visual" else None)
            for path in network.widths
        }
        outputs = network(packed, packing, channels)
        targets = torch.tensor(
            [[own[case] for case, _ in batch] for own, batch in zip(ratings, batches, strict=True)],
            device=device,
        )
        loss = (path_totals(outputs, packing) - targets).square().sum(0)  # eq. 6, for each path
        if recipe.contrast:
            loss = loss + recipe.contrast * network.contrastive_loss(outputs, packing)  # eq. 9
        optimiser.zero_grad()
        loss.mean(1).sum().backward()
        optimiser.step()
        if step >= steps * (1 - AVERAGED_SHARE) and (steps - step) % AVERAGE_EVERY == 1:
            averaged.update_parameters(network)
        on_progress((step + 1) / steps)
    network.load_state_dict(averaged.module.state_dict())


def _surviving_channels(network: MultiPathNetwork, device: torch.device | str) -> Tensor | None:
    """Returns the visual channels that each member keeps, or None with no visual path.

    This is dropout that chooses the survivors first, so the other features are never read.
    """
    if not (width := network.widths.get("visual")):
        return None
    dropout = 0.9 if width >= 1000 else 0.5  # as the authors' released settings have it
    order = torch.rand(network.members, width, device=device).argsort(1)
    return order[:, : ceil(width * (1 - dropout))]


def _pack(
    path: str,
    inputs: Sequence[Mapping[int, _Inputs]],
    batches: Sequence[list[Excerpt]],
    packing: Packing,
    channels: Tensor | None,
) -> Tensor:
    def excerpt(member: int, case: int, steps: slice) -> Tensor:
        values = inputs[member][case][path][:, steps]
        return values if channels is None else values.index_select(0, channels[member])

    return packing.pack(
        [
            [excerpt(member, case, steps) for case, steps in batch]
            for member, batch in enumerate(batches)
        ]
    )
