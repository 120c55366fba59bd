"""Trains the instrument detector that ships. It sees rendered scenes and nothing else."""

from pathlib import Path

import torch
from safetensors.torch import save
from torch import Tensor
from torch.nn import functional

from models.features.backbone import Weights
from models.features.runtime import Runtime, choose_runtime
from models.instruments.detector_network import DetectorNetwork, bearing_vectors
from models.instruments.rendered_examples import Examples, rendered_examples
from models.progress import Progress, ignore_progress, part_of

SCENES = 8000
STEPS = 10_000
SCENES_AT_ONCE = 8
SCENES_PER_SEED = 10**6
BATCH = 12
LEARNING_RATE = 4e-3
WEIGHT_DECAY = 0.05
DROPOUT = 0.35
TIP_SPREAD = 0.032  # of the picture's side
BEARING_SHARPNESS = 4  # a tip marks the bearings beside its own about a third as strongly
TIP_WEIGHT = 45


def make_detector(
    path: Path,
    weights: Weights,
    on_progress: Progress = ignore_progress,
    *,
    seed: int = 0,
    scenes: int = SCENES,
    steps: int = STEPS,
) -> None:
    """Renders scenes, trains on them on the CPU, and writes the network to `path`.

    The defaults make the weights that ship. Another processor, number of threads or release of a
    library rounds differently, and so gives weights that are as good but not the same.
    """
    seeds, parts = range(seed * SCENES_PER_SEED, seed * SCENES_PER_SEED + scenes), []
    for start in range(0, scenes, SCENES_AT_ONCE):
        parts.append(rendered_examples(seeds[start : start + SCENES_AT_ONCE], weights))
        part_of(on_progress, 0, 2)(start / scenes)
    examples, runtime = Examples.joined(parts), choose_runtime(weights.architecture, "cpu")
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        network = _new_network(examples)
        fit(network, examples, steps, LEARNING_RATE, runtime, part_of(on_progress, 1, 2))
    state = {
        name: (tensor.half() if tensor.is_floating_point() else tensor).contiguous()
        for name, tensor in network.state_dict().items()
    }
    path.write_bytes(save(state, {"backbone": weights.identity}))


def _new_network(examples: Examples) -> DetectorNetwork:
    network = DetectorNetwork(DROPOUT)
    network.to(memory_format=torch.channels_last)
    sample = examples.patches[:256].float()
    network.patch_mean[:, 0, 0] = sample.mean((0, 2, 3))
    network.patch_deviation[:, 0, 0] = sample.std((0, 2, 3))
    return network


def fit(
    network: DetectorNetwork,
    examples: Examples,
    steps: int,
    learning_rate: float,
    runtime: Runtime,
    on_progress: Progress,
) -> None:
    """Trains the network in place, on the device that holds it and the examples."""
    optimiser = torch.optim.AdamW(
        network.parameters(), learning_rate, weight_decay=WEIGHT_DECAY, fused=True
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, learning_rate, steps, pct_start=0.1)
    faster = runtime.precision == "bfloat16"
    for step in range(steps):
        batch = examples[torch.randint(len(examples), (BATCH,))]
        images = _recoloured(batch.images / 255)
        with torch.autocast(runtime.device.type, torch.bfloat16, enabled=faster):
            masks, tips = network(batch.patches, images)
        optimiser.zero_grad()
        (_mask_loss(masks.float(), batch.masks / 255) + _tip_loss(tips.float(), batch)).backward()
        optimiser.step()
        schedule.step()
        on_progress((step + 1) / steps)
    network.eval()


def _recoloured(images: Tensor) -> Tensor:
    """Another saturation, gamma, white balance and exposure, so that pixels alone decide little."""

    def factors(deviation: float, channels: int = 1) -> Tensor:
        return (deviation * torch.randn(len(images), channels, 1, 1)).exp().to(images.device)

    images = torch.lerp(images.mean(1, keepdim=True), images, factors(0.2)).clamp(min=1e-4)
    return (images ** factors(0.15) * factors(0.06, 3) * factors(0.15)).clamp(max=1)


def _mask_loss(logits: Tensor, masks: Tensor) -> Tensor:
    """Cross-entropy, and each picture's soft IoU so that a small instrument counts as much."""
    probabilities = logits.sigmoid()
    intersection = (probabilities * masks).sum((1, 2, 3))
    union = (probabilities + masks).sum((1, 2, 3)) - intersection
    overlap = (intersection + 20) / (union + 20)
    return 2 * functional.binary_cross_entropy_with_logits(logits, masks) + 1 - overlap.mean()


def _tip_loss(logits: Tensor, batch: Examples) -> Tensor:
    """Cross-entropy against a peak at each tip, in the maps of the bearings nearest its shaft's."""
    side = logits.shape[-1]
    centres = (torch.arange(side, device=logits.device) + 0.5) / side
    x, y = batch.tips[..., None, None].unbind(2)
    distances = (centres - x) ** 2 + (centres[:, None] - y) ** 2
    near = (-distances / (2 * TIP_SPREAD**2)).exp().nan_to_num()
    cosines = batch.directions @ bearing_vectors(logits.device)
    aligned = (BEARING_SHARPNESS * (cosines - 1)).exp().nan_to_num()
    peaks = (near[:, :, None] * aligned[..., None, None]).amax(1)
    return TIP_WEIGHT * functional.binary_cross_entropy_with_logits(logits, peaks)
