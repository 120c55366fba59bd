"""Invents recorders from a seed: each puts panels, bars and insets around an endoscope's picture.

The tests give them rendered footage, and `benchmarks.layouts` gives them real footage.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator, default_rng

from app.assessments.schemas import LayoutOut
from app.core.settings import Settings
from models.arrays import Array
from models.features.backbone import SHIPPED_BACKBONE, find_weights
from models.features.extractor import Extractor
from models.features.framing import FRAME_SIZE
from models.features.layout.geometry import Box
from models.features.layout.signals import layout_extractor
from models.features.runtime import Runtime, choose_device
from models.scene.view import view_extractor
from tests.support.clips import write_clip
from worker.analysis.endoscopy.layouts import layouts_out
from worker.analysis.extraction import extract
from worker.video.sampler import inspect_videos

RATE = 0.5  # a frame for each sample
CPU = Runtime(choose_device("cpu"), "float32")
NOTHING, ENDOSCOPE, PANEL, OTHER_PICTURE = range(4)  # what a pixel shows
LIT = 30  # of 255
PANEL_COLOURS = [(48, 56, 74), (235, 235, 235), (20, 60, 140), (150, 60, 55), (40, 40, 40)]


class Screen:
    """One frame as a recorder draws it, and what each of its pixels shows."""

    def __init__(self, size: tuple[int, int], seed: int, number: int, views: tuple[Array, Array]):
        self.random: Generator = default_rng(seed)  # the same choices for every frame
        self.number, (self.inside, self.room) = number, views
        self.frame = Box(0, 0, *size)
        self.image = np.zeros((size[1], size[0], 3), np.uint8)
        self.truth = np.zeros(self.image.shape[:2], np.uint8)

    def show(self, picture: Array, box: Box, shows: int) -> None:
        picture = cv2.resize(picture, (box.width, box.height), interpolation=cv2.INTER_LINEAR)
        self.image[box.pixels] = picture
        self.truth[box.pixels] = shows * (cv2.blur(picture, (5, 5)).max(2) > LIT)

    def colour(self) -> tuple[int, ...]:
        if self.random.random() < 0.5:
            return PANEL_COLOURS[self.random.integers(len(PANEL_COLOURS))]
        return tuple(self.random.integers(20, 256, 3).tolist())

    def panel(self, box: Box, colour: tuple[int, ...]) -> None:
        """Fills a box with a colour, some icons, and lines of text whose numbers change."""
        panel = np.full((box.height, box.width, 3), colour, np.uint8)
        ink = (20, 20, 20) if sum(colour) > 400 else (235, 235, 235)
        line = round(self.frame.height * self.random.uniform(0.05, 0.09))
        for y in range(min(line, box.height - 4), box.height - 2, line):
            if self.random.random() < 0.2:
                cv2.rectangle(panel, (8, y - line // 2), (8 + line // 2, y), self.colour(), -1)
            elif self.random.random() < 0.7:
                text = f"CO2 {(y + 7 * self.number) % 100} mmHg"
                cv2.putText(panel, text, (6, y), 0, line / 60, ink, 1, cv2.LINE_AA)
        self.image[box.pixels], self.truth[box.pixels] = panel, PANEL * (panel.max(2) > LIT)

    def split(self, box: Box, least: float, most: float, sides: str = "lrtb") -> tuple[Box, Box]:
        """Returns a strip along one of the box's sides, and the rest of the box."""
        side, share = self.random.choice(list(sides)), self.random.uniform(least, most)
        share = share if side in "lt" else 1 - share
        x, y = box.left + round(share * box.width), box.top + round(share * box.height)
        if side in "lr":
            first, second = box._replace(right=x), box._replace(left=x)
        else:
            first, second = box._replace(bottom=y), box._replace(top=y)
        return (first, second) if side in "lt" else (second, first)

    def corner(self, box: Box, least: float = 0.15, most: float = 0.45) -> Box:
        """Returns a place for an inset, in one of the box's corners or a little way from it."""
        height = round(box.height * self.random.uniform(least, most))
        width = min(round(height * self.random.choice([4 / 3, 16 / 9, 1])), box.width // 2)
        margin = round(self.random.choice([0, self.random.uniform(0.01, 0.06)]) * box.height)
        left = self.random.choice([box.left + margin, box.right - margin - width]).item()
        top = self.random.choice([box.top + margin, box.bottom - margin - height]).item()
        return Box(left, top, left + width, top + height)

    def inset(self, picture: Array, box: Box, shows: int = OTHER_PICTURE) -> None:
        self.show(picture, box, shows)
        if self.random.random() < 0.3:
            corners = (box.left, box.top), (box.right - 1, box.bottom - 1)
            cv2.rectangle(self.image, *corners, self.colour(), int(self.random.integers(1, 4)))

    def ultrasound(self) -> Array:
        speckle = default_rng(self.number).random((60, 80), np.float32)
        echo = cv2.resize(speckle, (240, 180)) * cv2.resize(speckle[:4, :5], (240, 180))
        fan = cv2.ellipse(np.zeros((180, 240), np.uint8), (120, 5), (165, 165), 0, 50, 130, 1, -1)
        return np.repeat((fan * (25 + 220 * echo)).astype(np.uint8)[..., None], 3, 2)


def alone(screen: Screen) -> None:
    screen.show(screen.inside, screen.frame, ENDOSCOPE)


def panels(screen: Screen) -> None:
    rest = screen.frame
    for _ in range(screen.random.integers(1, 3)):
        strip, rest = screen.split(rest, 0.1, 0.35)
        screen.panel(strip, screen.colour())
    screen.show(screen.inside, rest, ENDOSCOPE)


def text_on_black(screen: Screen) -> None:
    strip, rest = screen.split(screen.frame, 0.15, 0.35, "lr")
    screen.panel(strip, (0, 0, 0))
    screen.show(screen.inside, rest, ENDOSCOPE)


def status_bar(screen: Screen) -> None:
    alone(screen)
    screen.panel(screen.split(screen.frame, 0.04, 0.12, "tb")[0], screen.colour())


def backdrop(screen: Screen) -> None:
    """A round picture on a colour."""
    colour, frame = screen.colour(), screen.frame
    alone(screen)
    middle = round(frame.width * screen.random.uniform(0.4, 0.6)), frame.height // 2
    radius = round(frame.height * screen.random.uniform(0.45, 0.62))
    outside = cv2.circle(np.ones_like(screen.truth), middle, radius, 0, -1) > 0
    screen.image[outside], screen.truth[outside] = colour, NOTHING
    screen.truth[:, outside.all(0)] = PANEL


def room_inset(screen: Screen) -> None:
    alone(screen)
    screen.inset(screen.room, screen.corner(screen.frame))


def ultrasound_inset(screen: Screen) -> None:
    alone(screen)
    screen.inset(screen.ultrasound(), screen.corner(screen.frame, 0.25))


def side_by_side(screen: Screen) -> None:
    other, rest = screen.split(screen.frame, 0.3, 0.55, "lr")
    if screen.random.random() < 0.5:  # each keeps its shape, between black bars
        other, rest = (_letterboxed(box) for box in (other, rest))
    picture = screen.room if screen.random.random() < 0.7 else screen.ultrasound()
    screen.show(picture, other, OTHER_PICTURE)
    screen.show(screen.inside, rest, ENDOSCOPE)


def endoscope_inset(screen: Screen) -> None:
    screen.show(screen.room, screen.frame, OTHER_PICTURE)
    screen.inset(screen.inside, screen.corner(screen.frame, 0.35, 0.55), ENDOSCOPE)


def console(screen: Screen) -> None:
    """A panel, a bar, and two insets over the picture."""
    strip, rest = screen.split(screen.frame, 0.12, 0.25, "lr")
    bar, rest = screen.split(rest, 0.05, 0.1, "tb")
    screen.panel(strip, screen.colour())
    screen.panel(bar, screen.colour())
    screen.show(screen.inside, rest, ENDOSCOPE)
    screen.inset(screen.ultrasound(), screen.corner(rest, 0.2, 0.35))
    screen.inset(screen.room, screen.corner(rest, 0.2, 0.35))


def room_in_panel(screen: Screen) -> None:
    """The room lies in a panel, and may reach from it over the picture."""
    strip, rest = screen.split(screen.frame, 0.2, 0.35, "lr")
    screen.panel(strip, screen.colour())
    screen.show(screen.inside, rest, ENDOSCOPE)
    screen.inset(screen.room, screen.corner(strip.grown(strip.width).intersection(screen.frame)))


def rounded_inset(screen: Screen) -> None:
    """The room, anywhere over the picture, with round corners."""
    alone(screen)
    box = screen.corner(screen.frame.grown(-round(screen.random.uniform(4, 60))), 0.25, 0.4)
    under = screen.image.copy(), screen.truth.copy()
    screen.show(screen.room, box, OTHER_PICTURE)
    radius = box.height // 10
    core = np.ones_like(screen.truth)
    core[box.grown(-radius).pixels] = 0
    outside = cv2.distanceTransform(core, cv2.DIST_L2, 5) > radius
    screen.image[outside], screen.truth[outside] = (each[outside] for each in under)


def _letterboxed(box: Box) -> Box:
    margin = max(0, box.height - box.width * 3 // 4) // 2
    return box._replace(top=box.top + margin, bottom=box.bottom - margin)


Recorder = Callable[[Screen], None]


@dataclass(frozen=True)
class Shown:
    """For each frame, the share of each kind of pixel that its layout would let a viewer see."""

    endoscope: Array
    panel: Array
    other_picture: Array


def record(path: Path, screens: list[Screen], quality: int = 26) -> Path:
    options = {"preset": "ultrafast", "qp": str(quality), "threads": "1", "deblock": "0:0"}
    numbers = range(len(screens))
    return write_clip(path, numbers, fps=RATE, options=options, draw=lambda n: screens[n].image)


def default_view() -> Extractor:
    return view_extractor(find_weights(SHIPPED_BACKBONE, Settings().weights_dir), RATE)


def shown_of(video: Path, screens: list[Screen]) -> Shown:
    """Finds the video's layouts as an analysis does, and holds them against the truth."""
    extracted = extract(inspect_videos([video]), [layout_extractor(RATE)], CPU, view=default_view())
    layouts = layouts_out(extracted.signals["layout"])
    shares = []
    for number, screen in enumerate(screens):
        # A layout holds at its end too, where the next is a change that shows even less.
        layout = max(
            (each for each in layouts if each.start <= number / RATE <= each.end),
            key=lambda each: _visible(each, FRAME_SIZE).sum(),
        )
        visible = _visible(layout, (screen.frame.width, screen.frame.height))
        seen, drawn = (
            np.bincount(each, minlength=4) for each in (screen.truth[visible], screen.truth.ravel())
        )
        shares.append(seen / np.maximum(drawn, 1))
    return Shown(*np.array(shares).T[1:])


def _visible(layout: LayoutOut, size: tuple[int, int]) -> Array:
    visible = np.zeros(size[::-1], bool)
    for box in (layout.picture, *layout.insets):
        sides = np.array([box.left, box.top, box.right, box.bottom]) * np.tile(size, 2)
        visible[Box(*sides.round().astype(int)).pixels] = box is layout.picture
    return visible
