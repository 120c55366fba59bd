"""Follows the picture from frame to frame, in miniature, and says how much of it survives."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import pairwise
from math import ceil, sqrt

import cv2
import numpy as np

from models.arrays import Array
from worker.video.playback.censor import Box, Layout
from worker.video.playback.yuv import BLACK, Yuv, pixels_of, resized

PIXELS = 80 * 45  # of a miniature
SMALLEST_SIDE = 24
BRIGHTEST_BORDER, ABOVE_BORDER = 45, 12  # levels of luma
FINE, COARSE, PATCH = 0.8, 3.0, 4.0  # pixels; a pattern is what lies between the first two blurs
FAINTEST = 1.0  # levels of luma; a fainter pattern is noise
LEAST_OVERLAP = 0.25  # of the view; two pictures that share less say nothing of each other
BLANK = 0.01  # a texture's mean square, under which two pictures are alike in having none


class Miniatures:
    """Small copies of the endoscope's picture in consecutive frames, which are named by number."""

    def __init__(self, pictures: Sequence[Yuv], layout: Layout) -> None:
        self.images = np.stack([_miniature(picture, layout.picture) for picture in pictures])
        self._lumas = np.ascontiguousarray(self.images[..., 0])
        self.view = _view(self._lumas, layout)
        self._weight = self.view.astype(np.float32)
        self._blurred_weights = {s: _blur(self._weight, s) + 1e-3 for s in (FINE, COARSE)}
        self.patterns = patterns = [self._pattern(luma.astype(np.float32)) for luma in self._lumas]
        # At even contrast, so that neither the light nor haze matters.
        self._textures = [
            pattern / np.sqrt(self._mean(pattern**2, COARSE) + FAINTEST**2) for pattern in patterns
        ]
        # The finest of the pattern, in which smoke and what is out of focus have no part.
        self.details = [3 * (pattern - _blur(pattern, 1.0)) for pattern in patterns]
        rows, columns = np.indices(self.view.shape, np.float32)
        self._grid = np.dstack([columns, rows])
        self._estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._estimator.setFinestScale(0)
        self._flows: dict[tuple[int, int], Array] = {}

    def _mean(self, values: Array, sigma: float) -> Array:
        return _blur(values * self._weight, sigma) / self._blurred_weights[sigma]

    def _pattern(self, luma: Array) -> Array:
        return (self._mean(luma, FINE) - self._mean(luma, COARSE)) * self._weight

    def _flow(self, frame: int, other: int) -> Array:
        """Returns how far each pixel of a frame has to move to its place in the other."""
        if (frame, other) not in self._flows:
            lumas = self._lumas[frame], self._lumas[other]
            self._flows[frame, other] = self._estimator.calc(*lumas, None)  # type: ignore[call-overload]
        return self._flows[frame, other]

    def carried(self, values: Array, source: int, target: int) -> Array:
        """Returns values for each pixel of one frame, moved to their places in another."""
        places = self._grid + self._flow(target, source)
        return cv2.remap(values, places, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)

    def movement(self, frame: int) -> float:
        """Returns how far the fastest quarter of the view has moved since the frame before.

        It is in shares of the view's width.
        """
        lengths = np.linalg.norm(self._flow(frame, frame - 1)[self.view], axis=1)
        return float(np.quantile(lengths, 0.75)) / self.view.shape[1]

    def change(self, frame: int) -> Array:
        """Returns each pixel's largest change of level since the frame before."""
        return reduce(cv2.max, cv2.split(cv2.absdiff(self.images[frame], self.images[frame - 1])))

    def likeness(self, frame: int, blank: float = BLANK) -> float:
        """Returns how like the frame before a frame is once movement is undone, up to 1."""
        before = self.carried(self._textures[frame - 1], frame - 1, frame)
        return self._correlation(before, self._textures[frame], self._weight, blank)

    def survival(self, frames: Sequence[int]) -> Iterator[float]:
        """Yields, for each frame after the first, how much of the first is left in it, up to 1.

        The first is carried along by the movement between each frame and the next.
        """
        origin = self._grid  # where each pixel was in the first frame
        first = np.dstack([self._textures[frames[0]], self._weight])
        for before, frame in pairwise(frames):
            origin = self.carried(origin, before, frame)
            texture, known = cv2.split(cv2.remap(first, origin, None, cv2.INTER_LINEAR))
            yield self._correlation(texture, self._textures[frame], known * self._weight, BLANK)

    def emergence(self, layer: Sequence[Array], before: int, frame: int, after: int) -> Array:
        """Returns how steadily another picture shows through each pixel, as it does in a dissolve.

        `layer` is `patterns` or `details`. Movement is undone, and so is a change of contrast,
        as from haze or exposure. What is left is opposite before and after if a picture is fading
        in, and unrelated if none is.
        """
        own, changes = layer[frame], []
        power = _blur(own**2, PATCH)
        for other in (before, after):
            moved = self.carried(layer[other], other, frame)
            changes.append(moved - own * _blur(moved * own, PATCH) / (power + FAINTEST**2))
        steady = -_blur(changes[0] * changes[1], PATCH) / (power + (2 * FAINTEST) ** 2)
        return steady[self.view]

    def _correlation(self, one: Array, other: Array, known: Array, blank: float) -> float:
        if (count := known.sum()) < LEAST_OVERLAP * self._weight.sum():
            return 0.0
        one, other, least = (one * known).ravel(), (other * known).ravel(), blank * count
        return float(
            (one @ other + least) / sqrt((one @ one + least) * (other @ other + least) + 1)
        )


def _blur(values: Array, sigma: float) -> Array:
    side = 2 * ceil(2 * sigma) + 1
    return cv2.GaussianBlur(values, (side, side), sigma)


def _miniature(picture: Yuv, box: Box) -> Array:
    parts = [plane[pixels_of(box, plane)] for plane in picture.planes]
    aspect = parts[0].shape[1] / parts[0].shape[0]
    width, height = (max(SMALLEST_SIDE, round(sqrt(PIXELS * a))) for a in (aspect, 1 / aspect))
    return cv2.merge([resized(part, (width, height)) for part in parts])


def _view(lumas: Array, layout: Layout) -> Array:
    """Returns the pixels that show the scene: not the border, and not an inset."""
    brightest = lumas.max(0)
    corner = brightest[[0, 0, -1, -1], [0, -1, 0, -1]].min()
    view = brightest > (corner if corner < BRIGHTEST_BORDER else BLACK[0]) + ABOVE_BORDER
    for inset in layout.insets:
        if part := inset.within(layout.picture):
            view[pixels_of(part, view)] = False
    view = cv2.erode(view.view(np.uint8), np.ones((3, 3))).view(bool)
    return view if view.mean() > 0.05 else np.ones_like(view)
