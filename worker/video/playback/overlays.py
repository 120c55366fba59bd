"""Finds what a recorder has drawn over the picture."""

from collections.abc import Sequence

from worker.video.playback.censor import Covers, Layout
from worker.video.playback.frames import Frame


def find_overlays(frames: Sequence[Frame], layout: Layout, in_body: bool) -> Covers:
    return []
