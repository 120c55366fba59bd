"""Encodes pictures anew, so that no sound, tag or header of the original can come along."""

import io
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
from av.video.reformatter import ColorRange

from worker.video.playback.frames import Screen
from worker.video.playback.yuv import Yuv

# A viewer waits for each segment, so speed counts for more than size. No frame is reordered.
ENCODING = {
    "preset": "ultrafast",
    "tune": "zerolatency",
    "crf": "25",
    "x264-params": "deblock=0,0:threads=1",
}
TICK = Fraction(1, 90_000)  # seconds, of a transport stream's clock
CLOCK_START = 1  # seconds; a transport stream's clock runs a little ahead of its first frame


def encode_segment(pictures: Iterable[tuple[int, Yuv]], screen: Screen) -> bytes:
    """Returns an MPEG-TS segment that begins with a keyframe, from pictures and their slots."""
    file = io.BytesIO()
    # Each segment counts its packets from zero, which players must not take for a loss.
    options = {"mpegts_flags": "initial_discontinuity", "fflags": "bitexact"}
    with av.open(file, "w", "mpegts", options) as container:
        stream = container.add_stream("libx264", screen.fps, dict(ENCODING))
        stream.width, stream.height = screen.size
        context = stream.codec_context
        context.colorspace, context.color_range = screen.matrix, ColorRange.MPEG
        context.time_base = TICK
        for slot, picture in pictures:
            frame = picture.frame()
            frame.pts, frame.time_base = round((CLOCK_START + slot / screen.fps) / TICK), TICK
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return file.getvalue()


def join_segments(videos: Iterable[bytes], path: Path) -> None:
    """Writes consecutive segments to `path` as one MP4 of the very same pictures."""
    with av.open(path, "w", "mp4", {"movflags": "faststart", "fflags": "bitexact"}) as joined:
        output, origin, duration = None, 0, 0
        for video in filter(None, videos):
            with av.open(io.BytesIO(video), "r", "mpegts") as segment:
                stream = segment.streams.video[0]
                if output is None:
                    output, origin = joined.add_stream_from_template(stream), stream.start_time or 0
                for packet in segment.demux(stream):
                    if packet.pts is not None:
                        # The stream's clock wraps after 26 hours, which no case reaches.
                        packet.pts = packet.dts = packet.pts - origin
                        duration = packet.duration = packet.duration or duration
                        packet.stream = output
                        joined.mux(packet)
