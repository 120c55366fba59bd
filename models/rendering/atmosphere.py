"""Draws what lies between the scene and the lens: smoke, and the tube of a trocar."""

import numpy as np

from models.arrays import Array
from models.rendering.canvas import Canvas, linear, mix, ramp
from models.rendering.scene import Smoke, Trocar
from models.rendering.textures import noise

SMEAR = (0.85, 0.3, 0.3)  # what a film of blood lets through


def add_smoke(image: Array, smoke: Smoke, canvas: Canvas) -> tuple[Array, Array]:
    """Returns the veiled image, and the smoke's opacity at each pixel."""
    if not smoke.haze and not smoke.plumes:
        return image, np.zeros(canvas.shape, np.float32)
    x, y = 0.5 * (canvas.x - smoke.drift[0]), 0.35 * (canvas.y - smoke.drift[1])
    swirl = noise(x, y)[0]
    smooth, cloudy, _, _ = noise(x + 0.06 * swirl + 1, y - 0.04 * swirl)
    wisps = canvas.blur(ramp(0.7 * smooth + 0.5 * cloudy, -0.3, 2), 0.01)
    opacity = 1 - np.exp(-smoke.haze * (1 + 0.15 * swirl).clip(0) - smoke.plumes * wisps)
    return mix(image, linear(smoke.colour) * 3 * float(image.mean()), opacity), opacity


def add_trocar(image: Array, trocar: Trocar, canvas: Canvas) -> tuple[Array, Array]:
    """Returns the image seen through the tube, and where the tube's wall hides it."""
    x, y = canvas.x - trocar.centre[0], canvas.y - trocar.centre[1]
    radius = np.sqrt(x**2 + y**2) / trocar.radius + 1e-3
    rings, _, _, _ = noise(0.6 / radius + trocar.radius, 0.03 * x / (radius * trocar.radius))
    spokes, _, _, _ = noise(0.2 * x / (radius * trocar.radius), 0.2 * y / (radius * trocar.radius))
    level = float(image.mean())
    wall = linear(trocar.colour) * 4 * level * np.exp(trocar.ribs * (0.3 * rings + 0.25 * spokes))
    wall = wall * (0.4 + 0.3 * radius.clip(1, 3))
    wall *= trocar.brightness * (radius * trocar.radius / 0.6).clip(0, 1) ** trocar.depth
    if trocar.stain:
        smears = noise(0.7 * x / radius**0.7 + trocar.radius, 0.7 * y / radius**0.7)[1]
        wall = mix(wall, wall * linear(SMEAR), trocar.stain * ramp(smears, 0.3, 1.5))
    wall += 0.3 * canvas.blur(image, 0.08)
    wall += 3 * trocar.ribs * level * ramp(np.abs(radius - 1.03), 0.03, 0) * ramp(spokes, -1, 1)
    cover = ramp(radius, 0.985, 1.015)
    return mix(image, wall, cover), cover
