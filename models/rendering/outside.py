"""Invents what an endoscope sees outside the body: the room, people, skin, drapes and print."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator, default_rng

from models.arrays import Array
from models.rendering.camera import Pixels
from models.rendering.canvas import Canvas, step
from models.rendering.chance import pick, point, spread, vary
from models.rendering.painter import Painter
from models.rendering.random_instruments import random_text
from models.rendering.random_scene import random_scene
from models.rendering.render import render
from models.rendering.scene import Colour, Layer, Point, Scene, Smoke, Surface
from models.rendering.tissue import Tissue, draw_tissue

SKINS = (
    (0.9, 0.72, 0.62),
    (0.85, 0.65, 0.52),
    (0.8, 0.6, 0.55),
    (0.7, 0.5, 0.36),
    (0.45, 0.3, 0.22),
    (0.3, 0.2, 0.16),
    (0.8, 0.55, 0.25),  # painted with iodine
)
CLOTHS = ((0.25, 0.45, 0.55), (0.2, 0.45, 0.38), (0.5, 0.62, 0.78), (0.85, 0.85, 0.82))
GLOVES = ((0.88, 0.82, 0.66), (0.9, 0.9, 0.86), (0.3, 0.45, 0.8), (0.55, 0.4, 0.28))
FITTINGS = ((0.8, 0.8, 0.78), (0.5, 0.52, 0.55), (0.1, 0.1, 0.12), (0.6, 0.5, 0.38))
HAIRS = ((0.1, 0.08, 0.07), (0.3, 0.2, 0.12), (0.6, 0.5, 0.35))
INKS = ((0.08, 0.1, 0.14), (0.15, 0.2, 0.3), (0.3, 0.1, 0.4))
WHOLE = ((-2, -2), (2, -2), (2, 2), (-2, 2))


def render_outside(seed: int, height: int) -> Pixels:
    """Returns a view outside the body, through the seed's own camera, border and captions."""
    scene, random = random_scene(seed), default_rng([seed, 3])
    camera = scene.camera
    if random.random() < 0.3:  # things pass too near the lens to be in focus
        camera = replace(camera, defocus=spread(random, 0.006, 0.06))
    if random.random() < 0.2:
        camera = replace(camera, shake=point(random, (0.08, 0.08)))
    if random.random() < 0.3:  # a room is far, and a glove is near
        camera = replace(camera, exposure=spread(random, 0.15, 1.1))
    instruments = scene.instruments[:1] if random.random() < 0.3 else ()
    scene = replace(
        scene, instruments=instruments, wires=(), smoke=Smoke(), trocar=None, camera=camera
    )
    subjects = (_room, _room, _portrait, _skin, _drapes, _clutter, *[_surface] * 2, *[_bedside] * 3)
    return render(scene, height, partial(_draw, pick(random, subjects), random)).pixels


def render_drapes(scene: Scene, seed: int, height: int) -> Pixels:
    """Returns the drapes around a patient, through the scene's camera and border."""
    return render(scene, height, partial(_draw, _drapes, default_rng(seed))).pixels


def _draw(
    subject: Callable[[Painter, Scene], None], random: Generator, scene: Scene, canvas: Canvas
) -> Tissue:
    painter = Painter(np.zeros((3, *canvas.shape), np.float32), canvas, random)
    subject(painter, scene)
    if random.random() < 0.6:
        painter.image = painter.image * _uneven_light(random, scene, canvas)
    x, y = canvas.x - scene.light.centre[0], canvas.y - scene.light.centre[1]
    falloff = scene.light.falloff * random.random() ** 2
    lamp = 1 / (1 + falloff * (x**2 + y**2)) ** 2
    nothing = np.zeros(canvas.shape, np.float32)
    return Tissue(painter.image * lamp, lamp, nothing, nothing)


def _uneven_light(random: Generator, scene: Scene, canvas: Canvas) -> Array:
    """Returns shadows, creases and glints, so that these are no sign of being inside a body."""
    white = Surface((1, 1, 1), (1, 1, 1), creases=random.random(), gloss=random.random())
    layers = [
        replace(layer, surface=replace(white, roughness=0.5 * layer.surface.roughness))
        for layer in scene.layers[: random.integers(1, 5)]
    ]
    return _draw_layers(layers, scene, canvas).mean(0) ** random.uniform(0.4, 1.2)


