"""Opens untrusted video files and describes the stream worth decoding."""

import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import av
import av.logging
from av.bitstream import BitStreamFilterContext
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from worker.video.bitstream import Bitstream
from worker.video.colour import UNREADABLE_MATRICES, Colour, tagged_colour, with_peak
from worker.video.files import DICOM_MAGIC, VideoError, VideoFile, open_bytes, unwrap_dicom
from worker.video.orientation import Orientation, orientation_of
from worker.video.stereo import Views, declared_views, recognised_views

# Self-contained formats only. A playlist (ffconcat, HLS) would decode another patient's file.
CONTAINERS = "mov,matroska,mpegts,mpeg,avi,asf,mxf,flv"
BARE_STREAMS = "mpegvideo,h264,hevc,mjpeg"  # inside DICOM, which gives their frame rate
UNORDERED_FORMATS = ("avi", "h264", "hevc")  # they keep the decoding order only
JUMPING_FORMATS = ("mpegts", "mpeg")  # their clocks can jump
MAX_HOURS = 24.0
MAX_SIDE = 8192
PROBED_PACKETS = 2000
PROBED_PLACES = (0.5, 0.25, 0.75, 0.1, 0.9)  # shares of a file's length
X264_SIGNATURE = re.compile(rb"x264 - core (\d{1,4})")
READ_BYTES = 1 << 20

PacketId = tuple[int | None, int]  # its timestamp and size

# FFmpeg reports concealed damage only in its log, which the decoder captures. The rest is noise.
av.logging.set_level(av.logging.INFO)
av.logging.set_skip_repeated(False)
logging.getLogger("libav").propagate = False
logging.getLogger("libav").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Source:
    """One file, as far as its header and first pictures describe it."""

    file: VideoFile
    container: str
    track: int  # its number in the container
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
    views: Views
    pixel_aspect: float
    orientation: Orientation
    colour: Colour | None  # if it is HDR, or has a wide gamut
    frame_rate: float
    claimed_seconds: float  # headers lie, so this serves progress and limits only
    x264_build: int | None = None  # the encoder's version, which only the first packet gives
    repeated: frozenset[PacketId] = frozenset()  # frames that the file before has shown already
    has_pictures: bool = True  # if not, it only takes up time, and is described as another file is


class NoKeyframeError(VideoError):
    """A file has frames, but none that decoding could start from."""

    def __init__(self, claimed_seconds: float) -> None:
        super().__init__("The video has no keyframe, so none of its pictures can be decoded.")
        self.claimed_seconds = claimed_seconds


@contextmanager
def open_video(file: VideoFile) -> Iterator[tuple[InputContainer, VideoStream]]:
    """Opens a file and picks its main video track. Raises `VideoError` with the cause."""
    with open_bytes(file) as raw:
        if not (head := raw.read(DICOM_MAGIC.stop)):
            raise VideoError("The file is empty.")
        raw.seek(0)
        options = {
            "format_whitelist": CONTAINERS,
            "protocol_whitelist": "none",
            # sortdts reads an AVI by its index. By counting, damage would shift all later times.
            "fflags": "+genpts+sortdts",
        }
        target: Any = raw
        known_format = None
        if head[DICOM_MAGIC] == b"DICM":
            video = unwrap_dicom(raw)
            target, options["format_whitelist"] = video.stream, f"{CONTAINERS},{BARE_STREAMS}"
            known_format = video.format
            if video.frame_rate:
                options["framerate"] = str(video.frame_rate)
        elif isinstance(file, Path):  # FFmpeg reads it itself, without the GIL
            target, options["protocol_whitelist"] = f"file:{file}", "file"
        try:
            container = av.open(
                target,
                "r",
                known_format,
                container_options=options,
                metadata_errors="ignore",
                buffer_size=READ_BYTES,
            )
        except av.FFmpegError as error:
            raise VideoError(_why_unopenable(head)) from error
        with container:
            yield container, _main_stream(container)


def _main_stream(container: InputContainer) -> VideoStream:
    moving = [s for s in container.streams.video if Disposition.attached_pic not in s.disposition]
    if not moving:
        raise VideoError("The file holds no video track.")
    if not (known := [stream for stream in moving if stream.codec_context]):
        raise VideoError("The video's codec is not supported.")
    return max(known, key=lambda stream: stream.width * stream.height)


def _why_unopenable(head: bytes) -> str:
    if head[4:8] == b"ftyp":
        return (
            "This MP4 has no usable index (moov atom): the recording was interrupted, "
            "or the copy is incomplete."
        )
    return (
        "The file is not a video in a supported form: "
        "MP4, MOV, MKV, TS, MPG, AVI, WMV, MXF, FLV or DICOM."
    )


