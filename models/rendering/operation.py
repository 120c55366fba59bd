"""Films a short, simple operation, by a simulated surgeon whose skill is known.

A less skilled surgeon has shakier instruments, more smoke and a longer bleed.
"""

import math
from dataclasses import replace
from functools import cached_property, partial

import cv2
import numpy as np
from numpy.random import default_rng
from scipy.interpolate import CubicSpline

from models.arrays import Array
from models.rendering.camera import Pixels
from models.rendering.canvas import Canvas, mix
from models.rendering.chance import point, vary
from models.rendering.outside import render_drapes
from models.rendering.render import Rendering, render
from models.rendering.scene import (
    Border,
    Camera,
    Instrument,
    InstrumentKind,
    Layer,
    Light,
    Material,
    Scene,
    Smoke,
    Surface,
)
from models.rendering.tissue import Tissue, draw_tissue

PHASES = ("Exploration", "Dissection", "Closure")
OUTSIDE_SECONDS = 2
GLIDE_SECONDS = 1.0  # in which the camera moves to the next phase, or a bleed comes or goes
TREMOR_SECONDS = 0.5  # between the places that a hand strays to
# For each phase: where the camera looks on the tissue, and how much of its height it sees.
VIEWS = np.array([(-0.12, -0.05, 0.72), (0.03, 0.06, 0.42), (0.3, -0.14, 0.5)])
RIGHT_HAND = (InstrumentKind.SUCTION, InstrumentKind.HOOK, InstrumentKind.CLIP_APPLIER)
TISSUE_MAGNIFICATION = 2.4  # so that the closest view has a pixel of tissue for each of its own

LIVER = Surface((0.45, 0.23, 0.2), (0.38, 0.21, 0.24), speckles=0.2, roughness=0.08)
FAT = Surface((0.9, 0.66, 0.32), (0.82, 0.45, 0.35), vessels=0.7, lobules=0.6, roughness=0.35)
BOWEL = Surface((0.84, 0.52, 0.48), (0.8, 0.42, 0.4), vessels=0.9, creases=0.25, roughness=0.12)
GALLBLADDER = Surface((0.72, 0.64, 0.54), (0.66, 0.42, 0.4), 0.8, vessels=1.5, roughness=0.15)
RAW = Surface((0.62, 0.2, 0.2), (0.85, 0.68, 0.55), 0.8, fibres=0.8, speckles=0.7, roughness=0.8)
BLOOD = Surface((0.5, 0.05, 0.06), (0.2, 0.02, 0.03), roughness=0.3, gloss=1, is_blood=True)
ANATOMY = (
    Layer(BOWEL, (0, 0), (3, 3), bulge=0.1, nearness=0.35),
    Layer(LIVER, (-0.35, -0.2), (0.55, 0.26), angle=-0.25, raggedness=0.02),
    Layer(LIVER, (0.4, -0.2), (0.5, 0.3), angle=0.2, raggedness=0.02),
    Layer(RAW, (0.33, -0.14), (0.15, 0.09), angle=0.5, raggedness=0.25, feather=0.03, bulge=0.1),
    Layer(BOWEL, (-0.5, 0.25), (0.35, 0.13), angle=0.3, bend=0.2, raggedness=0.02),
    Layer(FAT, (0.2, 0.34), (0.55, 0.22), angle=-0.1, merging=0.4),
    Layer(GALLBLADDER, (-0.08, -0.14), (0.21, 0.11), angle=1.05, taper=-0.35, raggedness=0.02),
    Layer(RAW, (0.04, 0.09), (0.14, 0.08), angle=0.7, raggedness=0.25, feather=0.03),
    Layer(GALLBLADDER, (0.03, 0.08), (0.11, 0.016), angle=0.95, bend=0.1),
)
POOL = Layer(BLOOD, (0.07, 0.14), (0.14, 0.065), angle=-0.2, raggedness=0.3, bulge=0.3, shadow=0)
STEEL = Material((0.75, 0.75, 0.74), metallic=0.8, gloss=0.7)
SHEATH = Material((0.18, 0.18, 0.19))
CERAMIC = Material((0.9, 0.88, 0.8))