def _bedside(painter: Painter, scene: Scene) -> None:
    """Paints drapes, gowns, plastic film and skin, heaped up and lit just as organs are."""
    random = painter.random
    cloths = [vary(random, pick(random, CLOTHS + FITTINGS[:3]), 0.08) for _ in range(2)]
    layers: list[Layer] = []
    for layer in scene.layers[: random.integers(2, 9)]:
        if layers and random.random() < 0.3:
            colour = vary(random, pick(random, SKINS + GLOVES), 0.04)
            creases, gloss = random.uniform(0, 0.2), random.uniform(0, 0.3)
        else:
            colour = vary(random, pick(random, cloths), 0.04)
            creases, gloss = random.uniform(0.2, 1.2), random.random()
        surface = Surface(
            colour,
            vary(random, colour, 0.05),
            fibres=random.uniform(0, 0.6) ** 2,
            creases=creases,
            roughness=spread(random, 0.01, 0.2),
            gloss=gloss,
        )
        layers.append(replace(layer, surface=surface, texture_scale=spread(random, 0.8, 4)))
    painter.image = _draw_layers(layers, scene, painter.canvas)
    _cables(painter)
    if random.random() < 0.3:
        _hand(painter, spread(random, 0.02, 0.1))


def _draw_layers(layers: list[Layer], scene: Scene, canvas: Canvas) -> Array:
    light = replace(scene.light, falloff=0, fluorescence=0)
    return draw_tissue(replace(scene, layers=tuple(layers), light=light), canvas).image


def _room(painter: Painter, scene: Scene) -> None:
    random = painter.random
    roll = random.normal(0, 0.05) if random.random() < 0.5 else random.uniform(0, math.tau)
    lean = point(random, (0.5, 0.4))

    def panel(centre: Point, half: Point) -> list[Point]:
        """Returns an upright rectangle's corners, in this view's perspective."""
        corners = []
        for across, down in ((-1, -1), (1, -1), (1, 1), (-1, 1)):
            x, y = centre[0] + across * half[0], centre[1] + down * half[1]
            depth = max(0.2, 1 + lean[0] * x + lean[1] * y)
            corners.append(step((0, 0), math.atan2(y, x) + roll, math.hypot(x, y) / depth))
        return corners

    painter.polygon(WHOLE, _any_colour(random, FITTINGS))
    for size in sorted(spread(random, 0.03, 0.6) for _ in range(random.integers(6, 30)))[::-1]:
        (x, y), colour = point(random, (0.9, 0.6)), _any_colour(random, FITTINGS)
        half = size * spread(random, 0.1, 1.2), size * spread(random, 0.1, 1.2)
        # Tiles, shelves, buttons and lamps come in rows.
        for index in range(pick(random, (1, 1, 1, 3, 5))):
            painter.polygon(panel((x + 2.3 * index * half[0], y), half), colour)
    if random.random() < 0.3:  # a monitor may show the inside of a body
        centre, size = point(random, (0.5, 0.3)), random.uniform(0.08, 0.25)
        painter.polygon(panel(centre, (1.5 * size, 1.1 * size)), (0.08, 0.08, 0.1))
        operation = draw_tissue(scene, Canvas(64, 1.4)).image
        painter.picture(panel(centre, (1.4 * size, size)), 0.3 * operation / operation.mean())
    for _ in range(random.integers(3)):
        _person(painter, point(random, (0.6, 0.3)), spread(random, 0.04, 0.2), roll)
    if random.random() < 0.4:
        _cloth(painter)
    _cables(painter)
    if random.random() < 0.25:
        _hand(painter, spread(random, 0.02, 0.08))


def _portrait(painter: Painter, scene: Scene) -> None:
    random = painter.random
    pick(random, (_room, _drapes, _clutter))(painter, scene)
    _person(painter, point(random, (0.3, 0.2)), spread(random, 0.15, 0.6), random.normal(0, 0.6))


