"""Turns HDR and wide-gamut video into the ordinary BT.709 picture that the networks learned from.

A pixel's signal becomes light, the light moves to BT.709's primaries, and it becomes a signal
again, with the recording's white as the brightest level. The curves are those of ITU-R BT.2100.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache

import av
import cv2
import numpy as np
from av.video.reformatter import (
    ColorPrimaries,
    Colorspace,
    ColorTrc,
    Interpolation,
    VideoReformatter,
)

from models.arrays import Array

PQ, HLG = ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67
UNTAGGED = 2  # as a matrix, a transfer or primaries
# The CIE x and y of red, green and blue.
BT709 = ((0.640, 0.330), (0.300, 0.600), (0.150, 0.060))
P3 = ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060))
WIDE_GAMUTS: dict[int, tuple[tuple[float, float], ...]] = {
    ColorPrimaries.BT2020: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046)),
    ColorPrimaries.SMPTE431: P3,
    ColorPrimaries.SMPTE432: P3,
}
D65 = (0.3127, 0.3290)
# FFmpeg cannot turn these matrices into RGB.
UNREADABLE_MATRICES = {
    8: "YCgCo",
    10: "BT.2020 constant luminance",
    11: "SMPTE ST 2085",
    12: "a matrix derived from its primaries",
    13: "constant luminance",
    14: "ICtCp",
}
GAMMA = 2.4  # of an ordinary display (BT.1886)

# White in nits: HDR's reference (BT.2408), and an ordinary display's, which some converters keep.
REFERENCE_WHITE, DISPLAY_WHITE = 203.0, 100.0
OVERSHOOT = 1.25  # compression takes a clipped highlight about this far past white
KNEE = 0.75  # the share of white from which highlights roll off, if there are any above it
MEASURED_SIZE = 320, 180  # small enough to average away the ringing around a highlight
LEAST_COLOURED_AREA = 0.005  # of the picture, for a coloured highlight to count
LEVELS = 1 << 16
SWSCALE_WHITE = 255 << 8  # FFmpeg's white, when it turns YUV into 16-bit RGB
BRIGHTEST = 64  # times white; PQ's 10,000 nits are 49


@dataclass(frozen=True)
class Colour:
    """How a video that is not ordinary encodes its colours, in FFmpeg's numbers."""

    transfer: int
    primaries: int
    matrix: int
    range: int
    peak: float = np.inf  # nits, of the brightest highlight that was seen in HDR video

    @property
    def is_hdr(self) -> bool:
        return self.transfer in (PQ, HLG)

    @property
    def white(self) -> float:
        """The light that becomes the brightest level: in nits for HDR, and otherwise 1.

        No file states it. But an operation always has highlights, and in a picture that was
        converted to HDR they are clipped at white.
        """
        if not self.is_hdr:
            return 1.0
        return DISPLAY_WHITE if self.peak <= OVERSHOOT * DISPLAY_WHITE else REFERENCE_WHITE

    @property
    def rolls_off(self) -> bool:
        """Whether there are highlights above white, for which room must be made below it."""
        return self.is_hdr and self.peak > OVERSHOOT * REFERENCE_WHITE


def tagged_colour(frame: av.VideoFrame) -> Colour | None:
    """Returns what a frame's tags say of its colours, or None if those are ordinary."""
    colour = Colour(frame.color_trc, frame.color_primaries, frame.colorspace, frame.color_range)
    if colour.is_hdr and colour.primaries == UNTAGGED:
        return replace(colour, primaries=ColorPrimaries.BT2020)
    return colour if colour.is_hdr or colour.primaries in WIDE_GAMUTS else None


def colour_of(frame: av.VideoFrame, of_file: Colour | None) -> Colour | None:
    """Returns a frame's colours. They are its file's, unless the frame's own tags differ.

    Some files have their tags in the container alone, and some change them part-way.
    """
    if frame.color_trc == UNTAGGED and frame.color_primaries == UNTAGGED:
        return of_file
    if of_file and frame.color_primaries == of_file.primaries:
        return of_file
    own = tagged_colour(frame)
    return of_file if own and of_file and own.transfer == of_file.transfer else own


