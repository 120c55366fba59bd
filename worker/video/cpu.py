"""Decodes planned pieces with FFmpeg, one single-threaded decoder per run."""

from typing import Any, cast

import av
import av.logging
import cv2
import numpy as np
from av.video.codeccontext import VideoCodecContext
from av.video.reformatter import Interpolation, VideoReformatter
from numpy.typing import NDArray

from worker.video.bitstream import Bitstream
from worker.video.colour import as_ordinary_rgb, as_signal, colour_of
from worker.video.picture import DecodedFrame, Image, Size, size_before_turning
from worker.video.plan import Piece
from worker.video.source import MAX_SIDE, Source
from worker.video.timeline import Request

SCALING = Interpolation.AREA | Interpolation.FULL_CHR_H_INT | Interpolation.ACCURATE_RND
# What FFmpeg logs when it patches a broken frame with parts of others and carries on.
SIGNS_OF_DAMAGE = ("concealing", "undecodable", "Error parsing NAL", "Could not find ref with POC")


class CpuDecoder:
    """Leaves out every frame from a damaged one up to the next keyframe."""

    name = "cpu"

    def __init__(self, source: Source, size: Size | None) -> None:
        self._source = source
        self._size = size
        self._bitstream = Bitstream(source.codec, source.extradata)
        self._reformatter = VideoReformatter()
        self._wanted: dict[int | None, Request] = {}
        self._after_damage = False
        self._context = cast(VideoCodecContext, av.CodecContext.create(source.decoder, "r"))
        self._context.thread_count = 1
        self._context.options = {"max_pixels": str(MAX_SIDE**2)}
        if source.codec == "h264" and source.x264_build:
            # Old versions wrote 4:4:4 wrongly. A decoder that starts part-way must be told which.
            self._context.options["x264_build"] = str(source.x264_build)
        self._context.extradata = source.extradata or None
        self._context.width, self._context.height = source.width, source.height
        if source.codec_tag.isprintable() and len(source.codec_tag) == 4:
            self._context.codec_tag = source.codec_tag
        if source.codec == "h264":
            # Left to learn the depth by itself, a fresh decoder drops frames while it does.
            self._context.reorder_depth = source.reorder_depth

    def decode(self, piece: Piece) -> list[DecodedFrame]:
        pictures: list[DecodedFrame] = []
        for packet in piece.packets:
            if packet.is_keyframe:
                self._after_damage = False
            frames, intact = self._feed(packet)
            damaged = not intact or self._bitstream.has_zeroed_data(packet)
            if damaged and packet.pts not in piece.orphans:
                self._after_damage = True
            if not self._after_damage and packet.pts in piece.requests_by_pts:
                self._wanted[packet.pts] = piece.requests_by_pts[packet.pts]
            pictures += self._keep_wanted(frames)
        if piece.last:
            pictures += self._keep_wanted(self._feed(None)[0])
            self._context.flush_buffers()
            self._wanted.clear()
        return pictures

    def _feed(self, packet: av.Packet | None) -> tuple[list[av.VideoFrame], bool]:
        """Returns the finished frames, and whether FFmpeg found no damage. None flushes."""
        with av.logging.Capture() as log:
            try:
                frames = self._context.decode(packet)
            except av.FFmpegError:
                return [], False
        return frames, not any(sign in line for _, _, line in log for sign in SIGNS_OF_DAMAGE)

    def _keep_wanted(self, frames: list[av.VideoFrame]) -> list[DecodedFrame]:
        return [
            DecodedFrame(request, self._source, self.render(frame))
            for frame in frames
            if (request := self._wanted.pop(frame.pts, None)) and not frame.is_corrupt
        ]

    def render(self, frame: av.VideoFrame) -> Image:
        """Returns the frame as upright, ordinary RGB. Of 3D, only one eye is kept."""
        width, height = size_before_turning(self._source, frame.width, frame.height, self._size)
        views = self._source.views
        rows = frame.height if frame.interlaced_frame else views.down * height
        image = self._as_rgb(frame, (views.across * width, rows))[: rows // views.down, :width]
        if frame.interlaced_frame:  # one field, as the two show different moments
            image = cv2.resize(image[::2], (width, height), interpolation=cv2.INTER_AREA)
        return np.ascontiguousarray(self._source.orientation.upright(image))

    def _as_rgb(self, frame: av.VideoFrame, size: Size) -> NDArray[Any]:
        if colour := colour_of(frame, self._source.colour):
            signal = as_signal(frame, colour, size, self._reformatter, SCALING)
            return as_ordinary_rgb(signal, colour)
        scaled = self._reformatter.reformat(frame, *size, "rgb24", interpolation=SCALING, threads=1)
        return scaled.to_ndarray()