def read_packets(container: InputContainer, stream: VideoStream) -> Iterator[av.Packet | None]:
    """Yields the stream's packets in decoding order, with None where bytes had to be skipped."""
    context = stream.codec_context
    unordered = container.format.name in UNORDERED_FORMATS and context.name in ("h264", "hevc")
    if not (unordered and context.reorder_depth):
        yield from demux(container, stream)
        return
    display_order = BitStreamFilterContext("dts2pts", stream)
    bitstream = Bitstream(context.name, context.extradata or b"")
    for index, packet in enumerate(filter(None, demux(container, stream))):
        # When it is drained, the filter mixes up the groups that it still holds. So it gets one.
        if index and packet.is_keyframe and bitstream.restarts_order(packet):
            yield from _drained(display_order, context.reorder_depth)
            display_order = BitStreamFilterContext("dts2pts", stream)
        packet.pts = None
        if packet.dts is None:
            packet.dts = index * (packet.duration or 1)
        try:
            yield from display_order.filter(packet)
        except av.FFmpegError:
            yield None
    yield from _drained(display_order, context.reorder_depth)


def _drained(display_order: BitStreamFilterContext, reorder_depth: int) -> list[av.Packet]:
    """Returns the filter's last packets. It gives the one shown last no time, or a late one."""
    if packets := display_order.filter(None):
        latest = (packets[-1].dts or 0) + reorder_depth * (packets[-1].duration or 1)
        for packet in packets:
            packet.pts = latest if packet.pts is None else min(packet.pts, latest)
    return packets


def demux(container: InputContainer, stream: VideoStream) -> Iterator[av.Packet | None]:
    """As `read_packets`, but the packets have only the times that the container gives them."""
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


def inspect_video(file: VideoFile) -> Source:
    """Describes a file by its header and first picture. Raises `VideoError` if it has none."""
    with open_video(file) as (container, stream):
        context = stream.codec_context
        if max(context.width, context.height) > MAX_SIDE:
            raise VideoError(
                f"The picture is {context.width}x{context.height}; the limit is {MAX_SIDE} a side."
            )
        context.thread_count, context.options = 1, {"max_pixels": str(MAX_SIDE**2)}
        first = list(islice(filter(None, demux(container, stream)), 1))
        signature = X264_SIGNATURE.search(bytes(first[0])) if first else None
        if stream.duration and stream.time_base:
            claimed_seconds = stream.duration * float(stream.time_base)
        else:
            claimed_seconds = (container.duration or 0) / av.time_base
        if not (frame := next_frame(container, stream, first)):
            if first and not _has_keyframe(file):
                raise NoKeyframeError(claimed_seconds)
            raise VideoError("No picture of the video track could be decoded.")
        if matrix := UNREADABLE_MATRICES.get(frame.colorspace):
            raise VideoError(
                f"The video's colours are coded in {matrix}, which is not supported. "
                "Export it with the usual BT.709 or BT.2020 matrix."
            )
        throughout = chain([frame], _frames_throughout(container, stream))
        views = declared_views(frame) or recognised_views(throughout)
        if (colour := tagged_colour(frame)) and colour.is_hdr:
            colour = with_peak(colour, chain([frame], _frames_throughout(container, stream)))
        return Source(
            file=file,
            container=container.format.name,
            track=stream.id,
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
            views=views,
            pixel_aspect=float(stream.sample_aspect_ratio or 1),
            orientation=orientation_of(frame),
            colour=colour,
            frame_rate=float(stream.guessed_rate or 25),
            claimed_seconds=claimed_seconds,
            x264_build=int(signature[1]) if signature else None,
        )


def _has_keyframe(file: VideoFile) -> bool:
    with open_video(file) as (container, stream):
        context = stream.codec_context
        bitstream = Bitstream(context.codec.canonical_name, context.extradata or b"")
        packets = filter(None, demux(container, stream))
        return any(packet.is_keyframe and bitstream.is_entry_point(packet) for packet in packets)


def next_frame(
    container: InputContainer, stream: VideoStream, read: Iterable[av.Packet] = ()
) -> av.VideoFrame | None:
    """Returns the next picture that decodes, if one comes soon. `read` are decoded first."""
    later = islice(filter(None, demux(container, stream)), PROBED_PACKETS)
    for packet in chain(read, later, [None]):
        with suppress(av.FFmpegError):
            if frames := stream.decode(packet):
                return frames[0]
    return None


def _frames_throughout(container: InputContainer, stream: VideoStream) -> Iterator[av.VideoFrame]:
    """Yields a few frames from each of five places in the file."""
    for share in PROBED_PLACES:
        with suppress(av.FFmpegError):
            container.seek((container.start_time or 0) + int(share * (container.duration or 0)))
            # Not the keyframe alone: in a file with few, every seek could land on the same one.
            yield from islice(iter(lambda: next_frame(container, stream), None), 0, 11, 5)
