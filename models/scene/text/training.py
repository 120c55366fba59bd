"""Trains the text finder that ships. It sees only rendered scenes and invented text."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_weights, parametrize

from models.arrays import Array
from models.progress import Progress, ignore_progress, part_of
from models.scene.text.examples import Background, background, example
from models.scene.text.finder import INPUT_CHANNELS, LAYERS
from models.scene.text.lettering import installed_fonts, random_line

SCENES = 500
LINES_PER_SCENE = 20
STEPS = 15000
BATCH = 12
LEARNING_RATE = 8e-3
WEIGHT_DECAY = 0.03


class _WithoutMean(nn.Module):
    """Makes the first filters blind to flat colour, so that text of any colour looks alike."""

    def forward(self, weight: Tensor) -> Tensor:
        luma, chroma = weight[:, :4], weight[:, 4:]
        return torch.cat([luma - luma.mean((1, 2, 3), True), chroma - chroma.mean((2, 3), True)], 1)


def make_text_finder(
    path: Path,
    weights: object = None,
    on_progress: Progress = ignore_progress,
    *,
    seed: int = 0,
    scenes: int = SCENES,
    steps: int = STEPS,
) -> None:
    """Draws examples, trains on them on the CPU, and writes the network to `path`.

    The weights that ship were made with the defaults, and the DejaVu and Liberation fonts.
    It has no backbone, and takes `weights` only so as to be called like the other makers.
    """
    random, fonts = np.random.default_rng(seed), installed_fonts()
    backgrounds, lines = [], []
    for number in range(scenes):
        backgrounds.append(background(seed * scenes + number))
        lines += [random_line(random, fonts) for _ in range(LINES_PER_SCENE)]
        part_of(on_progress, 0, 2)(number / scenes)
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        network = _fit(random, backgrounds, lines, steps, part_of(on_progress, 1, 2))
    path.write_bytes(save(_folded(network)))


def _network() -> nn.Sequential:
    network, width = nn.Sequential(), INPUT_CHANNELS
    for channels, side, stride, dilation, padding in LAYERS[:-1]:
        convolution = nn.Conv2d(width, channels, side, stride, padding, dilation, bias=False)
        network.append(nn.Sequential(convolution, nn.BatchNorm2d(channels), nn.ReLU(inplace=True)))
        width = channels
    network.append(nn.Conv2d(width, LAYERS[-1].channels, LAYERS[-1].side))
    network.to(memory_format=torch.channels_last)
    parametrize.register_parametrization(network.get_submodule("0.0"), "weight", _WithoutMean())
    return network


def _fit(
    random: np.random.Generator,
    backgrounds: list[Background],
    lines: list[Array],
    steps: int,
    on_progress: Progress,
) -> nn.Sequential:
    network = _network()
    optimiser = torch.optim.AdamW(
        network.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, steps, pct_start=0.1)
    for step in range(steps):
        examples = [example(random, backgrounds, lines) for _ in range(BATCH)]
        pixels, truth = (torch.from_numpy(np.stack(each)) for each in zip(*examples, strict=True))
        logits = network(pixels.contiguous(memory_format=torch.channels_last) - 128.0)
        optimiser.zero_grad()
        functional.binary_cross_entropy_with_logits(logits[:, 0], truth).backward()
        optimiser.step()
        schedule.step()
        on_progress((step + 1) / steps)
    return network


@torch.no_grad()
def _folded(network: nn.Sequential) -> dict[str, Tensor]:
    """Returns each convolution's weight and bias, with its normalisation folded into them."""
    weights: dict[str, Tensor] = {}
    parts: list[Any] = list(network)
    for number, part in enumerate(parts):
        if isinstance(part, nn.Sequential):
            convolution, norm, _ = parts[number]
            statistics = norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
            weight, bias = fuse_conv_bn_weights(convolution.weight, None, *statistics)
        else:
            weight, bias = part.weight, part.bias
        weights |= {f"{number}.weight": weight.contiguous(), f"{number}.bias": bias.contiguous()}
    return weights
