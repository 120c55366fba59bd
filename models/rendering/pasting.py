"""Draws an invented instrument over a real picture, which gives that picture a known truth."""

import cv2
import numpy as np
from numpy.random import Generator

from models.arrays import Array
from models.rendering.camera import Pixels
from models.rendering.canvas import GAMMA, Canvas
from models.rendering.chance import point
from models.rendering.instruments import InstrumentPainter
from models.rendering.random_instruments import random_instrument
from models.rendering.tissue import Tissue

TISSUE_ALBEDO = 0.4  # in its brightest colour; the lamp's light is inferred from it
BORDER_BELOW = 0.1  # in brightness, from 0 to 1


def paste_instrument(pixels: Pixels, random: Generator) -> tuple[Pixels, Array]:
    """Returns an RGB picture with one more instrument, and its share of each pixel."""
    height, width = pixels.shape[:2]
    canvas = Canvas(height, width / height)
    light = (pixels.transpose(2, 0, 1).astype(np.float32) / 255) ** GAMMA
    nothing = np.zeros(canvas.shape, np.float32)
    lamp = canvas.blur(light.max(0), 0.15) / TISSUE_ALBEDO
    half = (width / height / 2, 0.5)
    tool = random_instrument(random, half, point(random, half, 0.45))
    drawn = InstrumentPainter(Tissue(light, lamp, nothing, nothing), canvas).instrument(tool)

    field = _inside_border(pixels)
    cover, image = (canvas.blur(each * field, 0.003) for each in (drawn.cover, drawn.image))
    shadow = 1 - 0.45 * canvas.blur(cover, 0.022)
    light = light * (shadow * (1 - cover)) + image
    pasted = (255 * light.clip(0, 1) ** (1 / GAMMA) + 0.5).astype(np.uint8).transpose(1, 2, 0)
    return pasted, cover


def _inside_border(pixels: Pixels) -> Array:
    """The convex hull of what is lit, so that a shadow is not taken for the black border."""
    field = np.zeros(pixels.shape[:2], np.uint8)
    lit = cv2.medianBlur(pixels.max(2), 5) > 255 * BORDER_BELOW
    if lit.any():
        cv2.fillConvexPoly(field, cv2.convexHull(cv2.findNonZero(lit.astype(np.uint8))), (1,))
    return field > 0
