"""Rendered scenes with much blood and smoke, as the analysis sees them, with their truth."""

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
import torch
from numpy.random import Generator, default_rng
from torch import Tensor

from models.arrays import Array
from models.features.batch import Batch
from models.features.framing import FRAME_SIZE, crop
from models.features.runtime import Runtime
from models.rendering.chance import pick, point, spread, vary
from models.rendering.random_scene import random_scene
from models.rendering.render import Rendering
from models.rendering.scene import Layer, Point, Scene, Smoke, Surface

CLOT = (0.16, 0.02, 0.03)
# Smoke takes the colour of the lamp, which many cameras record as blue.
SMOKE_COLOURS = ((0.72, 0.72, 0.75), (0.74, 0.72, 0.72), (0.66, 0.7, 0.8))


def clean_scene(seed: int) -> Scene:
    """Returns a random scene with no blood and no smoke, and often with a deep red liver."""
    scene, random = random_scene(seed), default_rng([seed, 2])
    layers = [layer for layer in scene.layers if not layer.surface.is_blood]
    if random.random() < 0.55:
        # The first three layers are the backdrop and the two largest organs.
        liver = _red_liver(random)
        for index in random.permutation(3)[: random.integers(1, 4)]:
            layers[index] = replace(layers[index], surface=liver)
    return replace(scene, layers=tuple(layers), smoke=Smoke())


def obscured_scene(seed: int) -> Scene:
    """Returns the seed's clean scene, with blood more often than not and smoke half the time."""
    scene, random = clean_scene(seed), default_rng([seed, 1])
    if random.random() < 0.6:
        layers = list(scene.layers)
        for _ in range(random.integers(1, 4)):
            # Blood runs to the lowest place, so organs often lie over part of it.
            depth = max(1, len(layers) - int(random.integers(4)))
            layers[depth:depth] = _bleed(random, point(random, (scene.aspect / 2, 0.5), 0.7))
        scene = replace(scene, layers=tuple(layers))
    if random.random() < 0.5:
        colour = vary(random, pick(random, SMOKE_COLOURS), 0.04)
        # Fresh smoke is a plume in a clear view, and only later a haze over all of it.
        haze = spread(random, 0.04, 1.6) if random.random() < 0.65 else 0.0
        plumes = spread(random, 0.1, 2)
        scene = replace(scene, smoke=Smoke(haze, plumes, colour, point(random, (4, 4))))
    return scene


def _red_liver(random: Generator) -> Surface:
    """Returns liver that is nearly as red as blood, so that colour alone cannot tell them apart."""
    red, paleness = random.uniform(0.28, 0.62), random.uniform(0.2, 0.45)
    colour = red, red * paleness, red * paleness * random.uniform(0.85, 1.3)
    return Surface(
        colour,
        vary(random, colour, 0.1),
        vessels=random.uniform(0, 0.3),
        fibres=random.uniform(0, 0.15),
        roughness=spread(random, 0.02, 0.2),
        gloss=random.uniform(0.2, 1),
    )


def _bleed(random: Generator, source: Point) -> list[Layer]:
    """Returns a pool, with the trickles and drops around it."""
    red = random.uniform(0.22, 0.72)
    surface = Surface(
        vary(random, (red, red * random.uniform(0.06, 0.2), red * random.uniform(0.1, 0.2)), 0.04),
        CLOT,
        mottling=random.uniform(0, 0.8),
        roughness=spread(random, 0.08, 1.1),
        gloss=1,
        is_blood=True,
    )

    def stain(reach: float, length: float, width: float) -> Layer:
        x, y = point(random, (reach, reach))
        return Layer(
            surface,
            (source[0] + x, source[1] + y),
            (length, width),
            angle=random.uniform(0, math.tau),
            bend=random.normal(0, 0.3),
            taper=random.uniform(0, 0.6),
            raggedness=random.uniform(0.15, 0.6),
            feather=spread(random, 0.004, 0.03),
            bulge=random.uniform(0, 0.6),
            nearness=spread(random, 0.5, 1.3),
            shadow=0,
            texture_scale=spread(random, 0.5, 1.5),
            texture_origin=point(random, (2, 2)),
        )

    size = spread(random, 0.03, 0.3)
    layers = [stain(0, size * random.uniform(1, 2.2), size)]
    for _ in range(random.integers(7)):
        layers.append(stain(0.2, spread(random, 0.02, 0.25), spread(random, 0.012, 0.045)))
    return layers


def batch_of(pictures: Sequence[Array]) -> Batch:
    """Returns RGB pictures of any size as a batch of sampled frames, on the CPU."""
    frames = [cv2.resize(each, FRAME_SIZE, interpolation=cv2.INTER_AREA) for each in pictures]
    return Batch(torch.from_numpy(np.stack(frames)), Runtime(torch.device("cpu"), "float32"))


def true_maps(renderings: Sequence[Rendering], batch: Batch) -> Tensor:
    """Returns blood's share and smoke's opacity at each pixel of the renderings' `quarter`."""
    maps = [cv2.resize(np.dstack([each.blood, each.smoke]), FRAME_SIZE) for each in renderings]
    whole = torch.from_numpy(np.stack(maps)).permute(0, 3, 1, 2).float()
    return crop(whole, batch.boxes, batch.quarter.shape[-1])
