"""The description of a scene. Drawing is a pure function of it, so `replace` animates one.

Lengths are in picture heights from the picture's centre, with x to the right and y down. Angles
are in radians, clockwise from x. Colours are sRGB from 0 to 1.
"""

from dataclasses import dataclass
from enum import StrEnum

Colour = tuple[float, float, float]
Point = tuple[float, float]


@dataclass(frozen=True)
class Surface:
    """What a layer is made of. Each pattern's strength runs from 0 to about 1."""

    colour: Colour
    second_colour: Colour
    mottling: float = 0.3  # patches of the second colour
    vessels: float = 0.0
    lobules: float = 0.0
    fibres: float = 0.0
    speckles: float = 0.0  # petechiae and char
    creases: float = 0.0
    weave: float = 0.0
    roughness: float = 0.2
    gloss: float = 0.7
    opacity: float = 1.0
    is_blood: bool = False


@dataclass(frozen=True)
class Layer:
    """An organ, a strand of tissue, a pool of blood, a gauze or a bag: a deformed ellipse."""

    surface: Surface
    centre: Point
    radii: Point
    angle: float = 0.0
    bend: float = 0.0
    taper: float = 0.0
    raggedness: float = 0.1
    feather: float = 0.005  # the width over which its edge fades
    merging: float = 0.0  # how far part of its edge blends into what lies behind
    bulge: float = 0.7
    nearness: float = 1.0  # scales the light that reaches it
    shadow: float = 0.5  # on what lies behind its edge
    texture_scale: float = 1.0
    texture_origin: Point = (0.0, 0.0)
    in_front: bool = False  # of the instruments


class InstrumentKind(StrEnum):
    GRASPER = "grasper"
    DISSECTOR = "dissector"
    BIPOLAR = "bipolar"
    HOOK = "hook"
    SCISSORS = "scissors"
    CLIP_APPLIER = "clip applier"
    SUCTION = "suction"
    STAPLER = "stapler"
    ROBOTIC = "robotic"


@dataclass(frozen=True)
class Material:
    colour: Colour
    metallic: float = 0.0  # how much it mirrors the tissue around it
    gloss: float = 0.3


@dataclass(frozen=True)
class Instrument:
    kind: InstrumentKind
    end: Point  # the far end of its jaws
    direction: float  # from there towards its port
    radius: float  # of the shaft, as it would look at the far end
    shaft: Material
    jaws: Material
    insulation: Material
    tilt: float = 0.6  # of the shaft out of the picture's plane, towards the camera
    roll: float = 0.0  # about the shaft
    opening: float = 0.0  # half the angle between the jaws
    wrist: float = 0.0  # the bend of a robotic wrist
    buried: float = 0.0  # the length hidden in tissue, in shaft radii
    stain: float = 0.0
    marking: str = ""
    brightness: float = 1.0
    blur: float = 0.0  # from its own movement
    design: int = 0  # seeds the proportions that differ between makers


@dataclass(frozen=True)
class Wire:
    """A clip, a needle or a thread. It lies on the tissue and is no instrument."""

    points: tuple[Point, ...]
    radius: float
    material: Material


@dataclass(frozen=True)
class Smoke:
    haze: float = 0.0  # optical depth over the whole view
    plumes: float = 0.0  # optical depth of its thickest wisps
    colour: Colour = (0.75, 0.75, 0.78)
    drift: Point = (0.0, 0.0)


@dataclass(frozen=True)
class Trocar:
    """The tube of a port, seen from inside as the endoscope passes through it."""

    centre: Point
    radius: float
    colour: Colour
    brightness: float = 1.0  # of its wall, which is far nearer the lamp than the tissue is
    depth: float = 0.0  # how steeply its wall darkens towards the far end
    ribs: float = 1.0  # the strength of its rings, its streaks and the glint on its rim
    stain: float = 0.0  # smears of blood


@dataclass(frozen=True)
class View:
    """Where the endoscope points. It moves the layers and the wires, not the instruments."""

    centre: Point = (0.0, 0.0)
    zoom: float = 1.0
    roll: float = 0.0


@dataclass(frozen=True)
class Light:
    centre: Point = (0.0, 0.0)
    falloff: float = 1.5
    glint_size: float = 0.1
    fluorescence: float = 0.0


@dataclass(frozen=True)
class Camera:
    exposure: float = 0.45  # the mean brightness that its automatic exposure aims at
    white_balance: Colour = (1.0, 1.0, 1.0)
    saturation: float = 1.0
    gamma: float = 2.2
    black_level: float = 0.0
    defocus: float = 0.0
    shake: Point = (0.0, 0.0)
    sharpening: float = 0.0
    noise: float = 0.005
    jpeg_quality: int | None = None
    seed: int = 0  # of the noise


@dataclass(frozen=True)
class Caption:
    text: str
    position: Point
    height: float
    colour: Colour
    panel: Colour | None = None


@dataclass(frozen=True)
class Border:
    """The view is where a circle and a rectangle overlap."""

    radius: float = 10.0
    centre: Point = (0.0, 0.0)
    half_size: Point = (10.0, 10.0)
    softness: float = 0.005
    colour: Colour = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Scene:
    layers: tuple[Layer, ...]  # from back to front; the first should fill the view
    instruments: tuple[Instrument, ...] = ()  # from back to front
    wires: tuple[Wire, ...] = ()
    aspect: float = 16 / 9
    view: View = View()
    light: Light = Light()
    smoke: Smoke = Smoke()
    trocar: Trocar | None = None
    camera: Camera = Camera()
    border: Border = Border()
    captions: tuple[Caption, ...] = ()
