"""Films what a recorder might, and watches what playback makes of it."""

import io
import subprocess
from dataclasses import replace
from functools import cache

import av
import cv2
import numpy as np
from PIL import Image, ImageDraw

from models.rendering.outside import render_outside
from models.rendering.random_scene import random_scene
from models.rendering.render import render
from models.rendering.scene import Border, Camera, Smoke
from worker.video.playback.encoding import CLOCK_START

FPS = 25
QUICK = {"preset": "ultrafast", "crf": "20", "g": "60"}


@cache
def tissue(seed, height):
    """A scene inside the body, with no border and no writing."""
    scene = random_scene(seed)
    plain = replace(
        scene,
        instruments=tuple(replace(each, marking="") for each in scene.instruments),
        aspect=16 / 9,
        border=Border(),
        camera=Camera(),
        smoke=Smoke(),
        trocar=None,
        captions=(),
    )
    return render(plain, height).pixels


@cache
def room(seed, height):
    return render_outside(seed, height)


def filmed(picture, seconds, size, shift=0.0):
    """The middle of a picture, through a camera that is held by hand. `shift` is in widths."""
    height, width = picture.shape[:2]
    zoom = max(size[0] / width, size[1] / height) * (1.25 + 0.05 * np.sin(0.9 * seconds))
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), 3 * np.sin(0.7 * seconds), zoom)
    sway = 0.03 * np.sin(1.3 * seconds) + shift, 0.02 * np.cos(2.1 * seconds)
    matrix[:, 2] += np.subtract(size, (width, height)) / 2 + np.multiply(sway, size[0])
    return cv2.warpAffine(picture, matrix, size, borderMode=cv2.BORDER_REFLECT)


def through_scope(image):
    height, width = image.shape[:2]
    view = cv2.circle(
        np.zeros_like(image), (width // 2, height // 2), width * 2 // 5, [255] * 3, -1
    )
    return image & view


def written(image, text, place, font, colour):
    canvas = Image.fromarray(image)
    ImageDraw.Draw(canvas).text(place, text, colour, font)
    return np.asarray(canvas)


def pictures_in(video):
    """A segment's pictures, by their time on the case's clock."""
    with av.open(io.BytesIO(video)) as container:
        return {f.time - CLOCK_START: f.to_ndarray(format="rgb24") for f in container.decode()}


def is_black(picture):
    return picture.max() <= 30


def read_text(picture):
    """What Tesseract reads in a picture. It is enlarged, and tried in each colour channel."""
    large = cv2.resize(picture, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    views = [large[..., 0], large[..., 2], 255 - large.min(2)]
    views[2] = np.where(views[2] < 70, 0, 255).astype(np.uint8)  # white print alone
    png = cv2.imencode(".png", np.vstack(views))[1].tobytes()
    command = ["tesseract", "stdin", "stdout", "--psm", "11"]
    return subprocess.run(command, input=png, capture_output=True, check=True).stdout.decode()
