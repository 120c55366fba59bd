"""Decodes the frames that playback shows, and the samples among them."""

import math
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from fractions import Fraction

import av

from worker.video.colour import colour_of
from worker.video.cpu import CpuDecoder
from worker.video.picture import Size, viewing_size
from worker.video.plan import plan_pieces
from worker.video.playback.seeking import Frames, SeekIndex, read_span
from worker.video.playback.yuv import Yuv, as_yuv, matrix_for
from worker.video.source import Source
from worker.video.timeline import REORDER_DEPTH, ROUNDING, Timeline

TALLEST = 720
FASTEST_FPS, SLOWEST_FPS = 30.5, 4.0  # slower video repeats its frames, so that players keep going


def first_tick(seconds: float, rate: float | Fraction) -> int:
    """Returns the number of the first tick at or after a time, for `rate` ticks a second."""
    return math.ceil((seconds - ROUNDING) * rate)


@dataclass(frozen=True)
class Screen:
    """The size, frame rate and colour matrix in which a whole case is shown."""

    size: Size
    fps: Fraction
    matrix: int

    @classmethod
    def of(cls, sources: Sequence[Source]) -> "Screen":
        fps = max(source.frame_rate for source in sources)
        fps = fps / math.ceil(fps / FASTEST_FPS) * math.ceil(SLOWEST_FPS / fps)
        size, matrix = viewing_size(sources[0], TALLEST), matrix_for(sources[0].colorspace)
        return cls(size, Fraction(fps).limit_denominator(1001), matrix)

    def slots(self, start: float, end: float) -> range:
        """Returns the numbers of the output's frames that begin in a time."""
        return range(first_tick(start, self.fps), first_tick(end, self.fps))


@dataclass(frozen=True)
class Frame:
    start: float  # on the case's clock
    end: float
    samples: range  # those that the analysis took from this frame
    picture: Yuv


class _YuvDecoder(CpuDecoder):
    def __init__(self, source: Source, screen: Screen) -> None:
        super().__init__(source, screen.size)
        self._screen = screen

    def render(self, frame: av.VideoFrame) -> Yuv:
        screen = self._screen
        if colour_of(frame, self._source.colour):  # it can be made ordinary only as RGB
            return Yuv.from_rgb(super().render(frame), screen.matrix)
        return as_yuv(frame, self._source, screen.size, screen.matrix, self._reformatter)


@dataclass(frozen=True)
class FrameReader:
    sources: Sequence[Source]
    index: SeekIndex
    screen: Screen
    rate: float  # of the samples

    def frames_from(self, sample: int) -> Generator[Frame, None, None]:
        """Yields a sample's frame and the later ones that are shown or sampled, in order."""
        seconds = sample / self.rate

        def show(start: float, end: float) -> bool:
            return end > seconds + ROUNDING and bool(self.screen.slots(start, end))

        for span in self.index.spans_from(seconds):
            timeline = Timeline(
                [], self.rate, lambda each: each.stop > sample, math.inf, span.start, show=show
            )
            yield from self._decoded(read_span(self.sources[span.source], span, seconds, timeline))

    def frame_at(self, sample: int) -> Frame | None:
        """Returns a sample's frame, decoding only what it needs, or None if it is missing."""
        seconds = sample / self.rate
        for span in self.index.spans_from(seconds)[:1]:
            timeline = Timeline([], self.rate, lambda each: sample in each, math.inf, span.start)
            coded = read_span(self.sources[span.source], span, seconds, timeline)
            for frame in self._decoded(_through_request(coded, timeline, seconds)):
                return frame
        return None

    def _decoded(self, coded: Frames) -> Generator[Frame, None, None]:
        source = None
        for piece in plan_pieces(coded):
            if piece.source is not source:
                source, decoder = piece.source, _YuvDecoder(piece.source, self.screen)
            for each in decoder.decode(piece):
                request = each.request
                yield Frame(request.seconds, request.until, request.samples, each.image)


def _through_request(coded: Frames, timeline: Timeline, seconds: float) -> Frames:
    """Yields frames until well past a time, by when the one on screen then has been yielded."""
    beyond = 0
    for frame in coded:
        yield frame
        beyond += timeline.seconds > seconds
        if frame.request or beyond > 4 * REORDER_DEPTH:
            return
