"""Judges a block: the frames from one sample to another, about two seconds later.

A block's judgement depends on its own frames alone. So a segment shows the same pictures whatever
its bounds are, and whichever segments were made before it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from worker.video.playback.censor import Censor, Covered, Covers, Layout, WhyHidden
from worker.video.playback.frames import Frame, Screen
from worker.video.playback.insets import framed_insets, sudden_patches
from worker.video.playback.text import find_text, frames_to_search, is_caption
from worker.video.playback.ties import judge_frames
from worker.video.playback.tracking import Miniatures
from worker.video.playback.yuv import Yuv

BLOCK_SECONDS = 2.0


@dataclass(frozen=True)
class Block:
    pictures: dict[int, Yuv | WhyHidden]  # by slot; a slot that is absent has no frame
    covered: list[Covered]


def judge_block(frames: Sequence[Frame], samples: range, censor: Censor, screen: Screen) -> Block:
    """`frames` run from the first of `samples` to the sample after the last, inclusive."""
    start, end = samples.start / censor.rate, samples.stop / censor.rate
    layout = censor.layout_between(start, end)
    if not frames:
        return Block({}, [])
    # A bench has no outside, and a video whose every frame is a sample has nothing between them.
    is_tracked = censor.in_body and not all(frame.samples for frame in frames)
    miniatures = Miniatures([frame.picture for frame in frames], layout) if is_tracked else None
    verdicts = judge_frames(frames, samples, censor, miniatures)
    pictures: dict[int, Yuv | WhyHidden] = {}
    shown: list[tuple[Frame, list[int]]] = []
    for frame, verdict in zip(frames, verdicts, strict=True):
        why = "by_hand" if censor.hides(frame.start, frame.end) else verdict
        if why != "by_hand" and censor.releases(frame.start, frame.end):
            why = None
        slots = list(screen.slots(max(start, frame.start), min(end, frame.end)))
        if why:
            pictures |= dict.fromkeys(slots, why)
        elif slots:
            shown.append((frame, slots))
    if not shown:
        return Block(pictures, [])
    covers = covers_for([frame for frame, _ in shown], censor, layout)
    if miniatures:
        plays = [verdict is None for verdict in verdicts]
        covers += [(box, "inset") for box in sudden_patches(miniatures, plays, layout)]
    for frame, slots in shown:
        # The frames at a block's ends also belong to its neighbours, which need them untouched.
        is_shared = frame is frames[0] or frame is frames[-1]
        picture = frame.picture.copy() if is_shared else frame.picture
        pictures |= dict.fromkeys(slots, censored(picture, frame.start, censor, layout, covers))
    return Block(pictures, [Covered(start, end, box, why) for box, why in covers])


def covers_for(frames: Sequence[Frame], censor: Censor, layout: Layout) -> Covers:
    """Returns the parts to black out in all of these frames, each with its reason."""
    pictures, insets = frames_to_search(frames), list(layout.insets)
    if censor.in_body:
        insets += framed_insets(pictures, layout)
    covers: Covers = [(box, "region") for box in censor.regions]
    covers += [(box, "inset") for box in insets]
    text = find_text(pictures, insets)
    if not (censor.in_body or censor.people):  # a bench has no patient, and its boards have print
        text = list(filter(is_caption, text))
    return covers + [(box, "text") for box in text if (box & layout.picture).area]


def censored(picture: Yuv, seconds: float, censor: Censor, layout: Layout, covers: Covers) -> Yuv:
    """Returns the picture with people blurred and covers black. It may change `picture` itself."""
    if censor.people:
        sample = round(seconds * censor.people.rate)
        picture = Yuv.from_rgb(censor.people(picture.rgb(), sample), picture.matrix)
    picture.cover_around(layout.picture)
    for box, _ in covers:
        picture.cover(box)
    return picture