def _person(painter: Painter, head: Point, size: float, roll: float) -> None:
    """Paints a person whose head is `size` from its centre to its top."""
    random = painter.random
    skin, clothes = vary(random, pick(random, SKINS[:-1]), 0.04), _any_colour(random, CLOTHS)
    hair = vary(random, pick(random, HAIRS), 0.1)

    def at(x: float, y: float) -> Point:
        return step(head, math.atan2(y, x) + roll, size * math.hypot(x, y))

    def oval(x: float, y: float, width: float, height: float, colour: Colour) -> None:
        painter.ellipse(at(x, y), (size * width, size * height), colour, roll)

    painter.tube([at(0, 0), at(0, 1.6)], 0.4 * size, skin)
    painter.tube([at(0, 2.6), at(0, 6)], 1.4 * size, clothes, folds=0.6)
    for side in (-1, 1):
        elbow = side * random.uniform(1.5, 3), random.uniform(2, 4)
        wrist = at(elbow[0] + random.uniform(-2, 2), elbow[1] + random.uniform(-2, 2))
        painter.tube([at(*elbow), wrist], 0.35 * size, pick(random, (skin, clothes)))
        painter.tube([at(1.2 * side, 1.9), at(*elbow)], 0.5 * size, clothes, folds=0.6)
    oval(0, -0.25, 0.88, 0.9, pick(random, (hair, hair, clothes)))
    turn = random.uniform(-0.25, 0.25)
    oval(0.3 * turn, 0.1, 0.74, 0.92, skin)
    for x in (turn - 0.3, turn + 0.3):
        oval(x, -0.05, 0.15, 0.07, (0.85, 0.8, 0.78))
        oval(x, -0.05, 0.07, 0.07, hair)
        oval(x, -0.24, 0.2, 0.035, hair)
    oval(1.3 * turn, 0.25, 0.14, 0.2, skin)
    oval(turn, 0.6, 0.26, 0.07, (0.9 * skin[0], 0.65 * skin[1], 0.7 * skin[2]))
    if random.random() < 0.4:
        mask = [at(-0.72, 0.12), at(0, 0.03), at(0.72, 0.12), at(0.45, 0.95), at(-0.45, 0.95)]
        painter.polygon(mask, vary(random, pick(random, CLOTHS), 0.1), folds=0.4)


def _skin(painter: Painter, scene: Scene) -> None:
    random = painter.random
    colour = vary(random, pick(random, SKINS), 0.03)
    painter.image = _dry_surface(random, scene, colour, painter.canvas)
    if random.random() < 0.5:
        _drapes(painter, scene)
        belly = random.uniform(0.35, 0.9), random.uniform(0.25, 0.6)
        painter.ellipse(point(random, (0.4, 0.4)), belly, colour, random.uniform(0, math.pi))
    dark = (0.45 * colour[0], 0.3 * colour[1], 0.3 * colour[2])
    for _ in range(random.integers(5)):  # moles, the navel, incisions and drops of blood
        size = spread(random, 0.005, 0.07)
        mark = pick(random, (dark, dark, (0.5, 0.08, 0.08)))
        radii = size, size * random.uniform(0.2, 1)
        painter.ellipse(point(random, (0.6, 0.4)), radii, mark, random.uniform(0, math.pi))
    if random.random() < 0.35:
        hair, length = pick(random, HAIRS), spread(random, 0.02, 0.1)
        for _ in range(random.integers(10, 60)):
            painter.tube(_curve(random, length, 4), spread(random, 0.0005, 0.002), hair)
    if random.random() < 0.35:  # a tattoo, or the surgeon's pen
        _print(painter, pick(random, INKS))
    if random.random() < 0.3:
        _cloth(painter)
    if random.random() < 0.3:
        _hand(painter, spread(random, 0.03, 0.12))


def _dry_surface(random: Generator, scene: Scene, colour: Colour, canvas: Canvas) -> Array:
    """Returns skin or gauze, which differ from tissue in having no vessels and no wet glints."""
    surface = Surface(
        colour,
        vary(random, colour, 0.04),
        fibres=random.uniform(0, 0.5) ** 2,
        speckles=random.uniform(0, 0.5) ** 2,
        creases=random.uniform(0, 0.4) ** 2,
        weave=random.uniform(0.1, 0.5) if random.random() < 0.2 else 0,
        roughness=spread(random, 0.01, 0.25),
        gloss=0,
    )
    layer = Layer(
        surface,
        point(random, (0.8, 0.8)),
        (3, 3),
        angle=random.uniform(0, math.tau),
        texture_scale=spread(random, 0.4, 4),
        texture_origin=point(random, (2, 2)),
    )
    return _draw_layers([layer], scene, canvas)


def _drapes(painter: Painter, scene: Scene) -> None:
    random = painter.random
    painter.polygon(WHOLE, _any_colour(random, CLOTHS), folds=random.uniform(0.2, 1))
    for _ in range(random.integers(4)):
        _cloth(painter)
    _cables(painter)
    for _ in range(pick(random, (0, 0, 1, 2))):
        _hand(painter, spread(random, 0.025, 0.14))


