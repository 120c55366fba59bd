"""Invents the layers of a scene: organs, dissected tissue, blood, gauze and bags."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from models.rendering.canvas import step
from models.rendering.chance import pick, point, spread, vary
from models.rendering.scene import Colour, Instrument, Layer, Point, Surface

REDS: Sequence[Colour] = ((0.62, 0.2, 0.2), (0.5, 0.1, 0.12), (0.72, 0.3, 0.3), (0.55, 0.22, 0.3))
PINKS: Sequence[Colour] = (
    (0.82, 0.52, 0.5),
    (0.85, 0.6, 0.52),
    (0.74, 0.44, 0.48),
    (0.8, 0.5, 0.4),
)
FATS: Sequence[Colour] = (
    (0.9, 0.66, 0.3),
    (0.88, 0.55, 0.27),
    (0.85, 0.72, 0.45),
    (0.9, 0.66, 0.5),
)
LIVERS: Sequence[Colour] = (
    (0.5, 0.22, 0.2),
    (0.4, 0.22, 0.26),
    (0.55, 0.3, 0.22),
    (0.3, 0.13, 0.13),
    (0.46, 0.32, 0.35),
    (0.62, 0.3, 0.3),
    (0.3, 0.22, 0.2),
)
# The colours that a rule about redness takes for an instrument.
PALES: Sequence[Colour] = (
    (0.86, 0.8, 0.76),
    (0.6, 0.62, 0.68),
    (0.7, 0.74, 0.66),
    (0.76, 0.66, 0.7),
    (0.82, 0.74, 0.58),
    (0.45, 0.45, 0.52),
    (0.88, 0.72, 0.7),
    (0.5, 0.5, 0.38),
)
CHARRED: Sequence[Colour] = ((0.25, 0.13, 0.1), (0.45, 0.3, 0.16), (0.2, 0.06, 0.08))


def random_layers(
    random: Generator, aspect: float, instruments: Sequence[Instrument]
) -> tuple[Layer, ...]:
    half = (aspect / 2, 0.5)
    backdrop = _layer(random, _organ(random), (0, 0), (3, 3))
    layers = [replace(backdrop, bulge=0.1, raggedness=0, nearness=spread(random, 0.15, 1))]
    for size in sorted(random.uniform(0.18, 0.6, random.integers(2, 7)), reverse=True):
        radii = float(size) * random.uniform(1, 1.9), float(size) * random.uniform(0.6, 1)
        layers.append(_layer(random, _organ(random), point(random, half, 1.1), radii))
    site = point(random, half, 0.4)
    if random.random() < 0.6:
        layers.append(_sac(random, site))
    if random.random() < 0.8:
        layers += _dissection(random, site)
    for instrument in instruments:
        if random.random() < 0.35:
            layers.append(_held(random, instrument))
    if random.random() < 0.35:
        layers += [_blood(random, half) for _ in range(random.integers(1, 4))]
    if random.random() < 0.13:
        layers.append(_gauze(random, point(random, half)))
    if random.random() < 0.05:
        layers.append(random_bag(random, point(random, half, 0.7)))
    if random.random() < 0.25:
        layers.append(_foreground(random, half))
    if random.random() < 0.15:
        layers.append(replace(_strand(random, site), in_front=True))
    return tuple(layers)


def _colour(random: Generator, *palettes: Sequence[Colour]) -> Colour:
    red, green, blue = vary(random, pick(random, pick(random, palettes)), 0.035)
    # Every tissue holds some blood, which takes green out of it.
    perfusion = random.uniform(0.82, 1)
    return red, green * perfusion, blue * (1 + perfusion) / 2


def _layer(random: Generator, surface: Surface, centre: Point, radii: Point) -> Layer:
    return Layer(
        surface,
        centre,
        radii,
        angle=random.uniform(0, math.tau),
        bend=random.normal(0, 0.2),
        taper=random.uniform(0, 0.5),
        raggedness=random.uniform(0, 0.04) + 0.12 * surface.roughness,
        feather=spread(random, 0.004, 0.05),
        merging=random.uniform(0.3, 1),
        bulge=random.uniform(0.5, 1.2),
        nearness=spread(random, 0.45, 1.4),
        shadow=random.uniform(0.1, 0.85),
        texture_scale=spread(random, 0.6, 2),
        texture_origin=point(random, (2, 2)),
    )


def _organ(random: Generator) -> Surface:
    return pick(random, (_liver, _liver, _liver, _fat, _fat, _serosa, _serosa, _raw))(random)


def _liver(random: Generator) -> Surface:
    colour = _colour(random, LIVERS)
    return Surface(
        colour,
        _colour(random, LIVERS, LIVERS, PINKS),
        mottling=random.uniform(0, 0.4),
        fibres=random.uniform(0, 0.15),
        speckles=random.uniform(0, 1) ** 3,
        roughness=spread(random, 0.02, 0.3),
        gloss=random.uniform(0.2, 1),
    )


def _fat(random: Generator) -> Surface:
    return Surface(
        _colour(random, FATS),
        _colour(random, FATS, PINKS, REDS),
        mottling=random.uniform(0.2, 0.8),
        vessels=random.uniform(0, 1.1),
        lobules=random.uniform(0.1, 0.9),
        creases=random.uniform(0, 0.6),
        speckles=random.uniform(0, 0.5),
        roughness=random.uniform(0.1, 0.6),
    )


def _serosa(random: Generator) -> Surface:
    """Bowel, stomach, uterus, gallbladder or the abdominal wall."""
    return Surface(
        _colour(random, PINKS, PALES),
        _colour(random, PINKS, PALES, REDS, FATS),
        mottling=random.uniform(0.2, 0.9),
        vessels=random.uniform(0, 1.2),
        fibres=random.uniform(0, 0.7) ** 2,
        creases=random.uniform(0, 0.7) ** 2,
        speckles=random.uniform(0, 0.9) ** 2,
        roughness=spread(random, 0.04, 0.5),
        gloss=random.uniform(0.3, 1),
    )


def _raw(random: Generator) -> Surface:
    """Dissected tissue: fascia, muscle, fat and char, torn and wet."""
    return Surface(
        _colour(random, REDS, REDS, PINKS, CHARRED),
        _colour(random, PALES, PINKS, FATS, REDS),
        mottling=random.uniform(0.4, 1),
        vessels=random.uniform(0, 1),
        lobules=random.uniform(0, 0.7) ** 2,
        fibres=random.uniform(0, 1),
        creases=random.uniform(0, 0.8),
        speckles=random.uniform(0.2, 1),
        roughness=random.uniform(0.4, 1.1),
        gloss=random.uniform(0.5, 1),
    )


def _sac(random: Generator, site: Point) -> Layer:
    """A pale, taut organ that is pulled out of the view, as a shaft would leave it."""
    length, angle = random.uniform(0.25, 0.6), random.normal(-math.pi / 2, 1.0)
    surface = replace(_serosa(random), colour=_colour(random, PALES, PALES, PINKS))
    radii = length, length * random.uniform(0.3, 0.7)
    sac = _layer(random, surface, step(site, angle, 0.8 * length), radii)
    return replace(sac, angle=angle, nearness=random.uniform(0.8, 1.6))


def _dissection(random: Generator, site: Point) -> list[Layer]:
    layers = []
    for _ in range(random.integers(1, 5)):
        size = random.uniform(0.07, 0.26)
        centre = step(site, random.uniform(0, math.tau), random.uniform(0, 0.3))
        patch = _layer(random, _raw(random), centre, (size * random.uniform(1, 2), size))
        layers.append(replace(patch, raggedness=0.2, feather=0.04, bulge=random.uniform(-0.3, 0.7)))
    return layers + [_strand(random, site) for _ in range(random.integers(5))]


def _strand(random: Generator, site: Point) -> Layer:
    """A duct, a vessel or an adhesion."""
    surface = replace(pick(random, (_raw, _serosa))(random), fibres=random.uniform(0.2, 1))
    centre = step(site, random.uniform(0, math.tau), random.uniform(0, 0.35))
    radii = random.uniform(0.15, 0.55), spread(random, 0.01, 0.07)
    strand = _layer(random, surface, centre, radii)
    return replace(strand, feather=0.008, raggedness=random.uniform(0.05, 0.3))


def _held(random: Generator, instrument: Instrument) -> Layer:
    """Tissue drawn up into a tent by the jaws."""
    angle, length = (
        instrument.direction + math.pi + random.normal(0, 0.8),
        random.uniform(0.1, 0.35),
    )
    surface = replace(pick(random, (_raw, _serosa, _fat))(random), fibres=random.uniform(0.4, 1))
    radii = length, length * random.uniform(0.25, 0.6)
    tent = _layer(random, surface, step(instrument.end, angle, 0.8 * length), radii)
    return replace(tent, angle=angle, taper=0.75, bend=0, nearness=random.uniform(0.9, 1.5))


def _blood(random: Generator, half: Point) -> Layer:
    red = random.uniform(0.2, 0.62)
    surface = Surface(
        vary(random, (red, 0.12 * red, 0.13 * red), 0.04),
        (0.18, 0.02, 0.03),
        mottling=random.uniform(0, 0.8),
        roughness=spread(random, 0.03, 0.7),
        gloss=1,
        opacity=random.uniform(0.9, 1),
        is_blood=True,
    )
    size = spread(random, 0.04, 0.35)
    pool = _layer(random, surface, point(random, half, 0.8), (size * random.uniform(1, 2.5), size))
    return replace(pool, raggedness=random.uniform(0.15, 0.5), bulge=0.3, shadow=0)


def _gauze(random: Generator, centre: Point) -> Layer:
    surface = Surface(
        vary(random, pick(random, ((0.92, 0.9, 0.86), (0.85, 0.62, 0.62), (0.6, 0.3, 0.32))), 0.03),
        _colour(random, REDS),
        mottling=random.uniform(0, 1),
        creases=random.uniform(0.4, 1),
        weave=random.uniform(0.15, 0.6),
        roughness=0.5,
        gloss=0.05,
    )
    return _layer(random, surface, centre, (random.uniform(0.2, 0.4), random.uniform(0.1, 0.25)))


def random_bag(random: Generator, centre: Point) -> Layer:
    colour = vary(random, pick(random, ((0.85, 0.85, 0.87), (0.6, 0.7, 0.8))), 0.03)
    surface = Surface(
        colour, (0.5, 0.45, 0.45), fibres=0.5, creases=1, gloss=1, opacity=random.uniform(0.25, 0.9)
    )
    bag = _layer(random, surface, centre, (random.uniform(0.3, 0.6), random.uniform(0.2, 0.4)))
    return replace(bag, shadow=0.1, feather=0.004, texture_scale=2)


def _foreground(random: Generator, half: Point) -> Layer:
    """An organ so near the lens that it is bright, featureless and in front of everything."""
    angle = random.uniform(0, math.tau)
    centre = 1.15 * half[0] * float(np.cos(angle)), 1.2 * half[1] * float(np.sin(angle))
    organ = _layer(random, _organ(random), centre, (0.55, random.uniform(0.15, 0.35)))
    return replace(
        organ,
        angle=angle + math.pi / 2,
        nearness=spread(random, 1, 6),
        feather=spread(random, 0.01, 0.06),
        texture_scale=random.uniform(2, 5),
        in_front=random.random() < 0.4,
    )
