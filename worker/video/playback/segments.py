"""Makes censored segments and stills of a case, from any point of it."""

import math
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Self

from worker.video.playback.blocks import BLOCK_SECONDS, Block, censored, covers_for, judge_block
from worker.video.playback.censor import Censor, Covered, Hidden, WhyHidden
from worker.video.playback.encoding import encode_segment
from worker.video.playback.frames import Frame, FrameReader, Screen
from worker.video.playback.seeking import SeekIndex, build_index
from worker.video.playback.yuv import Yuv
from worker.video.source import Source
from worker.video.timeline import ROUNDING

STILL_HEIGHT = 180


@dataclass(frozen=True)
class Segment:
    video: bytes  # MPEG-TS
    hidden: list[Hidden]
    covered: list[Covered]


class Playback:
    """One case under one censor, for one thread at a time.

    Keep it between segments: it decodes on from where the last one ended, and not from a keyframe.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        censor: Censor,
        seconds: float,
        index: SeekIndex | None = None,
    ) -> None:
        if not censor.in_body:  # it may be sampled so seldom that a block would fill the memory
            censor = censor.at_least(1 / BLOCK_SECONDS)
        self._censor, self._seconds = censor, seconds
        self._screen = Screen.of(sources)
        self.size, self.fps = self._screen.size, self._screen.fps
        index = index or build_index(sources)
        self._reader = FrameReader(sources, index, self._screen, censor.rate)
        self._block_samples = math.ceil(BLOCK_SECONDS * censor.rate)
        self._black = Yuv.black(self.size, self._screen.matrix)
        self._judged: dict[int, Block] = {}  # the latest block, which the next segment may share
        self._frames: Generator[Frame, None, None] | None = None
        self._read_ahead: list[Frame] = []  # taken from `_frames`, and needed by the next block
        self._next_sample = 0  # at which `_read_ahead` begins

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the file and lets the frames go. A later segment opens it again."""
        if self._frames:
            self._frames.close()
        self._frames, self._read_ahead, self._judged = None, [], {}

    def segment(self, start: float, end: float) -> Segment:
        """Returns the case's pictures between two times, with what was hidden in them."""
        slots = self._screen.slots(start, min(end, self._seconds))
        reasons: list[WhyHidden | None] = []
        covered: dict[Covered, None] = {}

        def pictures() -> Iterator[tuple[int, Yuv]]:
            for number, its_slots in groupby(slots, self._block_of):
                block = self._block(number)
                covered.update(dict.fromkeys(block.covered))
                for slot in its_slots:
                    picture = block.pictures.get(slot, "missing")
                    if isinstance(picture, Yuv):
                        reasons.append(None)
                        yield slot, picture
                    else:
                        reasons.append(picture)
                        yield slot, self._black

        try:
            video = encode_segment(pictures(), self._screen)
        except BaseException:
            self.close()  # a reader that has failed yields no more, which would look like a gap
            raise
        return Segment(video, self._stretches(slots, reasons), list(covered))

    def still(self, seconds: float, height: int = STILL_HEIGHT) -> bytes | None:
        """Returns a censored JPEG of the sample nearest to a time, or None if that is hidden."""
        censor = self._censor
        sample = min(max(0, round(seconds * censor.rate)), len(censor.playable) - 1)
        time = sample / censor.rate
        if not (censor.is_playable(sample) or censor.releases(time, time + ROUNDING)):
            return None
        frame = self._reader.frame_at(sample)
        if not frame or censor.hides(min(seconds, frame.start), max(seconds, frame.end)):
            return None
        layout = censor.layout_between(time, time)
        covers = covers_for([frame], censor, layout)
        return censored(frame.picture, time, censor, layout, covers).jpeg(height)

    def _block_of(self, slot: int) -> int:
        return math.floor((slot / self.fps + ROUNDING) * self._censor.rate / self._block_samples)

    def _block(self, number: int) -> Block:
        if number not in self._judged:
            self._judged = {}
            samples = range(number * self._block_samples, (number + 1) * self._block_samples)
            self._judged[number] = self._judge(samples)
        return self._judged[number]

    def _judge(self, samples: range) -> Block:
        censor = self._censor
        start, end = samples.start / censor.rate, samples.stop / censor.rate
        any_playable = any(map(censor.is_playable, [*samples, samples.stop]))
        if not (any_playable or censor.releases(start, end)):  # nothing need be decoded
            return Block(dict.fromkeys(self._screen.slots(start, end), "outside"), [])
        return judge_block(self._read(samples), samples, censor, self._screen)

    def _read(self, samples: range) -> list[Frame]:
        """Returns the frames from the first of `samples` to the one after the last, inclusive."""
        if not self._frames or samples.start != self._next_sample:
            self.close()
            self._frames = self._reader.frames_from(samples.start)
        end = samples.stop / self._censor.rate + ROUNDING
        frames = self._read_ahead
        while not (frames and frames[-1].end > end) and (frame := next(self._frames, None)):
            frames.append(frame)
        self._read_ahead = [frame for frame in frames if frame.end > end]
        self._next_sample = samples.stop
        return [frame for frame in frames if frame.start <= end]

    def _stretches(self, slots: range, reasons: Sequence[WhyHidden | None]) -> list[Hidden]:
        stretches, slot = [], slots.start
        for reason, run in groupby(reasons):
            first, slot = slot, slot + len(list(run))
            if reason:
                stretches.append(Hidden(float(first / self.fps), float(slot / self.fps), reason))
        return stretches
