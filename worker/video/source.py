"""Opens untrusted video files and describes the stream worth decoding."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import av
import av.logging
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

# Self-contained formats only. A playlist (ffconcat, HLS) would decode another patient's file.
CONTAINERS = "mov,matroska,mpegts,mpeg,avi,asf"
MAX_HOURS = 24.0
MAX_SIDE = 8192
PROBED_PACKETS = 2000

# FFmpeg reports concealed damage only in its log, which the decoder captures. The rest is noise.
av.logging.set_level(av.logging.INFO)
av.logging.set_skip_repeated(False)
logging.getLogger("libav").propagate = False
logging.getLogger("libav").addHandler(logging.NullHandler())


class VideoError(Exception):
    """A recording cannot be used. The message names the cause and never the file's name."""


@dataclass(frozen=True)
class Source:
    """One file, as far as its header and first picture describe it."""

    path: Path
    codec: str
    decoder: str
    codec_tag: str
    extradata: bytes
    reorder_depth: int
    width: int
    height: int
    pixel_format: str
    colorspace: int
    color_range: int
    interlaced: bool
    pixel_aspect: float
    quarter_turns: int  # anticlockwise, to bring the picture upright
    claimed_seconds: float  # headers lie, so this serves progress and limits only


@contextmanager
def open_video(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    if not path.is_file():
        raise VideoError("There is no such file.")
    if path.stat().st_size == 0:
        raise VideoError("The file is empty.")
    options = {"format_whitelist": CONTAINERS, "protocol_whitelist": "file", "fflags": "+genpts"}
    try:
        container = av.open(f"file:{path}", container_options=options, metadata_errors="ignore")
    except av.FFmpegError as error:
        raise VideoError(_why_unopenable(path)) from error
    with container:
        moving = [
            s for s in container.streams.video if Disposition.attached_pic not in s.disposition
        ]
        if not moving:
            raise VideoError("The file holds no video track.")
        known = [stream for stream in moving if stream.codec_context]
        if not known:
            raise VideoError("The video's codec is not supported.")
        yield container, max(known, key=lambda stream: stream.width * stream.height)


def _why_unopenable(path: Path) -> str:
    with path.open("rb") as file:
        is_mp4 = file.read(8)[4:] == b"ftyp"
    if is_mp4:
        return (
            "This MP4 has no usable index (moov atom): the recording was interrupted, "
            "or the copy is incomplete."
        )
    return "The file is not a video in a supported container (MP4, MOV, MKV, TS, MPG, AVI or WMV)."


def read_packets(container: InputContainer, stream: VideoStream) -> Iterator[av.Packet | None]:
    """The stream's packets in decoding order, with None where bytes had to be skipped."""
    failures_in_a_row = 0
    while failures_in_a_row < 100_000:
        try:
            for packet in container.demux(stream):
                if packet.size:
                    failures_in_a_row = 0
                    yield packet
            return
        except (av.error.BlockingIOError, av.error.InvalidDataError):
            failures_in_a_row += 1
            yield None


def inspect_video(path: Path) -> Source:
    """Check that a file can be decoded, by decoding its first picture."""
    with open_video(path) as (container, stream):
        context = stream.codec_context
        if max(context.width, context.height) > MAX_SIDE:
            raise VideoError(
                f"The picture is {context.width}x{context.height}; the limit is {MAX_SIDE} a side."
            )
        context.thread_count = 1
        frame = _first_frame(container, stream)
        has_stream_length = stream.duration and stream.time_base
        return Source(
            path=path,
            codec=context.codec.canonical_name,
            decoder=context.name,
            codec_tag=context.codec_tag if container.format.name in ("avi", "asf") else "",
            extradata=context.extradata or b"",
            reorder_depth=context.reorder_depth,
            width=frame.width,
            height=frame.height,
            pixel_format=frame.format.name,
            colorspace=frame.colorspace,
            color_range=frame.color_range,
            interlaced=frame.interlaced_frame,
            pixel_aspect=float(stream.sample_aspect_ratio or 1),
            quarter_turns=round(frame.rotation / 90) % 4,
            claimed_seconds=(
                (stream.duration or 0) * float(stream.time_base or 0)
                if has_stream_length
                else (container.duration or 0) / av.time_base
            ),
        )


def _first_frame(container: InputContainer, stream: VideoStream) -> av.VideoFrame:
    packets = (packet for packet in read_packets(container, stream) if packet)
    for _, packet in zip(range(PROBED_PACKETS), packets, strict=False):
        try:
            if frames := stream.decode(packet):
                return frames[0]
        except av.FFmpegError:
            continue
    if frames := stream.decode(None):
        return frames[0]
    raise VideoError("No picture of the video track could be decoded.")
