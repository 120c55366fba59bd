"""What a decoder returns, and what the sampler asks of one."""

from dataclasses import dataclass
from typing import Any, Protocol

from worker.video.plan import Piece
from worker.video.source import Source
from worker.video.timeline import Request

Size = tuple[int, int]  # width, height
NARROWEST_SINGLE_VIEW, WIDEST_SINGLE_VIEW = 1.05, 2.1  # width over height


# Upright RGB bytes, height x width x 3: a NumPy array, or a tensor on the GPU.
Image = Any


@dataclass(frozen=True)
class DecodedFrame:
    request: Request
    source: Source
    image: Image


@dataclass(frozen=True)
class Neighbour:
    """A frame just before or after a sample, from which movement at that sample is measured."""

    image: Image
    gap: float  # seconds from the sample; negative if it comes first


@dataclass(frozen=True)
class Picture:
    samples: range  # several when the video has fewer frames than samples
    image: Image
    original_size: Size  # upright, with square pixels, before it was scaled
    neighbour: Neighbour | None = None


class Decoder(Protocol):
    name: str

    def decode(self, piece: Piece) -> list[DecodedFrame]:
        """Returns the wanted frames that a piece completes. A `last` piece resets the decoder."""


def size_before_turning(source: Source, width: int, height: int, upright: Size | None) -> Size:
    """Returns the size to scale a frame to, so that it is `upright` in size once it is rotated.

    With `upright` None, that is the frame's own size with square pixels.
    """
    if upright is None:
        width = round(width * source.pixel_aspect)
        # Each eye of 3D is either whole, making the frame very wide or tall, or squeezed to half.
        if width > WIDEST_SINGLE_VIEW * height:
            width //= source.views.across
        elif width < NARROWEST_SINGLE_VIEW * height:
            height //= source.views.down
        return width, height
    return (upright[1], upright[0]) if source.orientation.swaps_sides else upright


def viewing_size(source: Source, tallest: int) -> Size:
    """Returns an upright size in even numbers, at most `tallest` high and four times that wide."""
    width, height = upright_size(source)
    scale = min(1, tallest / height, 4 * tallest / width)
    return 2 * max(1, round(width * scale / 2)), 2 * max(1, round(height * scale / 2))


def upright_size(source: Source) -> Size:
    """Returns the size at which a file's pictures are seen: upright, with square pixels."""
    width, height = size_before_turning(source, source.width, source.height, None)
    return (height, width) if source.orientation.swaps_sides else (width, height)
