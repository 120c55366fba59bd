"""Trims the endoscope's pane to its picture, from frames that share a layout."""

from collections.abc import Sequence
from functools import reduce

import cv2
import numpy as np

from models.arrays import Array
from models.features.framing import BLACK, BRIGHTEST_BORDER
from models.features.layout.geometry import Box, Colour, Layout, outermost
from models.features.layout.panes import Pane, part_scores

THICKEST_TEXT = 5  # pixels; what is thinner is no part of a picture
NOISE, SAME_COLOUR, SHARP_END = 3, 6, 20  # of 255
SMALLEST_BORDER = 0.04  # of the pane
PROBE = 4  # pixels a side, of the patches from which a border's colour is read
SEAM_MARGIN = 2  # pixels over which scaling and compression smear an inset
SMALLEST_PICTURE = 0.03  # of the frame; less is a glint in the dark
SMALLEST_PATCH = 0.01  # of the frame; less is an icon or a word
KINDRED = 0.4  # of the picture's likeness to an endoscope: a lit patch with more is part of it
FAINT, LEAST_CONTENT = 32, 0.03  # so much of an inset is so much brighter than the border
LEAST_FOREIGN = 12  # lit pixels beside the picture that make a frame worth cleaning


def outline(images: Sequence[Array], pane: Pane, likeness: Array) -> Layout:
    """`likeness` is the frames' mean `endoscope_likeness`."""
    brightest, darkest = reduce(np.maximum, images), reduce(np.minimum, images)
    height, width = brightest.shape[:2]
    frame = Box(0, 0, width, height)
    level, backdrop = _border(brightest, darkest, pane.box)
    brightness = reduce(np.maximum, cv2.split(brightest))
    lit = brightness > level + 255 * BLACK
    shown = np.zeros_like(lit)
    shown[pane.box.pixels] = lit[pane.box.pixels]
    if backdrop:
        shown &= ~(is_colour(brightest, backdrop) & is_colour(darkest, backdrop))
    # A rectangle with nothing in it is only a piece of the border, or of a shadow.
    bright = shown & (brightness > level + FAINT)
    covers = [box for box in pane.covered_by if bright[box.pixels].mean() >= LEAST_CONTENT]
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


def is_colour(image: Array, colour: Colour, tolerance: int = SAME_COLOUR) -> Array:
    """Returns which pixels have the colour, as nearly as compression leaves it."""
    middle = np.array(colour, float)
    return cv2.inRange(image, middle - tolerance, middle + tolerance) > 0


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
                    colours.append(tuple(((high.astype(int) + low) // 2).tolist()))
    level, backdrop = 0, None
    for colour in sorted(set(colours)):
        alike = sum(np.abs(np.subtract(colour, other)).max() <= NOISE for other in colours)
        if alike < 2 or max(colour) <= SAME_COLOUR:  # black needs no finding
            continue
        if _ends_sharply(brightest[rim.pixels], darkest[rim.pixels], colour):
            if max(colour) < 255 * BRIGHTEST_BORDER:
                level = max(level, *colour)
            else:
                backdrop = colour
    return level, backdrop


def _ends_sharply(brightest: Array, darkest: Array, colour: Colour) -> bool:
    """Haze or shadow under a still camera has one colour too, but it fades into the picture."""
    coloured = is_colour(brightest, colour, NOISE) & is_colour(darkest, colour, NOISE)
    flat = cv2.morphologyEx(coloured.view(np.uint8), cv2.MORPH_OPEN, _square(THICKEST_TEXT))
    beyond = cv2.dilate(flat, _square(9)) > cv2.dilate(flat, _square(7))
    if flat.mean() < SMALLEST_BORDER or not beyond.any():
        return False
    distances = [np.abs(image[beyond].astype(int) - colour) for image in (brightest, darkest)]
    return bool(np.median(np.hstack(distances).max(1)) > SHARP_END)


def _picture_and_others(shown: Array, likeness: Array) -> tuple[Box, list[Box]]:
    """Returns the bounds of the lit patches that are the picture, and of each large other one."""
    solid = cv2.morphologyEx(shown.view(np.uint8), cv2.MORPH_OPEN, _square(THICKEST_TEXT))
    count, patches, stats, _ = cv2.connectedComponentsWithStats(solid)
    boxes = [Box(x, y, x + width, y + height) for x, y, width, height, _ in stats.tolist()]
    if count <= 2:
        return boxes[1] if count == 2 else Box(0, 0, 0, 0), []
    likeness = cv2.resize(likeness, shown.shape[::-1], interpolation=cv2.INTER_NEAREST)
    scores, means = part_scores(patches, likeness, solid)
    main = 1 + int(scores[1:].argmax())  # patch 0 is all that is unlit
    areas = stats[:, cv2.CC_STAT_AREA]
    picture, others = boxes[main], []
    for patch in range(1, count):
        if areas[patch] < SMALLEST_PATCH * shown.size:
            continue
        if means[patch] >= KINDRED * means[main]:
            picture = picture.union(boxes[patch])
        else:
            others.append(boxes[patch])
    return picture, others


def _square(side: int) -> Array:
    return np.ones((side, side), np.uint8)
