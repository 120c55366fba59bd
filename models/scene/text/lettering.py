"""Invents lines of text, in the machine's fonts and in scripts that no font of it may have."""

import string
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from models.arrays import Array
from models.errors import SetupError
from models.rendering.chance import pick, spread

FONT_FOLDERS = (Path("/usr/share/fonts"), Path("/Library/Fonts"))
SMALLEST, LARGEST = 8, 56  # font sizes, in pixels
# Cyrillic, Greek, Armenian, Hebrew, Arabic in its joined forms, Lao and Georgian.
SCRIPTS = (
    range(0x410, 0x450),
    range(0x3A3, 0x3CA),
    range(0x561, 0x587),
    range(0x5D0, 0x5EB),
    range(0xFE8D, 0xFEF5),
    range(0xE94, 0xEA0),
    range(0x10D0, 0x10F1),
)


def installed_fonts() -> list[Path]:
    fonts = sorted(font for folder in FONT_FOLDERS for font in folder.rglob("*.[ot]tf"))
    if not fonts:
        raise SetupError("No font was found to learn text from. Install DejaVu and Liberation.")
    return fonts


def random_line(random: Generator, fonts: Sequence[Path]) -> Array:
    """Returns the opacity of a line of text, from 0 to 255, cut to its ink."""
    size = round(spread(random, SMALLEST, LARGEST))
    if random.random() < 0.2:
        ink = _invented_script(random, max(size, 11))
    elif random.random() < 0.15:  # the coarse dots of an on-screen display
        dots = _typeset(random, fonts, int(random.integers(9, 14)), smooth=False)
        zoom = max(1, round(size / 12))
        ink = cv2.resize(dots, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST)
    else:
        ink = _typeset(random, fonts, size, smooth=True)
        ink = cv2.resize(ink, None, fx=spread(random, 0.75, 1.3), fy=1)
    left, top, width, height = cv2.boundingRect((ink > 60).view(np.uint8))
    if height < 5 or width < 8:
        return random_line(random, fonts)
    return ink[top : top + height, left : left + width]


def _typeset(random: Generator, fonts: Sequence[Path], size: int, smooth: bool) -> Array:
    path, alphabet = pick(random, fonts), ""
    if random.random() < 0.2:
        alphabet = "".join(map(chr, pick(random, SCRIPTS)))
        # DejaVu Sans has all of these scripts.
        path = pick(random, [font for font in fonts if font.stem.startswith("DejaVuSans")] or fonts)
    font = ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)
    text = " ".join(_word(random, alphabet) for _ in range(random.integers(1, 4)))
    image = Image.new("L", (round(font.getlength(text)) + size, 2 * size))
    draw = ImageDraw.Draw(image)
    draw.fontmode = "L" if smooth else "1"
    draw.text((size // 2, size // 4), text, 255, font)
    return np.asarray(image)


def _word(random: Generator, alphabet: str) -> str:
    def of(letters: str, count: int) -> str:
        return "".join(random.choice(list(letters), count))

    length, kind = int(random.integers(2, 9)), random.random()
    if alphabet:
        return of(alphabet, length)
    if kind < 0.3:
        return of(string.ascii_uppercase, length) + pick(random, ("", "", ":", ",", "."))
    if kind < 0.6:
        return of(string.ascii_lowercase + "aeiouäéñ", length).capitalize()
    digits = pick(random, (string.digits, "0001112" + string.digits, "01"))
    if kind < 0.8:
        return of(digits, length)
    return pick(random, (".", ":", "/", "-")).join(of(digits, 2) for _ in range(3))


def _invented_script(random: Generator, size: int) -> Array:
    """Characters of strokes on a grid: dense as Chinese, sparse as a digital clock, or hung."""
    count, side = int(random.integers(2, 9)), 48
    advance = round(side * pick(random, (1.1, 1.1, 0.7)))
    most_strokes, thickness = pick(random, (6, 10, 14)), int(random.integers(2, 6))
    ink = np.zeros((side + 8, count * advance + 8), np.uint8)
    for index in range(count):
        for _ in range(random.integers(most_strokes // 2, most_strokes + 1)):
            points = random.integers(0, 6, (3, 2)) / 5
            kind = random.random()
            if kind < 0.7:  # upright or level, and long
                along = int(kind < 0.3)
                points[:, along], points[:, 1 - along] = (0, 0.5, 1), points[0, 1 - along]
                points[:, along] = points[:, along].clip(*np.sort(random.uniform(-0.6, 1.6, 2)))
            pixels = points.clip(0, 1) * (advance - 10, side) + (4 + index * advance, 4)
            cv2.polylines(ink, [pixels.astype(np.int32)], False, (255,), thickness, cv2.LINE_AA)
    if random.random() < 0.15:  # from a bar, as Devanagari
        ink[4 : 4 + thickness] = 255
    return cv2.resize(ink, None, fx=size / side, fy=size / side, interpolation=cv2.INTER_AREA)
