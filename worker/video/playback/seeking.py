"""Starts reading a case at any time, on the clock that the sampler gave it.

A file with a clock of its own is entered by timestamp. In a transport or program stream the clock
can jump, and a bare stream has none, so those are read once to note where their keyframes lie.
"""

import json
import math
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from itertools import chain, dropwhile, islice, takewhile
from typing import NamedTuple, Self

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from worker.video.bitstream import Bitstream
from worker.video.source import BARE_STREAMS, JUMPING_FORMATS, Source, open_video
from worker.video.timeline import (
    REORDER_DEPTH,
    ROUNDING,
    CodedFrame,
    Timeline,
    read_frames,
)

ENTERED_BY_POSITION = (*JUMPING_FORMATS, *BARE_STREAMS.split(","))
KEYFRAME_SPACING = 1.0  # seconds; closer ones are not noted
# A seek can land after its time, or on a keyframe that decoding cannot start from.
SECONDS_BACK = (0, 2, 8, 32, 128)
PACKETS_SEARCHED = 64  # after a seek, for the keyframe

Frames = Iterator[CodedFrame]


class Keyframe(NamedTuple):
    seconds: float  # on the case's clock
    position: int  # in the file, at or just before it
    size: int  # in bytes, to know it again
    pts: int | None


@dataclass(frozen=True)
class Span:
    """Consecutive frames of one file that share a clock."""

    source: int  # which of the case's files
    clock: int
    start: float  # on the case's clock
    offset: float  # takes its clock to the case's
    keyframes: list[Keyframe] = field(default_factory=list)  # if it is entered by position


@dataclass(frozen=True)
class SeekIndex:
    spans: list[Span]

    def to_json(self) -> str:
        return json.dumps([asdict(span) for span in self.spans])

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        return cls(
            [
                Span(**span | {"keyframes": [Keyframe(*each) for each in span["keyframes"]]})
                for span in json.loads(text)
            ]
        )

    def spans_from(self, seconds: float) -> list[Span]:
        """Returns the span that holds a time, and those after it."""
        after = bisect_right(self.spans, seconds + ROUNDING, key=lambda span: span.start)
        return self.spans[max(0, after - 1) :]


def build_index(sources: Sequence[Source]) -> SeekIndex:
    """Finds where each file lies on the case's clock, reading no more of it than that needs."""
    spans: list[Span] = []
    start = 0.0
    for number, source in enumerate(sources):
        is_last = number == len(sources) - 1
        found, start = _from_its_ends(source, number, start, is_last) or _scan(
            source, number, start
        )
        spans += found
    return SeekIndex(spans)


def _timeline(source: Source, start: float) -> Timeline:
    return Timeline([source], 1, keep=lambda samples: False, max_hours=math.inf, start=start)


def _from_its_ends(
    source: Source, number: int, start: float, is_last: bool
) -> tuple[list[Span], float] | None:
    """Returns a file's one span and the time at which it ends, or None if it must be scanned."""
    timeline = _timeline(source, start)
    with open_video(source.file) as (container, stream):
        if container.format.name in ENTERED_BY_POSITION:
            return None
        head = timeline.mark(read_frames(container, stream, source))
        deque(takewhile(lambda frame: timeline.seconds == start, head), 0)
        span = Span(number, 0, start, timeline.offset)
        if is_last:
            return [span], math.inf
        claimed_end = start + source.claimed_seconds
        if tail := _enter_by_time(container, stream, source, span, claimed_end - 2):
            deque(timeline.mark(tail[0], span.offset), 0)
    return ([span], timeline.seconds) if tail and timeline.seconds + 1 >= claimed_end else None


