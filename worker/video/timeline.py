"""Puts a case's compressed frames on one clock and marks those on screen at each sample time."""

import heapq
import math
import statistics
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from worker.video.files import VideoError
from worker.video.source import JUMPING_FORMATS, MAX_HOURS, Source, open_video, read_packets

REORDER_DEPTH = 32  # twice what H.264 and HEVC allow between decoding and display order
ROUNDING = 0.002  # seconds; Matroska and ASF round their timestamps to milliseconds
LONGEST_HOLD = 0.25  # seconds that any frame may stay on screen; slow video may hold longer
CLOCK_JUMP = 10.0  # seconds; FFmpeg's own threshold for a discontinuity
NO_SAMPLES = range(0)
# Seconds between a sample and its neighbour. Some recorders write each picture twice, so the very
# next frame may show no movement. Past the longest gap, movement is too large to follow.
SHORTEST_GAP, LONGEST_GAP = 0.06, 0.3

Keep = Callable[[range], bool]  # whether the picture that these samples show is wanted
Show = Callable[[float, float], bool]  # whether the frame on screen between two times is wanted


@dataclass(slots=True)
class Request:
    """Asks for a frame to be decoded: for its samples, as a sample's neighbour, or to be shown."""

    seconds: float  # on the case's clock
    samples: range = NO_SAMPLES
    neighbour_seconds: float | None = None  # of the frame from which its movement is measured
    until: float = math.nan  # when a sample, or a frame to be shown, leaves the screen


@dataclass(slots=True)
class CodedFrame:
    """A compressed frame, its time, and whether its picture is wanted."""

    packet: av.Packet
    source: Source
    clock: int  # changes with each file, and wherever a file's clock jumps
    seconds: float  # on that clock
    length: float  # seconds, as the container gives it
    damaged: bool
    request: Request | None = None

    @property
    def is_shown(self) -> bool:
        """False if an edit list hides it, or if the file before has shown it."""
        packet = self.packet
        return not (packet.is_discard or (packet.pts, packet.size) in self.source.repeated)

    def requested(self, offset: float) -> Request:
        """Returns its request, made if need be. `offset` takes its clock to the case's."""
        self.request = self.request or Request(self.seconds + offset)
        return self.request


