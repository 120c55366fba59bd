"""Decides which frames are tied to samples that are known to be inside the body."""

from collections.abc import Sequence

from worker.video.playback.censor import Censor, Layout, WhyHidden
from worker.video.playback.frames import Frame


def judge_frames(
    frames: Sequence[Frame], samples: range, censor: Censor, layout: Layout
) -> list[WhyHidden | None]:
    """Returns why each frame is hidden, or None for one that plays."""

    def plays(frame: Frame) -> bool:
        before = int(frame.start * censor.rate)
        around = frame.samples or range(before, min(before + 2, len(censor.playable)))
        return all(map(censor.is_playable, around))

    return [None if plays(frame) else "outside" for frame in frames]
