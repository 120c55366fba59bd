"""A rendered operation that follows a script, so that each of its measures is known."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from models.arrays import Array
from models.rendering.random_instruments import random_instruments
from models.rendering.render import render
from models.rendering.scene import Border, Instrument, Layer, Scene, Smoke, Surface, View
from models.scene.obscured_scenes import CLOT, clean_scene
from tests.support.clips import write_clip

FPS, HEIGHT, ASPECT = 5, 180, 16 / 9
ACT_SECONDS = 8
FIRST_SEED = 5_000_000  # no shipped network has learned from these scenes
TIP_CIRCLE, CAMERA_CIRCLE = 0.08, 0.1  # radii, in picture heights
POOL = Layer(
    Surface((0.5, 0.06, 0.07), CLOT, roughness=0.5, gloss=1, is_blood=True),
    centre=(0, 0),
    radii=(0.38, 0.25),
    raggedness=0.4,
    bulge=0.3,
    shadow=0,
)


@dataclass(frozen=True)
class Act:
    """What happens for `ACT_SECONDS`. Speeds are in widths of the view a second."""

    left: float = 0
    right: float = 0
    camera: float = 0
    in_view: bool = True
    blood: bool = False
    smoke: bool = False


SCRIPT = (
    Act(in_view=False, camera=0.04),
    Act(right=0.08),
    Act(camera=0.04),
    Act(left=0.07, right=0.1, smoke=True),
    Act(left=0.06, camera=0.02),
    Act(left=0.06, right=0.08, blood=True),
    Act(blood=True),
)


def true_measures() -> dict[str, float]:
    rates = {
        "operating_time": [1.0 for _ in SCRIPT],
        "idle_time": [act.in_view and not (act.left or act.right) for act in SCRIPT],
        "time_two_instruments_working": [bool(act.left and act.right) for act in SCRIPT],
        "time_instruments_out_of_view": [not act.in_view for act in SCRIPT],
        "instrument_travel_left": [act.left for act in SCRIPT],
        "instrument_travel_right": [act.right for act in SCRIPT],
        "camera_travel": [act.camera for act in SCRIPT],
        "time_under_blood": [act.blood for act in SCRIPT],
        "time_under_smoke": [act.smoke for act in SCRIPT],
    }
    return {name: ACT_SECONDS * float(np.sum(values)) for name, values in rates.items()}


def write_operation(path: Path, seed: int) -> Path:
    """Writes the script, as played with the seed's anatomy, instruments and camera."""
    scene = clean_scene(FIRST_SEED + seed)
    tissue = tuple(layer for layer in scene.layers if not layer.in_front)
    scene = replace(scene, aspect=ASPECT, border=Border(), trocar=None, captions=())
    tools = _two_instruments(seed)
    acts = [act for act in SCRIPT for _ in range(ACT_SECONDS * FPS)]
    # Acts change between samples. A jump cut at one would be measured as a movement.
    acts = acts[FPS:] + acts[:FPS]
    lefts, rights = (_circling(acts, side, TIP_CIRCLE) for side in ("left", "right"))
    centres = _circling(acts, "camera", CAMERA_CIRCLE)

    def draw(number: int) -> Array:
        act, centre = acts[number], complex(centres[number])
        # Less the view's centre, so that an instrument at rest stays with the tissue.
        ends = complex(lefts[number]) - 0.3 - centre, complex(rights[number]) + 0.3 - centre
        moved = (replace(t, end=(e.real, e.imag)) for t, e in zip(tools, ends, strict=True))
        frame: Scene = replace(
            scene,
            layers=(*tissue, POOL) if act.blood else tissue,
            instruments=tuple(moved) if act.in_view else (),
            view=View((centre.real, centre.imag)),
            smoke=Smoke(haze=0.4) if act.smoke else Smoke(),
            camera=replace(scene.camera, seed=number),
        )
        return render(frame, HEIGHT).pixels

    write_clip(path, range(len(acts)), fps=FPS, draw=draw)
    return path


def _two_instruments(seed: int) -> list[Instrument]:
    """Returns one that enters from the left, and one from the right."""
    random = np.random.default_rng([FIRST_SEED, seed])
    tools: list[Instrument] = []
    while len(tools) < 2:
        tools += random_instruments(random, (ASPECT / 2, 0.5))
    directions = np.pi + random.uniform(-0.7, 0.7), random.uniform(-0.7, 0.7)
    return [
        replace(tool, direction=direction, radius=random.uniform(0.04, 0.06), buried=0, blur=0)
        for tool, direction in zip(tools, directions, strict=False)
    ]


def _circling(acts: list[Act], mover: str, radius: float) -> Array:
    """Returns each frame's place on a circle, as a complex number, at the acts' speeds."""
    steps = [getattr(act, mover) * ASPECT / FPS for act in acts]
    return np.asarray(radius * np.exp(1j * np.cumsum([0, *steps]) / radius))
