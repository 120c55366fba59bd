"""Rendered scenes as the detector sees them, with their truth."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields

import cv2
import numpy as np
import torch
from torch import Tensor

from models.arrays import Array
from models.features.backbone import Weights
from models.features.runtime import choose_runtime, load_backbone
from models.instruments.detector_network import MOST_TIPS, PIXELS_PER_PATCH
from models.rendering.random_scene import random_scene
from models.rendering.render import Rendering, render


@dataclass(frozen=True)
class Examples:
    patches: Tensor  # from the backbone, in 16 bits
    images: Tensor  # RGB bytes
    masks: Tensor  # the instruments' share of each pixel, from 0 to 255
    tips: Tensor  # N x MOST_TIPS x 2, as shares of the picture's size; NaN where there is none
    directions: Tensor  # likewise: a unit vector from each tip towards its port

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
        return cls(*(torch.cat([getattr(part, f.name) for part in parts]) for f in fields(cls)))

    def __getitem__(self, index: Tensor) -> "Examples":
        return Examples(*(getattr(self, field.name)[index] for field in fields(self)))

    def __len__(self) -> int:
        return len(self.images)


@torch.no_grad()
def rendered_examples(seeds: range, weights: Weights) -> Examples:
    """One example for each seed. Each picture is squeezed to a square, as a frame's crop is."""
    size = weights.architecture.input_size
    renderings = [render(random_scene(seed), size) for seed in seeds]
    pictures = [each.pixels for each in renderings]
    embed = load_backbone(weights, choose_runtime(weights.architecture, "cpu"))
    patches = embed(_squares(pictures, size) / 255)[1].half()
    side = PIXELS_PER_PATCH * patches.shape[-1]
    tips = torch.stack([_tips(each) for each in renderings])
    return Examples(
        patches=patches,
        images=_squares(pictures, side),
        masks=_squares([255 * each.mask.astype(np.uint8) for each in renderings], side),
        tips=tips[..., :2],
        directions=tips[..., 2:],
    )


def _squares(images: list[Array], size: int) -> Tensor:
    resized = np.stack([cv2.resize(i, (size, size), interpolation=cv2.INTER_AREA) for i in images])
    return torch.from_numpy(resized).reshape(len(images), size, size, -1).permute(0, 3, 1, 2)


def _tips(rendering: Rendering) -> Tensor:
    height, width = rendering.field.shape
    rows = torch.full((MOST_TIPS, 4), math.nan)
    for row, instrument in zip(rows, rendering.instruments, strict=False):
        if instrument.tip:
            x, y = instrument.tip
            direction = instrument.direction
            angle = math.atan2(math.sin(direction) / height, math.cos(direction) / width)
            row[:] = torch.tensor([x / width, y / height, math.cos(angle), math.sin(angle)])
    return rows
