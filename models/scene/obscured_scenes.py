"""Rendered scenes with much blood and smoke, as the analysis sees them, with their truth.

`tricky` scenes add what is most easily misread: lobes of liver, clipped blacks, films and plumes.
"""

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
from models.rendering.canvas import GAMMA, Canvas, linear, mix, ramp, rotate
from models.rendering.chance import pick, point, spread, vary
from models.rendering.random_scene import random_scene
from models.rendering.render import Rendering, render
from models.rendering.scene import Layer, Point, Scene, Smoke, Surface
from models.rendering.textures import noise

CLOT = (0.16, 0.02, 0.03)
# Smoke takes the colour of the lamp, which many cameras record as blue.
SMOKE_COLOURS = ((0.72, 0.72, 0.75), (0.74, 0.72, 0.72), (0.66, 0.7, 0.8))


def clean_scene(seed: int, tricky: bool = False) -> Scene:
    """Returns a random scene with no blood and no smoke, and often with a deep red liver."""
    scene, random = random_scene(seed), default_rng([seed, 2])
    layers = [layer for layer in scene.layers if not layer.surface.is_blood]
    if random.random() < 0.55:
        # The first three layers are the backdrop and the two largest organs.
        liver = _red_liver(random, reddest=0.17 if tricky else 0.2)
        for index in random.permutation(3)[: random.integers(1, 4)]:
            layers[index] = replace(layers[index], surface=liver)
        for _ in range(random.integers(4) if tricky else 0):
            lobe = _lobe(random, liver, point(random, (scene.aspect / 2, 0.5)))
            layers.insert(random.integers(2, len(layers) + 1), lobe)
    camera = scene.camera
    if tricky and random.random() < 0.4:
        # Many cameras clip their blacks, which leaves any tissue in shadow as pure a red as blood.
        camera = replace(camera, black_level=-random.uniform(0.02, 0.18))
    return replace(scene, layers=tuple(layers), smoke=Smoke(), camera=camera)


def obscured_rendering(seed: int, height: int, tricky: bool) -> Rendering:
    """Draws the seed's obscured scene. A tricky one sometimes has a small plume as well."""
    scene, random = obscured_scene(seed, tricky), default_rng([seed, 3])
    rendering = render(scene, height)
    if tricky and random.random() < 0.3:
        return _with_plume(rendering, Canvas(height, scene.aspect), random)
    return rendering


def obscured_scene(seed: int, tricky: bool = False) -> Scene:
    """Returns the seed's clean scene, with blood more often than not and smoke half the time."""
    scene, random = clean_scene(seed, tricky), default_rng([seed, 1])
    if random.random() < 0.6:
        layers = list(scene.layers)
        for _ in range(random.integers(1, 4)):
            # Blood runs to the lowest place, so organs often lie over part of it.
            depth = max(1, len(layers) - int(random.integers(4)))
            source = point(random, (scene.aspect / 2, 0.5), 0.7)
            layers[depth:depth] = _bleed(random, source, tricky)
        scene = replace(scene, layers=tuple(layers))
    if random.random() < 0.5:
        colour = vary(random, pick(random, SMOKE_COLOURS), 0.04)
        # Fresh smoke is a plume in a clear view, and only later a haze over all of it.
        haze = spread(random, 0.04, 1.6) if random.random() < 0.65 else 0.0
        plumes = spread(random, 0.1, 2)
        scene = replace(scene, smoke=Smoke(haze, plumes, colour, point(random, (4, 4))))
    return scene


def _red_liver(random: Generator, reddest: float) -> Surface:
    """Returns liver that is nearly as red as blood, so that colour alone cannot tell them apart."""
    red, paleness = random.uniform(0.28, 0.62), random.uniform(reddest, 0.45)
    colour = red, red * paleness, red * paleness * random.uniform(0.85, 1.3)
    return Surface(
        colour,
        vary(random, colour, 0.1),
        vessels=random.uniform(0, 0.3),
        fibres=random.uniform(0, 0.15),
        roughness=spread(random, 0.02, 0.2),
        gloss=random.uniform(0.2, 1),
    )


def _lobe(random: Generator, liver: Surface, centre: Point) -> Layer:
    """Returns a lobe with an outline as sharp as a pool's: deep in shadow, or close to the lens."""
    size = spread(random, 0.1, 0.4)
    return Layer(
        liver,
        centre,
        (size * random.uniform(1, 2.2), size),
        angle=random.uniform(0, math.tau),
        bend=random.normal(0, 0.25),
        taper=random.uniform(0, 0.6),
        raggedness=random.uniform(0, 0.06),
        feather=spread(random, 0.004, 0.03),
        bulge=random.uniform(0.4, 1.2),
        nearness=spread(random, 0.15, 3),
        shadow=random.uniform(0.3, 0.95),
        texture_scale=spread(random, 0.6, 3),
        texture_origin=point(random, (2, 2)),
    )


def _bleed(random: Generator, source: Point, tricky: bool) -> list[Layer]:
    """Returns a pool, with the trickles and drops around it, and if tricky often a thin film."""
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
    if tricky and random.random() < 0.4:
        film = stain(0.15, spread(random, 0.1, 0.4), spread(random, 0.08, 0.25))
        thin = replace(surface, opacity=random.uniform(0.45, 0.85))
        layers.insert(0, replace(film, surface=thin, feather=0.06, bulge=0))
    return layers


def _with_plume(rendering: Rendering, canvas: Canvas, random: Generator) -> Rendering:
    """Adds the small, bright puff that rises from a cautery's tip."""
    x, y = point(random, (canvas.width / canvas.height / 2, 0.5), 0.85)
    along, across = rotate(canvas.x - x, canvas.y - y, random.uniform(0, math.tau))
    width = spread(random, 0.04, 0.2)
    outline = np.exp(-((along / (width * random.uniform(1, 2.5))) ** 2) - (across / width) ** 2)
    smooth, cloudy, _, _ = noise(0.5 * along + random.random(), across + random.random())
    depth = spread(random, 0.15, 1.5) * outline * ramp(smooth + 0.5 * cloudy, -2, 1.5)
    opacity = (1 - np.exp(-depth)) * rendering.field

    light = (rendering.pixels.transpose(2, 0, 1) / np.float32(255)) ** GAMMA
    colour = linear(pick(random, SMOKE_COLOURS)) * 3 * light[:, rendering.field].mean()
    veiled = 255 * mix(light, colour, opacity).clip(0, 1) ** (1 / GAMMA)
    pixels = np.ascontiguousarray(veiled.transpose(1, 2, 0).round(), np.uint8)
    return replace(rendering, pixels=pixels, smoke=mix(rendering.smoke, 1, opacity))


def batch_of(pictures: Sequence[Array]) -> Batch:
    """Returns RGB pictures of any size as a batch of sampled frames, on the CPU."""
    frames = [cv2.resize(each, FRAME_SIZE, interpolation=cv2.INTER_AREA) for each in pictures]
    return Batch(torch.from_numpy(np.stack(frames)), Runtime(torch.device("cpu"), "float32"))


def true_maps(renderings: Sequence[Rendering], batch: Batch) -> Tensor:
    """Returns blood's share and smoke's opacity at each pixel of the renderings' `quarter`."""
    maps = [cv2.resize(np.dstack([each.blood, each.smoke]), FRAME_SIZE) for each in renderings]
    whole = torch.from_numpy(np.stack(maps)).permute(0, 3, 1, 2).float()
    return crop(whole, batch.boxes, batch.quarter.shape[-1])
