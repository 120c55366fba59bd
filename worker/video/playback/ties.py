"""Decides which frames are tied to samples that are known to be inside the body.

The analysis judges only the samples. A frame between two of them plays if the picture of one can
be followed into it. Whatever cannot be accounted for is hidden.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from models.arrays import Array, runs
from worker.video.playback.censor import Censor, WhyHidden
from worker.video.playback.frames import Frame
from worker.video.playback.palette import colour_change, foreign_share, is_veiled
from worker.video.playback.tracking import Miniatures

MARGIN_SECONDS = 0.1  # hidden on both sides of what is hidden
TIED = 0.4  # the least survival of a sample in a frame
UNLIKE, ALIKE, COLOUR_JUMP = 0.5, 0.7, 0.25  # between one frame and the next
LEAST_CUT = 12  # levels, on average
DISSOLVE_SECONDS = 0.16  # before and after a frame
EMERGING_PATTERN, EMERGING_DETAIL = 0.025, 0.04  # next to an outing, half as much counts
WELL_FOLLOWED = 0.006  # widths a frame; faster movement leaves errors that look like emergence
# What accounts for frames in which neither sample survives.
SAME_COLOURS, MOST_FOREIGN = 0.35, 0.15  # of the view
LEAST_SWEEP, SWEEP_SECONDS = 0.2, 0.5  # widths of the view, and the time to move so far


def judge_frames(
    frames: Sequence[Frame], samples: range, censor: Censor, miniatures: Miniatures | None
) -> list[WhyHidden | None]:
    """Returns why each frame is hidden, or None for one that plays.

    Without `miniatures`, a frame plays if the samples on both sides of it do.
    """
    verdicts: list[WhyHidden | None] = [_by_samples(frame, censor) for frame in frames]
    if not miniatures:
        return verdicts
    around = range(max(0, samples.start - 1), min(samples.stop + 2, len(censor.playable)))
    near_outing = not all(map(censor.is_playable, around))
    tied = _Ties(frames, miniatures, near_outing).find(censor)
    verdicts = [
        None if plays else why or "untied" for plays, why in zip(tied, verdicts, strict=True)
    ]
    return _with_margins(frames, verdicts)


def _by_samples(frame: Frame, censor: Censor) -> WhyHidden | None:
    before = int(frame.start * censor.rate)
    around = frame.samples or range(before, max(before + 1, min(before + 2, len(censor.playable))))
    return None if all(map(censor.is_playable, around)) else "outside"


def _with_margins(
    frames: Sequence[Frame], verdicts: Sequence[WhyHidden | None]
) -> list[WhyHidden | None]:
    """Also hides each frame whose whole time on screen is within the margin of a hidden one."""
    widened = list(verdicts)
    for first, stop in runs(np.array([verdict is not None for verdict in verdicts])):
        start, end = frames[first].start - MARGIN_SECONDS, frames[stop - 1].end + MARGIN_SECONDS
        for number, frame in enumerate(frames):
            if start <= frame.start and frame.end <= end:
                widened[number] = widened[number] or verdicts[first if number < first else stop - 1]
    return widened


class _Ties:
    """The ties in one block. Frames are named by their number in it."""

    def __init__(self, frames: Sequence[Frame], miniatures: Miniatures, near_outing: bool) -> None:
        self._frames, self._miniatures = frames, miniatures
        self._likeness = np.array([1, *map(miniatures.likeness, range(1, len(frames))), 1])
        # Whether there is a break just before each frame, and after the last.
        self._breaks = np.array([False, *map(self._is_break, range(1, len(frames))), False])
        self._dissolving = self._dissolves(0.5 if near_outing else 1)

    def _is_break(self, frame: int) -> bool:
        """Whether a gap or a cut lies before a frame.

        A fast sweep also leaves frames unlike each other, but many in a row, and in like colours.
        A switch to fluorescence changes the colours, but keeps the pattern.
        """
        if self._frames[frame].start - self._frames[frame - 1].end > MARGIN_SECONDS:
            return True
        before, likeness, after = self._likeness[frame - 1 : frame + 2]
        if likeness < UNLIKE and min(before, after) > ALIKE:
            # A fade to one flat colour also loses its last faint pattern at a stroke.
            return bool(self._miniatures.change(frame)[self._miniatures.view].mean() > LEAST_CUT)
        unlike = self._miniatures.likeness(frame, blank=0) < UNLIKE
        return unlike and colour_change(self._miniatures, frame, frame - 1) > COLOUR_JUMP

    def _dissolves(self, tolerance: float) -> Array:
        """Returns whether each frame is part of a dissolve."""
        count = len(self._frames)
        interval = float(np.median([frame.end - frame.start for frame in self._frames]))
        reach, dissolving = max(1, round(DISSOLVE_SECONDS / interval)), np.zeros(count, bool)
        for frame in {*range(reach, count - reach, reach), max(reach, count - 1 - reach)}:
            before, after = frame - reach, frame + reach
            whole = after < count and not self._breaks[before + 1 : after + 1].any()
            if whole and self._emerges((before, frame, after), tolerance):
                dissolving[before : after + 1] = True
        return dissolving

    def _emerges(self, frames: tuple[int, int, int], tolerance: float) -> bool:
        """Smoke brings a pattern with no detail, and badly followed movement the reverse."""
        miniatures = self._miniatures
        pattern = np.median(miniatures.emergence(miniatures.patterns, *frames))
        if pattern < tolerance * EMERGING_PATTERN:
            return False
        movement = np.median([miniatures.movement(n + 1) for n in range(frames[0], frames[2])])
        tolerance *= max(1, float(movement) / WELL_FOLLOWED)
        detail = np.quantile(miniatures.emergence(miniatures.details, *frames), 0.7)
        return bool(min(pattern / EMERGING_PATTERN, detail / EMERGING_DETAIL) > tolerance)

    def find(self, censor: Censor) -> Array:
        """Returns whether each frame is tied to a playable sample."""
        frames = self._frames
        inside = {
            number: all(map(censor.is_playable, frame.samples))
            for number, frame in enumerate(frames)
            if frame.samples
        }
        tied = np.zeros(len(frames), bool)
        for first, last in pairwise(sorted({0, *inside, len(frames) - 1})):
            tied[first : last + 1] = self._between(first, last, inside.get(first), inside.get(last))
        for number, is_inside in inside.items():
            tied[number] = is_inside and not self._dissolving[number]
        return tied

    def _between(self, first: int, last: int, opens: bool | None, closes: bool | None) -> Array:
        """Returns the ties of the frames from one sample to the next.

        `opens` and `closes` say whether those are playable. None is a gap, or the case's end.
        """
        tied = np.zeros(len(self._frames), bool)
        if opens:
            tied[self._followed(range(first, last + 1))] = True
        if closes and not tied[first : last + 1].all():
            tied[self._followed(range(last, first - 1, -1))] = True
        known = [frame for frame, inside in ((first, opens), (last, closes)) if inside]
        if known and False not in (opens, closes):
            for start, stop in runs(~tied[first : last + 1]):
                lost = range(first + start, first + stop)
                tied[lost] = self._is_accounted_for(lost, known)
        tied &= ~self._dissolving
        tied[first] &= opens is not False
        tied[last] &= closes is not False
        # A change that is gradual began before it was noticed, so only a break can end its reach.
        cuts = first + np.flatnonzero(self._breaks[first + 1 : last + 1]) + 1
        for start, stop in pairwise([first, *cuts, last + 1]):
            tied[start:stop] = tied[start:stop].all()
        return tied[first : last + 1]

    def _followed(self, frames: range) -> list[int]:
        """Returns the first frame, and those up to a break in which its picture survives."""
        followed = [frames[0]]
        for frame, survival in zip(frames[1:], self._miniatures.survival(frames), strict=True):
            if self._breaks[frame if frames.step > 0 else frame + 1]:
                break
            if survival >= TIED:
                followed.append(frame)
        return followed

    def _is_accounted_for(self, lost: range, known: Sequence[int]) -> bool:
        """Whether movement, smoke or an instrument is why the `known` frames are lost in these."""
        known = [
            frame
            for frame in known
            if not self._breaks[min(frame, lost[0]) + 1 : max(frame, lost[-1]) + 1].any()
        ]
        if not known:
            return False
        miniatures = self._miniatures
        if all(min(colour_change(miniatures, f, k) for k in known) < SAME_COLOURS for f in lost):
            return True
        if len(known) < 2:  # nothing shows that the view came back
            return False
        if max(foreign_share(miniatures, frame, known) for frame in lost) > MOST_FOREIGN:
            return False
        if all(is_veiled(miniatures, frame) for frame in lost):
            return True
        return self._sweeps_at(lost[0]) and self._sweeps_at(lost[-1])

    def _sweeps_at(self, frame: int) -> bool:
        time = self._frames[frame].start
        near = [
            number
            for number in range(1, len(self._frames))
            if abs(self._frames[number].start - time) <= SWEEP_SECONDS
        ]
        return sum(map(self._miniatures.movement, near)) >= LEAST_SWEEP
