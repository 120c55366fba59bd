"""Trains the networks for blood and smoke that ship. They see rendered scenes and nothing else."""

from pathlib import Path
from typing import NamedTuple

import torch
from safetensors.torch import save
from torch import Tensor
from torch.nn import functional

from models.features.backbone import Weights
from models.progress import Progress, ignore_progress, part_of
from models.scene.obscuration import require_backbone
from models.scene.obscuration_network import ObscurationNetwork, ObscurationNetworks
from models.scene.obscured_scenes import batch_of, obscured_rendering, true_maps

SCENES = 1280
KEEN_STEPS, WARY_STEPS = 1300, 4000
SCENES_AT_ONCE = 8
SCENES_PER_SEED = 10**6
BATCH = 16
LEARNING_RATE = 1e-2
WEIGHT_DECAY = 0.05
DEEPEST_BLACK_CLIP = 0.07  # of full scale


class _Examples(NamedTuple):
    patches: Tensor  # from the backbone, in 16 bits
    images: Tensor
    lit: Tensor
    truth: Tensor  # blood's share and smoke's opacity at each pixel


def make_obscuration_network(
    path: Path,
    weights: Weights,
    on_progress: Progress = ignore_progress,
    *,
    seed: int = 0,
    scenes: int = SCENES,
    steps: int | None = None,
) -> None:
    """Renders scenes, trains on them on the CPU, and writes both networks to `path`.

    The defaults make the weights that ship. Another processor, number of threads or release of a
    library rounds differently, and so gives weights that are alike but not the same.
    """
    require_backbone(weights)
    first = seed * SCENES_PER_SEED

    def trained(tricky: bool, usual_steps: int, progress: Progress) -> ObscurationNetwork:
        examples = _examples(range(first, first + scenes), tricky, weights, part_of(progress, 0, 2))
        torch.default_generator.manual_seed(seed)
        return _fit(examples, steps or usual_steps, part_of(progress, 1, 2))

    with torch.random.fork_rng([]):
        networks = ObscurationNetworks()
        networks.keen = trained(False, KEEN_STEPS, part_of(on_progress, 0, 2))
        networks.wary = trained(True, WARY_STEPS, part_of(on_progress, 1, 2))
    state = {name: tensor.half().contiguous() for name, tensor in networks.state_dict().items()}
    path.write_bytes(save(state, {"backbone": weights.identity}))


def _examples(seeds: range, tricky: bool, weights: Weights, on_progress: Progress) -> _Examples:
    """Returns an example for each seed, cropped and embedded as a sampled frame is."""
    parts, height = [], weights.architecture.input_size
    for start in range(0, len(seeds), SCENES_AT_ONCE):
        some = seeds[start : start + SCENES_AT_ONCE]
        renderings = [obscured_rendering(seed, height, tricky) for seed in some]
        batch = batch_of([each.pixels for each in renderings])
        patches, images = batch.embedding(weights)[1].half(), batch.quarter
        parts.append(_Examples(patches, images, batch.lit(images), true_maps(renderings, batch)))
        on_progress(start / len(seeds))
    return _Examples(*(torch.cat(tensors) for tensors in zip(*parts, strict=True)))


def _fit(examples: _Examples, steps: int, on_progress: Progress) -> ObscurationNetwork:
    network = ObscurationNetwork()
    network.to(memory_format=torch.channels_last)
    sample = examples.patches[:256].float()
    network.patch_mean[:, 0, 0] = sample.mean((0, 2, 3))
    # Scaled down, or the patches' hundreds of channels would drown out the colours.
    network.patch_scale[:, 0, 0] = 4 * sample.std((0, 2, 3))
    optimiser = torch.optim.AdamW(
        network.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, steps)
    for step in range(steps):
        chosen = torch.randint(len(examples.images), (BATCH,))
        patches, images, lit, truth = (tensor[chosen] for tensor in examples)
        logits = network(patches, _through_other_cameras(images), lit)
        optimiser.zero_grad()
        functional.binary_cross_entropy_with_logits(logits, truth, lit.float()).backward()
        optimiser.step()
        schedule.step()
        on_progress((step + 1) / steps)
    return network


def _through_other_cameras(images: Tensor) -> Tensor:
    """Returns the images with another saturation, white balance and black level."""
    count = len(images)
    saturation = (0.1 * torch.randn(count, 1, 1, 1)).exp()
    white_balance = (0.04 * torch.randn(count, 3, 1, 1)).exp()
    images = torch.lerp(images.mean(1, keepdim=True), images, saturation) * white_balance
    return (images - DEEPEST_BLACK_CLIP * torch.rand(count, 1, 1, 1)).clamp(min=0)
