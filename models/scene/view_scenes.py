"""Rendered pictures from inside a body, through a trocar and outside, to learn them apart from.

All three pass through the same cameras, which are far worse than real ones. So neither colour nor
the quality of the picture says much about where the camera is.
"""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator, default_rng

from models.rendering.camera import Pixels
from models.rendering.chance import pick, point, spread, vary
from models.rendering.outside import render_outside
from models.rendering.random_anatomy import random_bag
from models.rendering.random_scene import random_scene
from models.rendering.render import render
from models.rendering.scene import Scene, Smoke, Trocar
from models.scene.obscured_scenes import obscured_scene
from models.scene.view import View

SHARES = {View.INSIDE: 0.45, View.TROCAR: 0.12, View.OUTSIDE: 0.43}
TROCAR_COLOURS = ((0.7, 0.72, 0.78), (0.75, 0.7, 0.7), (0.65, 0.5, 0.48), (0.3, 0.3, 0.33))
LUMA = np.array([0.3, 0.59, 0.11], np.float32)


def view_picture(seed: int, height: int) -> tuple[Pixels, View]:
    """Returns the seed's picture, and where its camera is."""
    random = default_rng([seed, 4])
    view = View(random.choice(list(SHARES), p=list(SHARES.values())))
    if view == View.OUTSIDE:
        pixels = render_outside(seed, height)
    else:
        scene = _hard_to_see(pick(random, (random_scene, obscured_scene))(seed), random)
        pixels = render(replace(scene, trocar=_trocar(view, scene, random)), height).pixels
    return _recoloured(pixels, random), view


def _hard_to_see(scene: Scene, random: Generator) -> Scene:
    """Returns the scene, often with what makes real tissue hard to recognise."""
    if random.random() < 0.25:
        colour = vary(random, (0.7, 0.7, 0.76), 0.04)
        smoke = Smoke(spread(random, 0.2, 1.8), spread(random, 0.05, 2), colour)
        scene = replace(scene, smoke=replace(smoke, drift=point(random, (4, 4))))
    if random.random() < 0.12:
        scene = replace(
            scene, layers=(*scene.layers, random_bag(random, point(random, (0.2, 0.2))))
        )
    if random.random() < 0.25:
        scene = replace(scene, view=replace(scene.view, zoom=spread(random, 0.6, 3)))
    if random.random() < 0.15:  # an organ near the lamp leaves all behind it in the dark
        *behind, nearest = scene.layers[: random.integers(2, 5)]
        nearest = replace(nearest, centre=point(random, (0.4, 0.3)), nearness=spread(random, 3, 20))
        scene = replace(scene, layers=(*behind, nearest))
    if random.random() < 0.15:
        near = [
            replace(each, radius=each.radius * spread(random, 1.3, 3)) for each in scene.instruments
        ]
        scene = replace(scene, instruments=tuple(near))
    if random.random() < 0.1:
        scene = replace(scene, camera=replace(scene.camera, exposure=spread(random, 0.15, 0.8)))
    if random.random() < 0.08:
        scene = replace(scene, camera=replace(scene.camera, defocus=spread(random, 0.008, 0.02)))
    return scene


def _trocar(view: View, scene: Scene, random: Generator) -> Trocar | None:
    """Returns the tube around a view through a trocar, or at times a sliver of it at the rim."""
    field = min(scene.border.radius, 0.52 * scene.aspect)
    if view == View.TROCAR:
        centre, radius = point(random, (0.15, 0.12)), field * spread(random, 0.16, 0.75)
    elif random.random() < 0.08:
        centre, radius = point(random, (0.12, 0.12)), field * random.uniform(1, 1.15)
    else:
        return None
    return Trocar(
        centre,
        radius,
        vary(random, pick(random, TROCAR_COLOURS), 0.04),
        brightness=spread(random, 0.5, 8),
        depth=random.uniform(0, 3),
        ribs=random.random() ** 2,
        stain=random.random() if random.random() < 0.4 else 0,
    )


def _recoloured(pixels: Pixels, random: Generator) -> Pixels:
    """Returns the picture as it is, under a wrong white balance, or in one colour."""
    chance, mixing = random.random(), np.eye(3, dtype=np.float32)
    if chance < 0.1:  # near-infrared modes show grey, green or blue
        mixing = np.outer(np.exp(random.normal(0, 0.35, 3)), LUMA)
    elif chance < 0.4:
        warmth = random.normal(0, 0.25)
        mixing = np.diag(np.exp(random.normal((warmth, 0, -1.5 * warmth), 0.06)))
    return np.asarray(cv2.transform(pixels, mixing / (LUMA @ mixing).sum()))
