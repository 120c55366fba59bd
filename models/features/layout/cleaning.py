"""Removes from frames all but the endoscope's picture."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor

from models.arrays import Array
from models.features.layout.geometry import Box, Layout
from models.features.layout.outline import is_colour

FILL_CELL = 8  # pixels a side, of the coarse image from which an inset is filled
FILL_ROUNDS = 24


def cleaned(frames: Tensor, layouts: Sequence[Layout]) -> Tensor:
    """Returns the frames as a recorder with a dark border, and nothing else, would give them.

    `frames` are RGB bytes, N x height x width x 3. One whose layout is plain is left as it is.
    """
    images = frames.cpu().numpy()
    results = [
        image if layout.plain else cleaned_image(image, layout)
        for image, layout in zip(images, layouts, strict=True)
    ]
    return torch.from_numpy(np.stack(results)).to(frames.device)


def covered(frames: Tensor, layouts: Sequence[Layout]) -> Tensor:
    """Returns N x 1 x height x width maps, which are 1 under an inset and 0 elsewhere."""
    maps = torch.zeros(len(frames), 1, *frames.shape[1:3], device=frames.device)
    for of_frame, layout in zip(maps, layouts, strict=True):
        for inset in layout.insets:
            of_frame[0][inset.pixels] = 1
    return maps


def cleaned_image(image: Array, layout: Layout) -> Array:
    """Returns a copy in which all around the picture is border, and insets are painted over."""
    result = np.full_like(image, layout.border_level)
    picture = result[layout.picture.pixels]
    picture[:] = image[layout.picture.pixels]
    if layout.backdrop:
        backdrop = is_colour(picture, layout.backdrop) & _corners(layout.picture)
        # One pixel more takes the rim, where the backdrop's colour is mixed with the picture's.
        picture[cv2.dilate(backdrop.view(np.uint8), np.ones((3, 3))) > 0] = layout.border_level
    if layout.insets:
        hidden = np.zeros(image.shape[:2], np.uint8)
        for inset in layout.insets:
            hidden[inset.pixels] = 1
        _fill(picture, hidden[layout.picture.pixels])
    return result


def _corners(box: Box) -> Array:
    """Returns which pixels of a box lie outside the largest ellipse in it, or very near its rim."""
    across, down = (np.linspace(-1, 1, side) ** 2 for side in (box.width, box.height))
    return across + down[:, None] > 0.95


def _fill(picture: Array, hidden: Array) -> None:
    """Paints the hidden pixels with a blur of those around them.

    A black patch would read as an instrument or a border, and a smooth one reads as neither.
    """
    height, width = hidden.shape
    coarse = (max(1, width // FILL_CELL), max(1, height // FILL_CELL))
    known = cv2.resize(hidden.astype(np.float32), coarse, interpolation=cv2.INTER_AREA) == 0
    seen = cv2.resize(picture, coarse, interpolation=cv2.INTER_AREA).astype(np.float32)
    colours: Array = np.empty_like(seen)
    colours[:] = seen[known].mean(0) if known.any() else 0
    for _ in range(FILL_ROUNDS):
        cv2.copyTo(seen, known.view(np.uint8), colours)
        colours = cv2.blur(colours, (3, 3))
    cv2.copyTo(cv2.resize(colours.astype(np.uint8), (width, height)), hidden, picture)
