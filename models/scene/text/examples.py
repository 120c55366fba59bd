"""Draws text, and what could be mistaken for it, over parts of rendered scenes."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from models.arrays import Array
from models.rendering.chance import pick, spread
from models.rendering.random_scene import random_scene
from models.rendering.render import render
from models.rendering.scene import Point
from models.scene.text.finder import CELL, network_input

WIDTH, HEIGHT = 192, 128  # of an example
SCENE_HEIGHT = 256
LEAST_CONTRAST = 45  # between text and what lies behind it, in levels of some channel


class Background(NamedTuple):
    pixels: Array
    tips: list[tuple[Point, float]]  # each instrument's, with the direction of its shaft


def background(seed: int) -> Background:
    """Returns a rendered scene with no writing in it."""
    scene = random_scene(seed)
    unmarked = tuple(replace(instrument, marking="") for instrument in scene.instruments)
    drawn = render(replace(scene, instruments=unmarked, captions=()), SCENE_HEIGHT)
    tips = [(each.tip, each.direction) for each in drawn.instruments if each.tip]
    return Background(drawn.pixels, tips)


def example(
    random: Generator, backgrounds: Sequence[Background], lines: Sequence[Array]
) -> tuple[Array, Array]:
    """Returns the network's input, and the share of each cell that lies in a line of text."""
    image = _part_of(random, pick(random, backgrounds))
    for _ in range(pick(random, (0, 1, 1, 2, 3))):
        _add_glints(random, image)
    if random.random() < 0.15:
        _add_ridges(random, image)
    if random.random() < 0.25:
        _add_metal(random, image)
    if random.random() < 0.3:
        _add_panel(random, image)
    truth = np.zeros((HEIGHT, WIDTH), np.float32)
    for _ in range(pick(random, (0, 0, 1, 1, 2, 3))):
        _add_line(random, image, truth, pick(random, lines))
    yuv = cv2.cvtColor(_recorded(random, image), cv2.COLOR_RGB2YUV_I420)
    planes = yuv[:HEIGHT], *yuv[HEIGHT:].reshape(2, HEIGHT // 2, WIDTH // 2)
    cells = cv2.resize(truth, (WIDTH // CELL, HEIGHT // CELL), interpolation=cv2.INTER_AREA)
    return network_input(*planes), cells


def _part_of(random: Generator, scene: Background) -> Array:
    """Returns a part of the scene, turned and zoomed, with another contrast."""
    centre = random.uniform(0.15, 0.85, 2) * scene.pixels.shape[1::-1]
    angle = pick(random, (0, 90, 180, random.uniform(0, 360)))
    if scene.tips and random.random() < 0.4:  # a jaw that lies level is the most like a word
        tip, direction = pick(random, scene.tips)
        centre = tip + random.normal(0, 20, 2)
        angle = math.degrees(direction) + pick(random, (0, 180)) + random.normal(0, 6)
    matrix: Array = cv2.getRotationMatrix2D(centre.tolist(), angle, spread(random, 0.45, 2.2))
    matrix[:, 2] += (WIDTH / 2, HEIGHT / 2) - centre
    border = pick(random, (cv2.BORDER_REFLECT, cv2.BORDER_REFLECT, cv2.BORDER_CONSTANT))
    part = cv2.warpAffine(scene.pixels, matrix, (WIDTH, HEIGHT), borderMode=border)
    return cv2.addWeighted(part, spread(random, 0.7, 1.7), part, 0, random.uniform(-40, 15))


def _noise(random: Generator, across: float, down: float, size: tuple[int, int]) -> Array:
    """Returns smooth noise whose blobs are about so many pixels across and down."""
    coarse = random.standard_normal((int(size[1] / down) + 2, int(size[0] / across) + 2), "f")
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)


def _slanted(side: int, slope: float) -> Array:
    """Returns the columns from which to take each pixel of a square, so as to shear it."""
    return (np.arange(side) + (slope * np.arange(side)).astype(int)[:, None]) % side


def _add_metal(random: Generator, image: Array) -> None:
    """Adds a nearly level rod of polished metal, with streaks, joints and holes."""
    length, width = int(random.integers(40, 180)), round(spread(random, 6, 40))
    size, grain = (length, width), spread(random, 1.5, 6)
    streaks = _noise(random, spread(random, 8, 60), grain, size)
    joints = _noise(random, spread(random, 2, 10), width * spread(random, 0.2, 2), size)
    shine = (streaks + random.uniform(0.2, 1.2) * joints) * random.uniform(25, 110)
    rod = np.dstack([shine + random.uniform(50, 190), np.full_like(shine, 255)]).clip(0, 255)
    matrix: Array = cv2.getRotationMatrix2D((length / 2, width / 2), random.normal(0, 8), 1)
    matrix[:, 2] += random.uniform(0, 1, 2) * (WIDTH, HEIGHT) - (length / 2, width / 2)
    grey, cover = cv2.split(cv2.warpAffine(rod.astype(np.uint8), matrix, (WIDTH, HEIGHT)))
    cv2.add(
        cv2.merge([grey] * 3),
        cv2.multiply(image, cv2.merge([cv2.bitwise_not(cover)] * 3), scale=1 / 255),
        image,
    )


def _add_glints(random: Generator, image: Array) -> None:
    """Adds a cluster or a row of the white specks that wet tissue throws back."""
    grain, side = spread(random, 1.5, 8), 96
    specks = _noise(random, grain, grain * spread(random, 0.4, 3), (side, side))
    specks = np.take_along_axis(specks, _slanted(side, random.normal(0, 0.4)), 1)
    x = np.linspace(-1.6, 1.6, side, dtype=np.float32)
    ridge = x[:, None] + random.normal(0, 0.3) * x**2
    falloff = (x * spread(random, 0.9, 2)) ** 2 + (ridge * spread(random, 0.9, 9)) ** 2
    shine = (specks - falloff - random.uniform(-0.4, 1.3)) * spread(random, 0.7, 4)
    angle = pick(random, (random.normal(0, 10), random.uniform(0, 180)))
    matrix: Array = cv2.getRotationMatrix2D((side / 2, side / 2), angle, spread(random, 0.9, 1.8))
    matrix[:, 2] += random.uniform(0, 1, 2) * (WIDTH, HEIGHT) - side / 2
    colour = pick(random, (255, 255, 255, 255, 235, 30)) - random.uniform(0, 20, 3)
    _paint(image, cv2.warpAffine(shine.clip(0, 1), matrix, (WIDTH, HEIGHT)), colour)


def _add_ridges(random: Generator, image: Array) -> None:
    """Adds a row of like marks, as of a jaw's teeth, a shaft's holes or a line of staples."""
    ink = np.zeros((HEIGHT, WIDTH), np.uint8)
    start, step = random.uniform(0, 1, 2) * (WIDTH, HEIGHT), random.normal(0, 6, 2)
    mark = step[::-1] * (1, -1) * spread(random, 0.3, 3) + random.normal(0, 1, 2)
    thickness = int(random.integers(1, 4))
    for index in range(random.integers(3, 16)):
        ends = start + index * step + np.outer((0, 1), mark) + random.normal(0, 0.5, (2, 2))
        cv2.polylines(ink, [ends.astype(np.int32)], False, (255,), thickness, cv2.LINE_AA)
    _paint(image, cv2.blur(ink, (2, 2)) / 255 * random.uniform(0.4, 1), _colour(random))


def _add_panel(random: Generator, image: Array) -> None:
    one, other = (random.uniform(-0.4, 1.4, (2, 2)) * (WIDTH, HEIGHT)).astype(int).tolist()
    colour = pick(random, (np.zeros(3), _colour(random))).tolist()
    cv2.rectangle(image, one, other, colour, pick(random, (-1, -1, -1, 1, 2)))


def _colour(random: Generator) -> Array:
    kind = random.random()
    if kind < 0.4:
        return np.full(3, random.uniform(190, 255))
    if kind < 0.55:
        return np.full(3, random.uniform(0, 150))
    return random.integers(0, 2, 3) * 255.0 if kind < 0.75 else random.uniform(0, 255, 3)


def _add_line(random: Generator, image: Array, truth: Array, line: Array) -> None:
    if random.random() < 0.06:
        line = np.rot90(line, pick(random, (1, 2, 3)))
    margin = 3
    ink = np.pad(line, margin) * np.float32(1 / 255)
    left, top = (
        int(random.integers(min(0, room - length) - margin, max(0, room - length) + margin + 1))
        for room, length in zip((WIDTH, HEIGHT), ink.shape[::-1], strict=True)
    )
    ink = ink[max(0, -top) : HEIGHT - top, max(0, -left) : WIDTH - left]
    top, left = max(0, top), max(0, left)
    area = np.s_[top : top + ink.shape[0], left : left + ink.shape[1]]
    if truth[area].any():
        return
    behind, style = image[area], random.random()
    if style < 0.15:  # on a band
        _paint(behind, np.full_like(ink, random.uniform(0.4, 1)), _colour(random) * random.random())
    colour, opacity = _colour(random), min(1, random.uniform(0.45, 2))
    while np.abs(colour - cv2.mean(behind)[:3]).max() * opacity < LEAST_CONTRAST:
        colour = _colour(random)
    edge = np.full(3, 0 if colour.mean() > 100 else 255)
    if style > 0.85:  # outlined
        _paint(behind, cv2.dilate(ink, np.ones((3, 3))), edge)
    elif style > 0.75:  # with a shadow
        _paint(behind, np.roll(ink, pick(random, (1, 2)), (0, 1)), edge)
    _paint(behind, ink * opacity, colour)
    truth[area][1:-1, 1:-1] = 1


def _paint(image: Array, opacity: Array, colour: Array) -> None:
    weight = np.ascontiguousarray(opacity, np.float32)
    paint = np.empty(image.shape, np.uint8)
    cv2.rectangle(paint, (0, 0), image.shape[1::-1], colour.tolist(), -1)
    image[:] = cv2.blendLinear(paint, np.ascontiguousarray(image), weight, 1 - weight)


def _recorded(random: Generator, image: Array) -> Array:
    """Returns the image as a recorder might keep it: softened or sharpened, and compressed."""
    kind = random.random()
    if kind < 0.5:
        soft = cv2.GaussianBlur(image, (5, 5), random.uniform(0.4, 0.9))
        image = soft if kind < 0.35 else cv2.addWeighted(image, 2, soft, -1, 0)
    if random.random() < 0.7:
        jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(30, 95))])
        image = np.asarray(cv2.imdecode(jpeg[1], cv2.IMREAD_COLOR))
    return image
