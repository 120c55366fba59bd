"""Trims the endoscope's pane to its picture, from frames that share a layout."""

from collections.abc import Sequence
from functools import reduce

import cv2
import numpy as np

from models.arrays import Array
from models.features.framing import BLACK, BRIGHTEST_BORDER
from models.features.layout.geometry import Box, Colour, Layout, outermost
from models.features.layout.panes import Pane, best_part

THICKEST_TEXT = 5  # pixels; what is thinner is no part of a picture
SAME_COLOUR = 6  # of 255
PROBE = 4  # pixels a side, of the patches from which a border's colour is read
SEAM_MARGIN = 2  # pixels over which scaling and compression smear an inset
SMALLEST_PICTURE = 0.03  # of the frame; less is a glint in the dark
SMALLEST_INSET = 0.01
KINDRED = 0.4  # of the picture's likeness to an endoscope: a lit patch with more is part of it
LEAST_FOREIGN = 12  # lit pixels beside the picture that make a frame worth cleaning


def outline(images: Sequence[Array], pane: Pane, likeness: Array) -> Layout:
    """`likeness` is the frames' mean `endoscope_likeness`."""
    brightest, darkest = reduce(np.maximum, images), reduce(np.minimum, images)
    height, width = brightest.shape[:2]
    frame = Box(0, 0, width, height)
    level, backdrop = _border(brightest, darkest, pane.box)
    lit = reduce(np.maximum, cv2.split(brightest)) > level + 255 * BLACK
    shown = np.zeros_like(lit)
    shown[pane.box.pixels] = lit[pane.box.pixels]
    if backdrop:
        shown &= ~(is_colour(brightest, backdrop) & is_colour(darkest, backdrop))
    # A rectangle with nothing in it is only a piece of the border.
    covers = [box for box in pane.covered_by if shown[box.grown(-SEAM_MARGIN).pixels].any()]
    for box in covers:
        shown[box.pixels] = False

    picture, others = _picture_and_others(shown, likeness)
    if picture.area < SMALLEST_PICTURE * frame.area:
        picture, others = pane.box, []
    insets = [
        box.grown(SEAM_MARGIN).intersection(frame)
        for box in covers + others
        if box.intersection(picture).area
    ]
    lit[picture.grown(SEAM_MARGIN).pixels] = False
    plain = not insets and not backdrop and int(lit.sum()) < LEAST_FOREIGN
    return Layout(picture, outermost(insets), plain, level, backdrop)


def is_colour(image: Array, colour: Colour) -> Array:
    """Returns which pixels have the colour, as nearly as compression leaves it."""
    middle = np.array(colour, float)
    return cv2.inRange(image, middle - SAME_COLOUR, middle + SAME_COLOUR) > 0


def _border(brightest: Array, darkest: Array, pane: Box) -> tuple[int, Colour | None]:
    """Returns the level of the pane's dark border, and the colour of one that is not dark.

    A border has one colour, which never changes, at two or more places around the pane's rim.
    """
    rim = pane.grown(-SEAM_MARGIN)
    colours = []
    for top in (rim.top, (rim.top + rim.bottom - PROBE) // 2, rim.bottom - PROBE):
        for left in (rim.left, (rim.left + rim.right - PROBE) // 2, rim.right - PROBE):
            probe = Box(left, top, left + PROBE, top + PROBE).pixels
            if brightest[probe].size:
                high, low = brightest[probe].max((0, 1)), darkest[probe].min((0, 1))
                if (high - low).max() <= SAME_COLOUR:
                    colours.append((high.astype(int) + low) // 2)
    level, backdrop = 0, None
    for colour in colours:
        if sum(np.abs(colour - other).max() <= SAME_COLOUR // 2 for other in colours) < 2:
            continue
        if colour.max() < 255 * BRIGHTEST_BORDER:
            level = max(level, int(colour.max()))
        elif _fills_the_rim(brightest, darkest, rim, tuple(colour.tolist())):
            backdrop = tuple(colour.tolist())
    return level, backdrop


def _fills_the_rim(brightest: Array, darkest: Array, rim: Box, colour: Colour) -> bool:
    """Haze under a still camera has one colour too, but it fades where a backdrop ends sharply."""
    coloured = (is_colour(brightest, colour) & is_colour(darkest, colour))[rim.pixels]
    flat = cv2.morphologyEx(coloured.view(np.uint8), cv2.MORPH_OPEN, _square(THICKEST_TEXT))
    beyond = cv2.dilate(flat, _square(7)) > cv2.dilate(flat, _square(5))
    if flat.mean() < 0.1 or not beyond.any():
        return False
    distances = np.abs(darkest[rim.pixels][beyond].astype(int) - colour).max(1)
    return bool(np.median(distances) > 4 * SAME_COLOUR)


def _picture_and_others(shown: Array, likeness: Array) -> tuple[Box, list[Box]]:
    """Returns the bounds of the lit patches that are the picture, and of each large other one."""
    solid = cv2.morphologyEx(shown.view(np.uint8), cv2.MORPH_OPEN, _square(THICKEST_TEXT))
    count, patches, stats, _ = cv2.connectedComponentsWithStats(solid)
    boxes = [Box(x, y, x + width, y + height) for x, y, width, height, _ in stats.tolist()]
    if count <= 2:
        return boxes[1] if count == 2 else Box(0, 0, 0, 0), []
    likeness = cv2.resize(likeness, shown.shape[::-1], interpolation=cv2.INTER_NEAREST)
    main = best_part(patches, likeness, solid) or 1
    areas = stats[:, cv2.CC_STAT_AREA]
    means = np.bincount(patches.ravel(), likeness.ravel()) / np.maximum(areas, 1)
    picture, others = boxes[main], []
    for patch in range(1, count):
        if means[patch] >= KINDRED * means[main]:
            picture = picture.union(boxes[patch])
        elif areas[patch] >= SMALLEST_INSET * shown.size:
            others.append(boxes[patch])
    return picture, others


def _square(side: int) -> Array:
    return np.ones((side, side), np.uint8)