def with_peak(colour: Colour, frames: Iterable[av.VideoFrame]) -> Colour:
    """Returns HDR's colours with the peak of these frames. It stops at one that is above white."""
    colour, reformatter = replace(colour, peak=0.0), VideoReformatter()
    for frame in frames:
        signal = as_signal(frame, colour, MEASURED_SIZE, reformatter, Interpolation.AREA)
        light = _light(signal / SWSCALE_WHITE, colour.transfer) @ _to_bt709(colour).T
        # Subsampled chroma overshoots at edges. So a speck counts only if it is white.
        white, coloured = light.min(2).max(), np.quantile(light.max(2), 1 - LEAST_COLOURED_AREA)
        colour = replace(colour, peak=float(max(colour.peak, white, coloured)))
        if colour.rolls_off:
            break
    return colour


def as_ordinary_rgb(signal: Array, colour: Colour) -> Array:
    """Returns a picture from `as_signal` as the RGB bytes of an ordinary recording."""
    to_light, to_bt709, to_level = _tables(colour)
    light = to_light.take(signal)
    cv2.transform(light, to_bt709, light)
    # Evenly spaced light would leave too few steps for the shadows, so its root is looked up.
    root = np.sqrt(light.clip(0, (LEVELS - 1) ** 2, out=light), out=light)
    return to_level.take(root.astype(np.uint16))


def as_signal(
    frame: av.VideoFrame,
    colour: Colour,
    size: tuple[int, int],
    reformatter: VideoReformatter,
    interpolation: Interpolation,
) -> Array:
    """Returns a frame as 16-bit RGB, still with its own curve and primaries."""
    frame.colorspace, frame.color_range = colour.matrix, colour.range
    untagged_bt2020 = colour.matrix == UNTAGGED and colour.primaries == ColorPrimaries.BT2020
    return reformatter.reformat(
        frame,
        *size,
        "gbrp16le",  # not rgb48le, whose chroma FFmpeg 8 gets wrong at some sizes
        src_colorspace=Colorspace.BT2020 if untagged_bt2020 else None,
        interpolation=interpolation,
        threads=1,
    ).to_ndarray()


@lru_cache(maxsize=8)
def _tables(colour: Colour) -> tuple[Array, Array, Array]:
    """Returns each signal's light, the matrix to BT.709, and the level for each light's root."""
    white = (LEVELS - 1) ** 2 / BRIGHTEST  # so that the root of the brightest light fills 16 bits
    steps = np.arange(LEVELS, dtype=float)
    to_light = _light(np.minimum(steps / SWSCALE_WHITE, 1), colour.transfer) * white / colour.white
    light = steps**2 / white
    if colour.rolls_off:
        # Reinhard's curve from the knee on. Each channel has its own, so that a highlight fades
        # to white, as it does in an ordinary camera.
        above = np.maximum(light - KNEE, 0) / (1 - KNEE)
        light = np.minimum(light, KNEE) + (1 - KNEE) * above / (1 + above)
    to_level = np.round(255 * np.minimum(light, 1) ** (1 / GAMMA))
    return to_light.astype(np.float32), _to_bt709(colour), to_level.astype(np.uint8)


def _light(signal: Array, transfer: int) -> Array:
    """Returns the light of a signal from 0 to 1: in nits for HDR, and otherwise up to 1."""
    if transfer == PQ:
        power = signal ** (32 / 2523)
        ratio = np.maximum(power - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * power)
        return 10_000 * ratio ** (8192 / 1305)
    if transfer == HLG:
        logarithmic = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        scene = np.where(signal <= 0.5, signal**2 / 3, logarithmic)
        # A 1,000-nit display's gamma, on each channel and not on luminance. That keeps the
        # saturation of a camera's own ordinary output, which it too makes channel by channel.
        return 1000 * scene**1.2
    return signal**GAMMA


def _to_bt709(colour: Colour) -> Array:
    """Returns the matrix that takes linear RGB to BT.709's primaries."""
    return np.linalg.solve(_to_xyz(BT709), _to_xyz(WIDE_GAMUTS.get(colour.primaries, BT709)))


def _to_xyz(primaries: Iterable[tuple[float, float]]) -> Array:
    """Returns the matrix that takes linear RGB of these primaries to CIE XYZ."""
    *columns, white = (np.array([x, y, 1 - x - y]) / y for x, y in (*primaries, D65))
    unscaled = np.transpose(columns)
    return unscaled * np.linalg.solve(unscaled, white)