class Operation:
    """One operation of `seconds`, whose frames are `height` pixels high. `skill` is 0 to 1."""

    def __init__(self, skill: float, seconds: float, seed: int, height: int) -> None:
        random = default_rng(seed)
        self._skill, self._height = skill, height
        self._ends = seconds * np.array([random.uniform(0.2, 0.3), random.uniform(0.7, 0.8), 1])
        start = self._ends[0] + seconds * random.uniform(0, 0.1)
        self._bleed = start, start + seconds * (0.08 + 0.3 * (1 - skill))
        times = np.arange(0, seconds + 2 * TREMOR_SECONDS, TREMOR_SECONDS)
        strays = random.normal(0, 0.01 + 0.1 * (1 - skill), (len(times), 2, 2))
        self._tremor = CubicSpline(times, strays)
        layers = [
            replace(
                layer,
                surface=replace(layer.surface, colour=vary(random, layer.surface.colour, 0.01)),
                texture_origin=point(random, (0.03, 0.03)),
                texture_scale=0.5,
            )
            for layer in ANATOMY
        ]
        self._scene = Scene(
            tuple(layers),
            light=Light(falloff=0),
            camera=Camera(exposure=0.5, noise=0),
            border=Border(radius=0.68),
        )

    @property
    def events(self) -> list[tuple[str, float, float]]:
        """The name, start and end of each phase, and of the bleed."""
        starts = [OUTSIDE_SECONDS, *self._ends[:-1]]
        spans = [*zip(PHASES, starts, self._ends, strict=True), ("Bleeding", *self._bleed)]
        return [(name, float(start), float(end)) for name, start, end in spans]

    def frame(self, time: float) -> Pixels:
        if time < OUTSIDE_SECONDS:
            return self._outside
        return self.inside(time).pixels

    def inside(self, time: float) -> Rendering:
        """Returns the picture inside the body at a time, with its instruments' masks and tips."""
        phase = int(np.searchsorted(self._ends[:-1], time, "right"))
        smoke = (1 - self._skill) * (0.45 + 0.25 * math.sin(time)) if phase == 1 else 0.0
        scene = replace(
            self._scene,
            instruments=self._instruments(time, phase),
            smoke=Smoke(haze=smoke, plumes=smoke, drift=(0.1 * time, -0.2 * time)),
        )
        return render(scene, self._height, partial(self._tissue_at, time))

    @cached_property
    def _outside(self) -> Pixels:
        return render_drapes(self._scene, 1, self._height)

    @cached_property
    def _tissue(self) -> list[Array]:
        """All the tissue, dry and bleeding. It is drawn once, as that is the slow part."""
        canvas = Canvas(round(TISSUE_MAGNIFICATION * self._height), self._scene.aspect)
        bleeding = replace(self._scene, layers=(*self._scene.layers, POOL))
        return [cv2.merge(list(draw_tissue(s, canvas).image)) for s in (self._scene, bleeding)]

    def _tissue_at(self, time: float, scene: Scene, canvas: Canvas) -> Tissue:
        x, y, seen = VIEWS[0] + _glide(time, self._ends[:-1]) @ np.diff(VIEWS, axis=0)
        x, y = x + 0.008 * math.sin(0.7 * time), y + 0.006 * math.cos(0.5 * time)
        height, width = self._tissue[0].shape[:2]
        scale = seen * height / canvas.height
        left = width / 2 + x * height - scale * canvas.width / 2
        top = height / 2 + y * height - scale * canvas.height / 2
        dry, bleeding = (
            cv2.warpAffine(
                image,
                np.array([(scale, 0, left), (0, scale, top)]),
                canvas.shape[::-1],
                flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
                borderMode=cv2.BORDER_REFLECT,
            )
            for image in self._tissue
        )
        begun, over = _glide(time, np.array(self._bleed)).tolist()
        image = np.stack(cv2.split(mix(dry, bleeding, begun - over)))
        lamp = 1 / (1 + 1.2 * (canvas.x**2 + canvas.y**2)) ** 2
        nothing = np.zeros(canvas.shape, np.float32)
        return Tissue(image * lamp, lamp, nothing, nothing)

    def _instruments(self, time: float, phase: int) -> tuple[Instrument, ...]:
        """Returns the right hand's instrument and, after the first phase, the left's grasper."""
        hands = [(1, RIGHT_HAND[phase]), (-1, InstrumentKind.GRASPER)][: 2 if phase else 1]
        instruments = []
        for (side, kind), (stray_x, stray_y) in zip(hands, self._tremor(time), strict=False):
            x = float(side * 0.13 + 0.04 * math.sin(time / 3 + side) + stray_x)
            y = float(0.05 * side + stray_y)
            direction = math.atan2(0.45 - y, side * 1.1 - x)
            instruments.append(Instrument(kind, (x, y), direction, 0.04, SHEATH, STEEL, CERAMIC))
        return tuple(instruments)


def _glide(time: float, moments: Array) -> Array:
    """Returns, for each moment, a share that rises smoothly from 0 to 1 around it."""
    shares = ((time - moments) / GLIDE_SECONDS + 0.5).clip(0, 1)
    return shares**2 * (3 - 2 * shares)