def _cloth(painter: Painter) -> None:
    """Paints a drape or a gown that reaches in from one side."""
    random = painter.random
    outwards = random.uniform(0, math.tau)
    hem = step((0, 0), outwards, random.uniform(0.05, 0.45))
    edge = [
        step(step(hem, outwards + math.pi / 2, along), outwards, random.normal(0, 0.05))
        for along in (-2, -0.5, -0.15, 0.15, 0.5, 2)
    ]
    corners = [*edge, step(edge[-1], outwards, 2), step(edge[0], outwards, 2)]
    painter.polygon(corners, _any_colour(random, CLOTHS), folds=random.uniform(0.2, 1))


def _hand(painter: Painter, finger: float) -> None:
    """Paints a gloved or bare hand, whose fingers have the radius `finger`."""
    random = painter.random
    colour = vary(random, pick(random, GLOVES + SKINS[:-1]), 0.04)
    palm, heading = point(random, (0.5, 0.4)), random.uniform(0, math.tau)
    painter.tube([palm, step(palm, heading, -30 * finger)], 3.2 * finger, colour, folds=0.3)
    for index in range(-2, 3):
        knuckle = step(step(palm, heading + math.pi / 2, 1.7 * index * finger), heading, finger)
        bend = heading + 0.15 * index + random.normal(0, 0.1)
        joint = step(knuckle, bend, (5 - abs(index)) * finger)
        tip = step(joint, bend + random.normal(0, 0.4), 3 * finger)
        painter.tube([knuckle, joint, tip], finger, colour, folds=0.15)


def _cables(painter: Painter) -> None:
    random = painter.random
    for _ in range(random.integers(4)):
        path = _curve(random, random.uniform(0.04, 0.12), 14)
        painter.tube(path, spread(random, 0.002, 0.02), _any_colour(random, FITTINGS))


def _curve(random: Generator, stride: float, points: int) -> list[Point]:
    path, heading = [point(random, (0.8, 0.5))], random.uniform(0, math.tau)
    curl = random.normal(0, 0.2)
    for index in range(points):
        path.append(step(path[-1], heading + curl * index, stride))
    return path


def _clutter(painter: Painter, scene: Scene) -> None:
    """Paints shapes of every size and colour, which stand for all that is not drawn elsewhere."""
    random = painter.random
    palette = [_any_colour(random, FITTINGS + SKINS) for _ in range(random.integers(2, 9))]
    painter.polygon(WHOLE, palette[0])
    for size in sorted(spread(random, 0.015, 0.5) for _ in range(random.integers(4, 50)))[::-1]:
        centre, colour = point(random, (0.9, 0.5)), vary(random, pick(random, palette), 0.05)
        if random.random() < 0.25:
            painter.ellipse(centre, (size, size * random.uniform(0.5, 1)), colour)
        else:
            angles = sorted(random.uniform(0, math.tau, random.integers(3, 6)))
            corners = [step(centre, angle, 1.5 * size) for angle in angles]
            painter.polygon(corners, colour, folds=pick(random, (0, 0, 0.5)))


def _surface(painter: Painter, scene: Scene) -> None:
    """Paints one thing that fills the view: skin, a swab, a label, a wall or a screen."""
    random = painter.random
    colour = vary(random, pick(random, SKINS + GLOVES + CLOTHS + FITTINGS), 0.05)
    painter.image = _dry_surface(random, scene, colour, painter.canvas)
    if random.random() < 0.5:
        _cloth(painter)
    if random.random() < 0.4:
        _print(painter, _any_colour(random, INKS))


def _print(painter: Painter, ink: Colour) -> None:
    random = painter.random
    height, (x, y) = spread(random, 0.04, 0.4), point(random, (0.3, 0.25))
    angle = random.normal(0, pick(random, (0, 0.3, 1.5)))
    for line in range(random.integers(1, 2 + int(0.25 / height))):
        painter.text(
            random_text(random, 14), (x - 0.4, y + 1.5 * height * line), height, ink, angle
        )


def _any_colour(random: Generator, usual: tuple[Colour, ...]) -> Colour:
    """Returns one of the usual colours, or now and then any at all."""
    if random.random() < 0.75:
        return vary(random, pick(random, usual), 0.08)
    red, green, blue = random.uniform(0.1, 0.9, 3).tolist()
    return red, green, blue
