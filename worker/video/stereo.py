"""Recognises 3D by what a file declares or, as recorders seldom do that, by its matching halves."""

from collections.abc import Iterable
from enum import Enum

import av
import cv2
import numpy as np

HALF_WIDTH, HALF_HEIGHT = 64, 48
WIDEST_SHIFT = 8  # between the eyes, of HALF_WIDTH
FEATURELESS = 0.5  # mean step between neighbouring pixels, in levels of 255
ONLY_STRIPES = 0.25  # the same, of what is left without vertical stripes
CLEARLY_DIFFERENT, MATCHING = 0.3, 0.65


class Views(Enum):
    """How many views a frame holds, across and down. The first of them is the one used."""

    SINGLE = 1, 1
    SIDE_BY_SIDE = 2, 1
    TOP_AND_BOTTOM = 1, 2

    def __init__(self, across: int, down: int) -> None:
        self.across, self.down = across, down


DECLARED = {1: Views.SIDE_BY_SIDE, 2: Views.TOP_AND_BOTTOM}  # by FFmpeg's AVStereo3DType


def declared_views(frame: av.VideoFrame) -> Views | None:
    """Returns the kind of 3D that a frame's container or bitstream states, if it states one."""
    if (stereo := frame.side_data.get("STEREO3D")) is None:
        return None
    return DECLARED.get(int(np.frombuffer(memoryview(stereo), np.int32, 1)[0]))


def halves_match(frame: av.VideoFrame, views: Views) -> float | None:
    """Returns the best correlation of the halves' vertical edges, or None for a blank picture."""
    grey = frame.reformat(
        views.across * HALF_WIDTH, views.down * HALF_HEIGHT, "gray", interpolation="AREA", threads=1
    ).to_ndarray()
    halves = grey[:HALF_HEIGHT, :HALF_WIDTH], grey[-HALF_HEIGHT:, -HALF_WIDTH:]
    first, second = (np.diff(cv2.blur(half.astype(np.float32), (3, 3)), axis=1) for half in halves)
    if min(np.abs(first).mean(), np.abs(second).mean()) < FEATURELESS:
        return None
    # Each column's mean is subtracted, or any vertical stripes would match.
    first, second = first - first.mean(0), second - second.mean(0)
    if min(np.abs(first).mean(), np.abs(second).mean()) < ONLY_STRIPES:
        return None
    middle = second[:, WIDEST_SHIFT:-WIDEST_SHIFT]
    return float(cv2.matchTemplate(first, middle, cv2.TM_CCOEFF_NORMED).max())


def recognised_views(frames: Iterable[av.VideoFrame]) -> Views:
    """Returns the kind of 3D whose halves match in these frames, if there is one.

    It stops once the halves have clearly differed both ways, so ordinary video costs one frame.
    """
    matches: dict[Views, list[float]] = {Views.SIDE_BY_SIDE: [], Views.TOP_AND_BOTTOM: []}
    for frame in frames:
        for views in list(matches):
            if (match := halves_match(frame, views)) is None:
                continue
            if match < CLEARLY_DIFFERENT:
                del matches[views]
            else:
                matches[views].append(match)
        if not matches:
            break
    matching = (views for views, found in matches.items() if found and np.median(found) > MATCHING)
    return next(matching, Views.SINGLE)
