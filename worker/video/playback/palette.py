"""Compares the colours of miniatures, wherever in the picture they lie."""

from collections.abc import Iterable

import cv2
import numpy as np

from models.arrays import Array
from worker.video.playback.tracking import Miniatures
from worker.video.playback.yuv import BLACK

BINS = 32  # along each of the two axes of colour
RARE = 0.002  # of the view; a colour with less around it is not one of a frame's own
DIM, GREY = 40, 16  # levels of luma and of chroma, under which there is no colour to speak of
SMOOTH, LEAST_SMOOTH = 4.0, 0.9  # levels of detail, and the share of a veiled view that has less


def _colours(miniatures: Miniatures, frame: int) -> tuple[Array, Array]:
    """Returns each pixel's bin of hue and saturation, and whether it is dim or grey."""
    pixels = miniatures.images[frame][miniatures.view].astype(np.float32)
    luma, chroma = pixels[:, 0], pixels[:, 1:] - 128
    # Chroma falls with the light, so it is divided by it.
    bins = (BINS / 2 * (1 + chroma / (luma[:, None] - BLACK[0] + 20))).clip(0, BINS - 1).astype(int)
    return bins[:, 0] * BINS + bins[:, 1], (luma < DIM) | (np.hypot(*chroma.T) < GREY)


def _histogram(miniatures: Miniatures, frame: int) -> Array:
    bins = _colours(miniatures, frame)[0]
    shares = np.bincount(bins, minlength=BINS**2).reshape(BINS, BINS) / len(bins)
    return cv2.GaussianBlur(shares, (3, 3), 0.7).ravel()


def colour_change(miniatures: Miniatures, frame: int, other: int) -> float:
    """Returns the share of the view whose colours differ between two frames."""
    return float(np.abs(_histogram(miniatures, frame) - _histogram(miniatures, other)).sum() / 2)


def _is_smooth(miniatures: Miniatures, frame: int) -> Array:
    return np.abs(miniatures.details[frame][miniatures.view]) < SMOOTH


def is_veiled(miniatures: Miniatures, frame: int) -> bool:
    """Whether a frame has little colour and hardly any detail: smoke, fog or a near shaft."""
    mostly_grey = _colours(miniatures, frame)[1].mean() > 0.5
    return bool(mostly_grey and _is_smooth(miniatures, frame).mean() > LEAST_SMOOTH)


def foreign_share(miniatures: Miniatures, frame: int, known: Iterable[int]) -> float:
    """Returns the share of the view in colours that `known` frames lack, but for smooth grey."""
    familiar = np.max([_histogram(miniatures, each) for each in known], 0) > RARE
    bins, grey = _colours(miniatures, frame)
    return float((~familiar[bins] & ~(grey & _is_smooth(miniatures, frame))).mean())