class Timeline:
    """One pass over the files, with a short look-ahead, so memory does not grow with them."""

    def __init__(
        self,
        sources: Sequence[Source],
        rate: float,
        keep: Keep | None = None,
        max_hours: float = MAX_HOURS,
        start: float = 0.0,
        neighbours: bool = False,
        show: Show | None = None,
    ) -> None:
        """`start` is the time of the first picture. Pictures before time 0 give no samples."""
        self._sources = sources
        self._rate = rate
        self._max_hours = max_hours
        self._keep = keep
        self._neighbours = neighbours
        self._show = show
        self.offset = 0.0  # takes the clock of the stretch being read to the case's
        self.seconds = start  # read so far; the case's length once `stretches` is exhausted

    @property
    def sample_count(self) -> int:
        return self._next_sample(self.seconds)

    def stretches(self) -> Iterator[Iterator[CodedFrame]]:
        """Yields each stretch: consecutive frames that share a clock, in decoding order."""
        for source in self._sources:
            start = self.seconds
            with open_video(source.file) as (container, stream):
                clock_can_jump = container.format.name in JUMPING_FORMATS
                frames = read_frames(container, stream, source)
                for _, stretch in groupby(frames, lambda frame: frame.clock):
                    yield self.mark(stretch)
                # A cut-off file still lasted as long as its index says, and the next one follows.
                lost_its_end = start + source.claimed_seconds > self.seconds + 1
                if lost_its_end and stream.frames and not clock_can_jump:
                    self._advance(start + source.claimed_seconds)

    def _next_sample(self, seconds: float) -> int:
        return math.ceil((seconds - ROUNDING) * self._rate)

    def _advance(self, seconds: float) -> None:
        if seconds > self._max_hours * 3600:
            raise VideoError(
                f"The recording is longer than the limit of {self._max_hours:g} hours."
            )
        self.seconds = seconds

    def mark(
        self, frames: Iterable[CodedFrame], offset: float | None = None
    ) -> Iterator[CodedFrame]:
        """Yields the frames in decoding order, those that are wanted with a `request`.

        `offset` takes their clock to the case's. Without it, they follow what was read before.

        A frame is on screen until the next one in display order. So frames are sorted in a heap
        (`unshown`), while a queue (`held`) delays them until their samples are known.
        """
        held: deque[CodedFrame] = deque()
        unshown: list[tuple[float, int, CodedFrame]] = []
        recent: deque[float] = deque(maxlen=8)
        since_keyframe: deque[CodedFrame] = deque(maxlen=REORDER_DEPTH // 2)  # in display order

        def show_next() -> None:
            nonlocal offset
            start, _, frame = heapq.heappop(unshown)
            if offset is None:
                offset = self.offset = self.seconds - start
            recent.append(start)
            if frame.packet.is_keyframe:
                since_keyframe.clear()
            end = unshown[0][0] if unshown else start + (_usual_interval(recent) or frame.length)
            shown_until = end
            if end - start > LONGEST_HOLD:
                upcoming = sorted(entry[0] for entry in unshown)
                usual = max(_usual_interval(recent), _usual_interval(upcoming)) or frame.length
                if end - start > 2.5 * usual:
                    shown_until = start + usual  # the rest is a gap, never filled from another time
            first = max(self._next_sample(start + offset), self.sample_count, 0)
            stop = self._next_sample(shown_until + offset)
            if stop > first and (not self._keep or self._keep(range(first, stop))):
                request = frame.requested(offset)
                request.samples = range(first, stop)
                later = (entry[2] for entry in unshown)
                if self._neighbours and (neighbour := _neighbour(frame, since_keyframe, later)):
                    request.neighbour_seconds = neighbour.requested(offset).seconds
            if frame.request or (self._show and self._show(start + offset, shown_until + offset)):
                frame.requested(offset).until = shown_until + offset
            since_keyframe.append(frame)
            self._advance(max(self.seconds, end + offset))

        for order, frame in enumerate(frames):
            held.append(frame)
            if frame.is_shown:
                heapq.heappush(unshown, (frame.seconds, order, frame))
                if len(unshown) > REORDER_DEPTH:
                    show_next()
            if len(held) > 2 * REORDER_DEPTH:
                yield held.popleft()
        while unshown:
            show_next()
        yield from held


def _neighbour(
    frame: CodedFrame, since_keyframe: Iterable[CodedFrame], later: Iterable[CodedFrame]
) -> CodedFrame | None:
    """Returns the frame from which to measure movement at the least cost in decoding.

    An earlier one of the same GOP is mostly decoded anyway. One from the GOP before would cost that
    whole GOP, so a frame at or just after a keyframe takes a later one.
    """

    def gap(other: CodedFrame) -> float:
        return abs(other.seconds - frame.seconds)

    for candidates in (since_keyframe, later):
        if suitable := [other for other in candidates if SHORTEST_GAP <= gap(other) <= LONGEST_GAP]:
            return min(suitable, key=gap)
    return None


def _usual_interval(times: Iterable[float]) -> float:
    intervals = [later - earlier for earlier, later in pairwise(times)]
    return statistics.median_low(intervals) if intervals else 0.0


def read_frames(
    container: InputContainer, stream: VideoStream, source: Source
) -> Iterator[CodedFrame]:
    """Gives each packet its time and its clock, and marks the damage that the container found."""
    clock_can_jump = container.format.name in JUMPING_FORMATS
    clock, tick, next_pts = 0, 0.0, 0
    last_decoded, last_position, bytes_skipped = math.inf, 0, False
    previous: CodedFrame | None = None
    for packet in read_packets(container, stream):
        if packet is None:
            bytes_skipped = True
            continue
        tick = tick or float(packet.time_base)
        if (pts := packet.pts) is None:
            pts = packet.pts = next_pts if packet.dts is None else packet.dts
        duration = packet.duration or 0
        next_pts = pts + (duration or 1)
        if packet.is_keyframe and packet.has_sidedata("new_extradata"):
            source = replace(source, extradata=bytes(packet.get_sidedata("new_extradata")))
        damaged = bytes_skipped or packet.is_corrupt or not source.has_pictures
        if clock_can_jump:
            decoded = (pts if packet.dts is None else packet.dts) * tick
            position = packet.pos or last_position
            step = decoded - last_decoded
            # Time that passes over megabytes of unreadable file is a gap, not a new clock.
            lost_data = bytes_skipped and position - last_position > step * 1000
            if previous and (step < -0.5 or (step > CLOCK_JUMP and not lost_data)):
                clock += 1
            elif damaged and previous:
                previous.damaged = True  # these demuxers flag a loss up to one packet late
            last_decoded, last_position = decoded, position
        if previous:
            yield previous
        previous = CodedFrame(packet, source, clock, pts * tick, duration * tick or 0.04, damaged)
        bytes_skipped = False
    if previous:
        yield previous
