"""Pictures as the encoder takes them: 8-bit YUV 4:2:0 in video range, upright."""

from math import ceil, floor
from typing import Self

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from models.arrays import Array
from worker.video.picture import Size, size_before_turning
from worker.video.playback.censor import Box
from worker.video.source import Source

BLACK = (16, 128, 128)
BT709, BT601 = 1, 6  # as H.264 and FFmpeg number the colour matrices
_BT2020 = (9, 10)
_SWSCALE = {BT709: Colorspace.ITU709, BT601: Colorspace.ITU601}
JPEG_QUALITY = 85


def matrix_for(colorspace: int) -> int:
    """Returns the colour matrix to encode with. Untagged video is BT.601, as in the analysis."""
    return BT709 if colorspace in (BT709, *_BT2020) else BT601


class Yuv:
    """A picture whose three `planes` are views of one buffer."""

    def __init__(self, buffer: Array, matrix: int) -> None:
        self.buffer, self.matrix = buffer, matrix
        self.size = width, height = buffer.shape[1], buffer.shape[0] * 2 // 3
        self.planes = (buffer[:height], *buffer[height:].reshape(2, height // 2, width // 2))

    @classmethod
    def black(cls, size: Size, matrix: int) -> Self:
        buffer = np.empty((size[1] * 3 // 2, size[0]), np.uint8)
        buffer[: size[1]], buffer[size[1] :] = BLACK[:2]
        return cls(buffer, matrix)

    @classmethod
    def from_rgb(cls, image: Array, matrix: int) -> Self:
        frame = av.VideoFrame.from_ndarray(image).reformat(
            format="yuv420p",
            dst_colorspace=_SWSCALE[matrix],
            dst_color_range=ColorRange.MPEG,
            threads=1,
        )
        return cls(frame.to_ndarray(), matrix)

    def frame(self) -> av.VideoFrame:
        """Returns a frame that shares the picture's memory."""
        frame = av.VideoFrame.from_numpy_buffer(self.buffer, "yuv420p")
        frame.colorspace, frame.color_range = self.matrix, ColorRange.MPEG
        return frame

    def rgb(self) -> Array:
        return self.frame().reformat(format="rgb24", threads=1).to_ndarray()

    def jpeg(self, tallest: int) -> bytes:
        width, height = self.size
        scale = min(1, tallest / height)
        size = max(1, round(width * scale)), round(height * scale)
        image = cv2.resize(self.rgb(), size, interpolation=cv2.INTER_AREA)[..., ::-1]
        return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()

    def copy(self) -> "Yuv":
        return Yuv(self.buffer.copy(), self.matrix)

    def cover(self, box: Box) -> None:
        """Blacks out every pixel that the box touches."""
        if not box.area:
            return
        rows, columns = pixels_of(box, self.planes[1])
        top, bottom, left, right = rows.start, rows.stop, columns.start, columns.stop
        for plane, step, black in zip(self.planes, (2, 1, 1), BLACK, strict=True):
            plane[step * top : step * bottom, step * left : step * right] = black

    def cover_around(self, box: Box) -> None:
        """Blacks out all but the box."""
        self.cover(Box(0, 0, box.left, 1))
        self.cover(Box(box.right, 0, 1, 1))
        self.cover(Box(0, 0, 1, box.top))
        self.cover(Box(0, box.bottom, 1, 1))


def as_yuv(
    frame: av.VideoFrame, source: Source, size: Size, matrix: int, reformatter: VideoReformatter
) -> Yuv:
    """Returns a decoded frame upright and at `size`: one field of it, and one eye of 3D."""
    fits = frame.format.name == "yuv420p" and frame.color_range != ColorRange.JPEG
    if not fits or matrix_for(frame.colorspace) != matrix or frame.colorspace in _BT2020:
        frame = reformatter.reformat(
            frame,
            format="yuv420p",
            dst_colorspace=_SWSCALE[matrix],
            dst_color_range=ColorRange.MPEG,
            threads=1,
        )
    width, height = size_before_turning(source, frame.width, frame.height, size)
    picture = Yuv(np.empty((size[1] * 3 // 2, size[0]), np.uint8), matrix)
    for plane, target, step in zip(frame.planes, picture.planes, (1, 2, 2), strict=True):
        pixels = np.frombuffer(memoryview(plane), np.uint8).reshape(-1, plane.line_size)
        rows, columns = plane.height // source.views.down, plane.width // source.views.across
        pixels = pixels[: rows : 2 if frame.interlaced_frame else 1, :columns]
        scaled = resized(pixels, (width // step, height // step))
        target[:] = source.orientation.upright(scaled)
    return picture


def pixels_of(box: Box, plane: Array) -> tuple[slice, slice]:
    """Returns the rows and columns that a box touches: at least one of each."""
    rows, columns = plane.shape[:2]
    top = min(max(0, floor(box.top * rows)), rows - 1)
    left = min(max(0, floor(box.left * columns)), columns - 1)
    bottom, right = ceil(box.bottom * rows), ceil(box.right * columns)
    return slice(top, max(top + 1, bottom)), slice(left, max(left + 1, right))


def resized(plane: Array, size: Size) -> Array:
    """Returns a plane at another size. Halving first gives area averaging at a bilinear's cost."""
    while plane.shape[1] >= 2 * size[0] and plane.shape[0] >= 2 * size[1]:
        rows, columns = plane.shape[0] // 2, plane.shape[1] // 2
        whole = plane[: 2 * rows, : 2 * columns]
        plane = cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA)
    return plane if plane.shape[1::-1] == size else cv2.resize(plane, size)
