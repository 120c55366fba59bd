"""Joins the files that are pieces of one stream.

Most recorders close a file and begin a new one. Some cut a transport or program stream at a size,
in the middle of a frame, so that a piece cannot be decoded without the one before it.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, pairwise
from typing import NamedTuple

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from worker.video.files import JoinedFiles, VideoError, VideoFile, join, open_bytes
from worker.video.source import JUMPING_FORMATS, Source, demux, inspect_video, open_video

SEAM_BYTES = 4 << 20  # more than one compressed frame
SEAM_PACKETS = 4  # compared on each side of a seam
LONGEST_STEP = 1.0  # seconds between two frames of one stream
TRANSPORT_PACKET_SIZES, SYNC_BYTE = (188, 192, 204), b"G"
PACK_START = b"\0\0\1\xba"  # of a program stream


class Part(NamedTuple):
    """A file, or several that are one stream, and what inspecting it found."""

    position: int  # of its first file, in the case
    file: VideoFile
    found: Source | VideoError


def inspect_parts(files: Sequence[VideoFile]) -> Iterator[Part]:
    """Yields a case's parts in order, each once the next file is known not to continue it."""
    part = None
    for position, file in enumerate(files):
        following = Part(position, file, _inspect(file))
        if part and (joined := _joined(part, following)):
            part = part._replace(file=joined)
            continue
        if part:
            yield _inspected_whole(part)
        part = following
    if part:
        yield _inspected_whole(part)


def _inspect(file: VideoFile) -> Source | VideoError:
    try:
        return inspect_video(file)
    except VideoError as error:
        return error


def _inspected_whole(part: Part) -> Part:
    return part._replace(found=_inspect(part.file)) if isinstance(part.file, JoinedFiles) else part


def _joined(first: Part, second: Part) -> JoinedFiles | None:
    """Returns two parts as one, if the second goes on from the first with no loss."""
    sources = [part.found for part in (first, second) if isinstance(part.found, Source)]
    if any(source.container not in JUMPING_FORMATS for source in sources):
        return None
    if len({(source.container, source.track, source.codec) for source in sources}) > 1:
        return None
    with suppress(VideoError, av.FFmpegError):  # what is wrong with either is in its `found`
        joined = join(first.file, second.file)
        with open_video(joined) as (container, stream):
            if container.format.name not in JUMPING_FORMATS:
                return None
            before, after = _packets_around(container, stream, sum(joined.sizes[:-1]))
        if before and after and _are_unbroken(before + after):
            return joined
        if not after and isinstance(second.found, VideoError) and _is_last_bytes(joined):
            return joined
    return None


def _packets_around(
    container: InputContainer, stream: VideoStream, seam: int
) -> tuple[list[av.Packet | None], list[av.Packet | None]]:
    """Returns the last packets that begin before a byte, and the first that begin after it."""
    container.seek(max(0, seam - SEAM_BYTES), unsupported_byte_offset=True)
    before: list[av.Packet | None] = []
    packets = demux(container, stream)
    for packet in packets:
        if packet and (packet.pos or 0) >= seam:
            return before, [packet, *islice(packets, SEAM_PACKETS - 1)]
        before = [*before[1 - SEAM_PACKETS :], packet]
    return before, []


def _are_unbroken(packets: Sequence[av.Packet | None]) -> bool:
    sound = [packet for packet in packets if packet and not packet.is_corrupt]
    times = [float(packet.dts * packet.time_base) for packet in sound if packet.dts is not None]
    steps = (later - earlier for earlier, later in pairwise(times))
    return len(sound) == len(packets) and all(0 < step <= LONGEST_STEP for step in steps)


def _is_last_bytes(joined: JoinedFiles) -> bool:
    """Whether the last file, in which no frame begins, is in the form of the stream before it."""
    size = joined.sizes[-1]
    if not 0 < size <= SEAM_BYTES:
        return False
    with open_bytes(joined) as opened:
        opened.seek(max(0, sum(joined.sizes) - size - 8 * max(TRANSPORT_PACKET_SIZES)))
        data = opened.read()
    return PACK_START in data[-size:] or any(
        not data[first::spacing].strip(SYNC_BYTE)
        for spacing in TRANSPORT_PACKET_SIZES
        for first in range(spacing)
    )
