"""Draws a scene, and says what is where in the picture."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from models.arrays import Array
from models.rendering.atmosphere import add_smoke, add_trocar
from models.rendering.camera import Pixels, field_of_view, record
from models.rendering.canvas import Canvas
from models.rendering.instruments import Drawn, InstrumentPainter
from models.rendering.scene import Instrument, Point, Scene
from models.rendering.tissue import Tissue, draw_tissue

Side = Literal["left", "right", "top", "bottom"]
TIP_LENGTH = 1.0  # in shaft radii: the tip is the middle of this much of the visible far end
SMALLEST_VISIBLE = 4e-4  # in square picture heights


@dataclass(frozen=True)
class InstrumentTruth:
    mask: NDArray[np.bool_]  # of what can be seen of it
    tip: Point | None  # in pixels; None if the instrument or its far end is out of the view
    direction: float  # from the tip towards the port
    side: Side  # of the picture, through which its shaft leaves


@dataclass(frozen=True)
class Rendering:
    pixels: Pixels  # RGB, height x width x 3
    field: NDArray[np.bool_]  # where the scene shows: not the border, a panel or a trocar's wall
    instruments: tuple[InstrumentTruth, ...]  # one for each of the scene's, in order
    blood: Array  # the share of each pixel that shows blood
    smoke: Array  # its opacity at each pixel

    @property
    def mask(self) -> NDArray[np.bool_]:
        """Where any instrument shows."""
        mask = np.zeros_like(self.field)
        for instrument in self.instruments:
            mask |= instrument.mask
        return mask


def render(
    scene: Scene, height: int = 192, draw_backdrop: Callable[[Scene, Canvas], Tissue] = draw_tissue
) -> Rendering:
    """Draws the scene. `draw_backdrop` gives what lies behind its instruments."""
    canvas = Canvas(height, scene.aspect)
    tissue = draw_backdrop(scene, canvas)
    painter = InstrumentPainter(tissue, canvas)
    image = tissue.image
    if scene.wires:
        wires = painter.wires(scene.wires, scene.view)
        image = image * (1 - wires.cover) + wires.image
    drawings = [painter.instrument(instrument) for instrument in scene.instruments]
    for drawn in drawings:
        shadow = 1 - 0.45 * canvas.blur(drawn.cover, 0.022)
        image = image * (shadow * (1 - drawn.cover)) + drawn.image
    image, smoke = add_smoke(image, scene.smoke, canvas)
    wall = np.zeros(canvas.shape, np.float32)
    if scene.trocar:
        image, wall = add_trocar(image, scene.trocar, canvas)
    pixels, shown = record(image, field_of_view(scene.border, canvas), scene, canvas)

    field = shown * (1 - wall) > 0.5
    uncovered, truths = field.copy(), []
    for instrument, drawn in zip(scene.instruments[::-1], drawings[::-1], strict=True):
        mask = uncovered & (drawn.cover > 0.5)
        uncovered &= ~mask
        tip = _tip(instrument, drawn, mask, field, canvas)
        side = _entry_side(instrument, scene.aspect)
        truths.append(InstrumentTruth(mask, tip, instrument.direction, side))
    return Rendering(pixels, field, tuple(truths[::-1]), tissue.blood * uncovered, smoke * field)


def _tip(
    tool: Instrument,
    drawn: Drawn,
    mask: NDArray[np.bool_],
    field: NDArray[np.bool_],
    canvas: Canvas,
) -> Point | None:
    x, y = map(math.floor, canvas.to_pixels(tool.end))
    if not (0 <= x < canvas.width and 0 <= y < canvas.height and field[y, x]):
        return None
    # Blur spreads a mask over pixels that no rod was painted on, and whose distance is still 0.
    rows, columns = np.nonzero(mask & (drawn.distance != 0))
    if len(rows) * canvas.pixel**2 < SMALLEST_VISIBLE:
        return None
    distances = drawn.distance[rows, columns]
    far_end = distances < distances.min() + TIP_LENGTH
    return float(columns[far_end].mean()) + 0.5, float(rows[far_end].mean()) + 0.5


def _entry_side(tool: Instrument, aspect: float) -> Side:
    cos, sin = math.cos(tool.direction), math.sin(tool.direction)
    room_across = aspect / 2 - math.copysign(1, cos) * tool.end[0]
    room_down = 0.5 - math.copysign(1, sin) * tool.end[1]
    if room_across * abs(sin) < room_down * abs(cos):
        return "right" if cos > 0 else "left"
    return "bottom" if sin > 0 else "top"
