"""A light decoder from DINOv2's patches and the picture's pixels to instrument masks and tips."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

PATCH_CHANNELS = 384
PIXELS_PER_PATCH = 8
MOST_TIPS = 4  # in one picture
BEARINGS = 8  # that a shaft can take from its tip, evenly around the circle


class Maps(NamedTuple):
    masks: Tensor  # logits, at 8 times the grid of patches
    # Logits at twice the grid, with one map for each bearing. Two tips that touch come from
    # different ports, and so lie in different maps.
    tips: Tensor


def bearing_vectors(device: torch.device) -> Tensor:
    """Returns 2 x BEARINGS: the x and y of each bearing's unit vector."""
    angles = torch.arange(BEARINGS, device=device) * math.tau / BEARINGS
    return torch.stack([angles.cos(), angles.sin()])


class DetectorNetwork(nn.Module):
    """The patches say what is an instrument, and the pixels say where its edge runs."""

    patch_mean: Tensor
    patch_deviation: Tensor

    def __init__(self, dropout: float = 0.0) -> None:
        super().__init__()
        self.register_buffer("patch_mean", torch.zeros(PATCH_CHANNELS, 1, 1))
        self.register_buffer("patch_deviation", torch.ones(PATCH_CHANNELS, 1, 1))
        self.patches = nn.Sequential(nn.Dropout2d(dropout), _block(PATCH_CHANNELS, 96, kernel=1))
        self.down = nn.ModuleList([_halving(6, 16), _halving(16, 24), _halving(24, 32)])
        self.context = nn.Sequential(
            nn.Conv2d(96 + 32, 64, 1), _Residual(64), _Residual(64, dilation=2), _Residual(64)
        )
        self.to_middle = nn.Sequential(nn.Conv2d(64 + 96, 4 * 24, 1), nn.PixelShuffle(2))
        self.middle = nn.Sequential(_block(24 + 24, 32), _Residual(32, dilation=2))
        self.masks = nn.Conv2d(32, 1, 3, padding=1)
        self.tips = nn.Sequential(_Residual(32), nn.Conv2d(32, BEARINGS, 3, padding=1))
        self.to_fine = nn.Conv2d(32, 16, 1)
        self.fine = nn.Sequential(
            _block(16, 16), nn.Conv2d(16, 4, 3, padding=1), nn.PixelShuffle(2)
        )

    def forward(self, patches: Tensor, images: Tensor) -> Maps:
        """`images` are RGB from 0 to 1, with `PIXELS_PER_PATCH` pixels along each patch."""
        semantic = self.patches((patches.float() - self.patch_mean) / self.patch_deviation)
        fine = self.down[0](_colours(images).contiguous(memory_format=torch.channels_last))
        middle = self.down[1](fine)
        coarse = self.context(torch.cat([semantic, self.down[2](middle)], 1))
        middle = self.middle(
            torch.cat([self.to_middle(torch.cat([coarse, semantic], 1)), middle], 1)
        )
        detail = self.fine(_enlarged(self.to_fine(middle), 2) + fine)
        # The offsets start training at about the share of pixels that each map marks.
        return Maps(_enlarged(self.masks(middle), 4) + detail - 2, self.tips(middle) - 5.5)


def _colours(images: Tensor) -> Tensor:
    """Chroma and brightness, as they are and relative to the picture's own, which cameras shift."""
    logs = (images + 0.04).log()
    level, brightness = logs.mean(1, keepdim=True), images.mean(1, keepdim=True)
    chroma = 4 * (logs - level)[:, :2]
    absolute, weights = torch.cat([chroma, level], 1), brightness + 1e-3  # a border counts little
    usual = (absolute * weights).sum((2, 3), keepdim=True) / weights.sum((2, 3), keepdim=True)
    return torch.cat([absolute - usual, chroma, 3 * brightness - 1], 1)


class _Residual(nn.Module):
    def __init__(self, channels: int, dilation: int = 1) -> None:
        super().__init__()
        self.block = _block(channels, channels, dilation=dilation)

    def forward(self, maps: Tensor) -> Tensor:
        return maps + self.block(maps)


def _block(inputs: int, outputs: int, kernel: int = 3, dilation: int = 1) -> nn.Module:
    padding = dilation * (kernel // 2)
    convolution = nn.Conv2d(inputs, outputs, kernel, 1, padding, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _halving(inputs: int, outputs: int) -> nn.Module:
    # An even kernel keeps each output centred on its pixels, and so on the backbone's patches.
    convolution = nn.Conv2d(inputs, outputs, 4, 2, 1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _enlarged(maps: Tensor, factor: int) -> Tensor:
    return functional.interpolate(maps, scale_factor=factor, mode="bilinear")
