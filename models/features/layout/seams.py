"""Marks where a frame's colour steps from one pixel to the next, as it does between two sources.

An edge that a lens has seen is spread over several pixels. One that a recorder drew is not.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from models.arrays import Array

LEAST_STEP, COLOUR_STEP = 5, 10  # of 255, in any channel
DARK = 24
FLAT = 1  # the largest step within a drawn area of one colour, once it has been compressed
MIXED_LENGTH, MIXED_SHARE = 31, 0.65  # of so many pixels along a row, so many must be mixed
FULL = 255  # a map's value where something holds in every frame
BESIDE = 230  # a little less, so that a seam is still placed on the step itself


class Seams(NamedTuple):
    """Maps of the boundaries between pixels along one axis, as shares of `FULL`.

    Row `n` is the boundary before row `n` of the frame, or before its column `n`. Where neither
    map is set, both sides are flat and dark, which says nothing either way.
    """

    step: Array  # the colour jumps
    smooth: Array  # the picture carries on across the boundary


class FrameSeams(NamedTuple):
    upright: Seams  # width x height
    level: Seams  # height x width


def find_seams(image: Array) -> FrameSeams:
    """`image` is RGB bytes, height x width x 3."""
    planes = cv2.split(image)
    down = _steps_down(planes)
    across = _steps_down([cv2.transpose(plane) for plane in planes])
    brightness = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    return FrameSeams(
        _seams(across, cv2.transpose(down), cv2.transpose(brightness)),
        _seams(down, cv2.transpose(across), brightness),
    )


def mean_seams(frames: Sequence[FrameSeams]) -> FrameSeams:
    """Returns the share of the frames in which each boundary is a step, and is smooth."""

    def mean(maps: Sequence[Array]) -> Array:
        total = np.zeros(maps[0].shape, np.uint16)
        for each in maps:
            total += each
        return (total // len(maps)).astype(np.uint8)

    upright, level = (
        Seams(mean([each.step for each in axis]), mean([each.smooth for each in axis]))
        for axis in zip(*frames, strict=True)
    )
    return FrameSeams(upright, level)


def _steps_down(planes: Sequence[Array]) -> Array:
    """Returns how far each pixel is from the one above it, in the channel that differs most."""
    steps = np.zeros_like(planes[0])
    for plane in planes:
        np.maximum(steps[1:], cv2.absdiff(plane[1:], plane[:-1]), out=steps[1:])
    return steps


def _seams(steps: Array, along: Array, brightness: Array) -> Seams:
    padded = cv2.copyMakeBorder(steps, 2, 2, 0, 0, cv2.BORDER_REPLICATE)
    beside = np.maximum(padded[1:-3], padded[3:-1])
    # Only one flank need be calm, as the other may be an inset's own outline.
    calmer_flank = np.minimum(padded[:-4], padded[4:])
    # Scaling may share a step between two boundaries, so one need only be nearly the largest.
    is_step = (steps >= LEAST_STEP) & (steps >= beside - beside // 4) & (steps // 2 > calmer_flank)
    # Video keeps colour more coarsely than brightness, so a step of colour may lie one pixel off.
    of_colour = is_step & (steps >= COLOUR_STEP) & (steps // 4 > calmer_flank)
    of_colour &= steps // 3 > _steps_down([brightness])
    near_colour = cv2.dilate(of_colour.view(np.uint8) * BESIDE, np.ones((3, 1)))
    step = np.maximum(is_step.view(np.uint8) * FULL, near_colour)
    mixed = _mixed_rows(padded).view(np.uint8) * BESIDE
    for side in (step[:-1], step[1:]):
        np.maximum(side, mixed, out=side)
    is_flat = (np.maximum(np.maximum(steps, beside), along) <= FLAT) & (brightness <= DARK)
    return Seams(step, ((step == 0) & ~is_flat).view(np.uint8) * FULL)


def _mixed_rows(padded: Array) -> Array:
    """Returns where scaling has mixed both sides of a long seam into one row of pixels.

    The larger step is then on either side of that row by turns, and next to none lies further out.
    """
    within, outside = cv2.add(padded[2:-3], padded[3:-2]), cv2.add(padded[1:-4], padded[4:-1])
    is_confined = (within >= 2 * LEAST_STEP) & (within // 3 > outside)
    return cv2.blur(is_confined.view(np.uint8) * FULL, (MIXED_LENGTH, 1)) >= int(MIXED_SHARE * FULL)