def _scan(source: Source, number: int, start: float) -> tuple[list[Span], float]:
    """Reads a whole file, and returns its spans and the time at which it ends."""
    with open_video(source.file) as (container, _):
        by_position = container.format.name in ENTERED_BY_POSITION
        # A program stream's packets split frames, and its timestamps are wrong just after a seek.
        positions: deque[int] = deque(maxlen=4 if container.format.name == "mpeg" else 1)
    timeline, spans = _timeline(source, start), []
    bitstream = Bitstream(source.codec, source.extradata)
    for clock, stretch in enumerate(timeline.stretches()):
        span_start, noted = timeline.seconds, -math.inf
        keyframes = []
        for frame in stretch:
            packet, seconds = frame.packet, frame.seconds
            if packet.pos is not None:
                positions.append(packet.pos)
            due = by_position and packet.is_keyframe and seconds >= noted + KEYFRAME_SPACING
            if due and positions and bitstream.is_entry_point(packet):
                keyframes.append(Keyframe(seconds, positions[0], packet.size, packet.pts))
                noted = seconds
        # The offset is known only once a frame has been shown, which the first ones may not be.
        keyframes = [each._replace(seconds=each.seconds + timeline.offset) for each in keyframes]
        spans.append(Span(number, clock, span_start, timeline.offset, keyframes))
    return spans, timeline.seconds


def read_span(source: Source, span: Span, seconds: float, timeline: Timeline) -> Frames:
    """Yields a span's frames, marked by `timeline`, from a keyframe at or before a time."""
    if seconds > span.start or span.clock:
        with open_video(source.file) as (container, stream):
            by_position = container.format.name in ENTERED_BY_POSITION
            enter = _enter_by_position if by_position else _enter_by_time
            if entered := enter(container, stream, source, span, seconds):
                yield from timeline.mark(*entered)
                return
    with open_video(source.file) as (container, stream):
        frames = dropwhile(lambda f: f.clock < span.clock, read_frames(container, stream, source))
        yield from timeline.mark(takewhile(lambda f: f.clock == span.clock, frames), span.offset)


def _enter_by_time(
    container: InputContainer, stream: VideoStream, source: Source, span: Span, seconds: float
) -> tuple[Frames, float] | None:
    """Returns the frames from a keyframe at or before a time, and their clock's offset."""
    assert stream.time_base
    bitstream = Bitstream(source.codec, source.extradata)
    for back in takewhile(lambda back: seconds - back > span.start, SECONDS_BACK):
        with suppress(av.FFmpegError):
            timestamp = (seconds + ROUNDING - back - span.offset) / stream.time_base
            container.seek(math.floor(timestamp), stream=stream)
            frames = read_frames(container, stream, source)
            first = next((f for f in islice(frames, REORDER_DEPTH) if f.packet.is_keyframe), None)
            in_time = first and first.seconds + span.offset <= seconds + ROUNDING
            if first and in_time and bitstream.is_entry_point(first.packet):
                return chain([first], frames), span.offset
    return None


def _enter_by_position(
    container: InputContainer, stream: VideoStream, source: Source, span: Span, seconds: float
) -> tuple[Frames, float] | None:
    """As `_enter_by_time`. The noted time sets the offset, as a bare stream has no clock."""
    after = bisect_right(span.keyframes, seconds + ROUNDING, key=lambda keyframe: keyframe.seconds)
    if span.clock:
        after = max(after, 1)  # nothing before its first keyframe can be decoded
    is_bare = container.format.name not in JUMPING_FORMATS
    for keyframe in span.keyframes[:after][::-1][:8]:
        with suppress(av.FFmpegError):
            container.seek(keyframe.position, unsupported_byte_offset=True)
            frames = read_frames(container, stream, source)
            for first in islice(frames, PACKETS_SEARCHED):
                same_time = is_bare or first.packet.pts == keyframe.pts
                if first.packet.is_keyframe and first.packet.size == keyframe.size and same_time:
                    return _on_its_clock(first, frames), keyframe.seconds - first.seconds
    return None


def _on_its_clock(first: CodedFrame, later: Frames) -> Frames:
    return chain([first], takewhile(lambda frame: frame.clock == first.clock, later))
