"""Finds the frames that a file repeats, where a recorder began it before ending the one before."""

from contextlib import suppress
from dataclasses import replace
from itertools import takewhile

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from models.arrays import Array
from worker.video.files import VideoFile
from worker.video.source import JUMPING_FORMATS, PacketId, Source, demux, next_frame, open_video

LONGEST_OVERLAP = 60.0  # seconds
SAME_START = 1.0  # seconds; clocks that begin so close together were each started anew
KEYFRAME_SEARCH = 15.0  # seconds before a picture
REORDERING = 1.0  # seconds by which a frame's place in the file may differ from its time
SAME_TIME = 0.002  # seconds
SAME_PICTURE = 16  # levels of 255, by which no pixel of two small copies differs


def without_overlap(previous: Source, source: Source) -> Source:
    """Returns a source with the frames marked that the file before it has shown already.

    Its clock must begin shortly before the other's ends, and both must show the same picture then.
    """
    if not (previous.container == source.container and source.container in JUMPING_FORMATS):
        return source
    with (
        suppress(av.FFmpegError),
        open_video(previous.file) as (earlier, earlier_stream),
        open_video(source.file) as (container, stream),
    ):
        earlier_start, start = _start_of(earlier), _start_of(container)
        earlier_end = earlier_start + previous.claimed_seconds
        if not max(earlier_start + SAME_START, earlier_end - LONGEST_OVERLAP) < start < earlier_end:
            return source
        if not (first := next_frame(container, stream)) or first.pts is None:
            return source
        tail = _tail_from(earlier, earlier_stream, first.time)
        if not _shows(earlier_stream, tail, first):
            return source
        end = max(map(_seconds, tail)) + SAME_TIME
        return replace(
            source,
            repeated=_packets_until(source.file, end),
            claimed_seconds=max(0.0, source.claimed_seconds - (earlier_end - start)),
        )
    return source


def _start_of(container: InputContainer) -> float:
    return (container.start_time or 0) / av.time_base


def _seconds(packet: av.Packet) -> float:
    return float((packet.pts or packet.dts or 0) * packet.time_base)


def _tail_from(container: InputContainer, stream: VideoStream, seconds: float) -> list[av.Packet]:
    """Returns a file's last packets, from the keyframe that a time needs."""
    container.seek(int((seconds - KEYFRAME_SEARCH) * av.time_base))
    tail: list[av.Packet] = []
    for packet in filter(None, demux(container, stream)):
        if _seconds(packet) > seconds + 2 * LONGEST_OVERLAP:
            return []  # its header was wrong about its end
        if packet.is_keyframe and _seconds(packet) <= seconds + SAME_TIME:
            tail.clear()
        tail.append(packet)
    return tail


def _shows(stream: VideoStream, packets: list[av.Packet], picture: av.VideoFrame) -> bool:
    """Whether these packets give this picture at its time."""
    frames = (frame for packet in [*packets, None] for frame in stream.decode(packet))
    for frame in frames:
        if frame.pts is not None and frame.time >= picture.time - SAME_TIME:
            return bool(np.abs(_miniature(frame) - _miniature(picture)).max() <= SAME_PICTURE)
    return False


def _miniature(frame: av.VideoFrame) -> Array:
    return frame.reformat(64, 36, "gray", interpolation="AREA", threads=1).to_ndarray().astype(int)


def _packets_until(file: VideoFile, seconds: float) -> frozenset[PacketId]:
    """Returns those of a file's first packets that are shown by a time."""
    with open_video(file) as (container, stream):
        start = _start_of(container)

        def is_near(packet: av.Packet) -> bool:
            # Packets are in decoding order, so one that is shown by then may follow later ones.
            return start - REORDERING <= _seconds(packet) <= seconds + REORDERING

        first = takewhile(is_near, filter(None, demux(container, stream)))
        return frozenset((p.pts, p.size) for p in first if _seconds(p) <= seconds)
