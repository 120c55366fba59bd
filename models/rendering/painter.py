"""Paints flat shapes with a little shading and texture, for what is outside the body."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from models.arrays import Array
from models.rendering.canvas import Canvas, linear, mix, rotate
from models.rendering.chance import pick, point, spread
from models.rendering.scene import Colour, Point
from models.rendering.textures import noise

FONTS = (
    cv2.FONT_HERSHEY_SIMPLEX,
    cv2.FONT_HERSHEY_DUPLEX,
    cv2.FONT_HERSHEY_TRIPLEX,
    cv2.FONT_HERSHEY_SCRIPT_COMPLEX,
)


class Painter:
    """Each shape covers those before it. `image` is in linear light, with channels first."""

    def __init__(self, image: Array, canvas: Canvas, random: Generator) -> None:
        self.image, self.canvas, self.random = image, canvas, random

    def polygon(self, corners: Sequence[Point], colour: Colour, folds: float = 0.0) -> None:
        mask = self._blank()
        cv2.fillPoly(mask, [self._pixels(corners)], (255,), cv2.LINE_AA)
        self._paint(mask, colour, folds, roundness=0)

    def ellipse(self, centre: Point, radii: Point, colour: Colour, angle: float = 0.0) -> None:
        mask, (middle,) = self._blank(), self._pixels([centre]).tolist()
        axes = [max(1, round(radius * self.canvas.height)) for radius in radii]
        cv2.ellipse(mask, middle, axes, math.degrees(angle), 0, 360, (255,), -1, cv2.LINE_AA)
        self._paint(mask, colour, folds=0, roundness=min(radii))

    def tube(self, path: Sequence[Point], radius: float, colour: Colour, folds: float = 0) -> None:
        """Paints a limb, a finger, a cable or a hair."""
        mask, width = self._blank(), 2 * radius * self.canvas.height
        opacity = 255 * min(1, width)  # of one that is thinner than a pixel
        cv2.polylines(mask, [self._pixels(path)], False, (opacity,), math.ceil(width), cv2.LINE_AA)
        self._paint(mask, colour, folds, roundness=radius)

    def text(self, text: str, start: Point, height: float, colour: Colour, angle: float) -> None:
        mask, (corner,) = self._blank(), self._pixels([start]).tolist()
        scale = height * self.canvas.height / 22
        weight = max(1, round(scale * self.random.uniform(1, 3.5)))
        cv2.putText(
            mask, text, corner, pick(self.random, FONTS), scale, (255,), weight, cv2.LINE_AA
        )
        turn = cv2.getRotationMatrix2D(self.canvas.to_pixels((0, 0)), math.degrees(angle), 1)
        self._paint(cv2.warpAffine(mask, turn, mask.shape[::-1]), colour, folds=0, roundness=0)

    def picture(self, corners: Sequence[Point], picture: Array) -> None:
        """Paints another image between four corners, clockwise from its top left."""
        _, height, width = picture.shape
        own = np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float32)
        warp = cv2.getPerspectiveTransform(own, self._pixels(corners).astype(np.float32))
        *colours, cover = (
            cv2.warpPerspective(channel, warp, self.canvas.shape[::-1])
            for channel in (*picture, np.ones_like(picture[0]))
        )
        self.image = mix(self.image, np.stack(colours), cover)

    def _blank(self) -> Array:
        return np.zeros(self.canvas.shape, np.uint8)

    def _pixels(self, points: Sequence[Point]) -> Array:
        return np.array([self.canvas.to_pixels(each) for each in points]).round().astype(np.int32)

    def _paint(self, mask: Array, colour: Colour, folds: float, roundness: float) -> None:
        left, top, width, height = cv2.boundingRect(mask)
        if min(width, height) < 1:
            return
        rows, columns = slice(top, top + height), slice(left, left + width)
        cover = mask[rows, columns].astype(np.float32) / 255
        shade = self._shade(self.canvas.x[rows, columns], self.canvas.y[rows, columns], folds)
        if (blur := 0.5 * roundness * self.canvas.height) > 1:
            depth = cv2.blur(cover, (2 * round(blur) + 1,) * 2, borderType=cv2.BORDER_CONSTANT)
            shade *= 0.15 + 0.85 * depth**2
        window = self.image[:, rows, columns]
        window += (linear(colour) * shade - window) * cover

    def _shade(self, x: Array, y: Array, folds: float) -> Array:
        """Returns uneven light on a surface, with its grain and any folds."""
        random = self.random
        along, across = rotate(x - x.mean(), y - y.mean(), random.uniform(0, math.tau))
        (u, v), scale = point(random, (2, 2)), spread(random, 0.3, 2)
        smooth, _, grainy, fibrous = noise(scale * along + u, scale * across + v)
        tone = random.normal(0, 0.8) * along + 0.05 * smooth
        tone += spread(random, 0.005, 0.1) * pick(random, (grainy, fibrous))
        if folds:
            ridges = noise(0.1 * along + u, spread(random, 0.3, 1) * across + 0.03 * smooth + v)[0]
            # Cloth is sharp where it is creased, and soft between the creases.
            tone += folds * (0.4 * ridges + np.abs(ridges).clip(0, 0.8) - 0.5)
        return np.exp(tone)
