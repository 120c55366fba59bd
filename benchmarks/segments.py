"""Times the making of playback segments: `python -m benchmarks.segments FOLDER`.

It is one thread, with no service around it. FOLDER keeps the videos that are made for it.
"""

import statistics
import time
from pathlib import Path

import numpy as np
import typer

from benchmarks.inputs import make_video
from worker.video.playback.censor import Censor
from worker.video.playback.segments import Playback
from worker.video.playback.text import text_finder
from worker.video.sampler import inspect_videos

JUMPS, SEGMENTS_AFTER_EACH = 6, 4


def main(folder: Path, minutes: int = 199, layout: list[str] | None = None) -> None:
    text_finder()  # a worker loads it as it starts
    for name in layout or ["keyframe-5s", "x264-defaults", "1080p60"]:
        seconds = 60 * (min(minutes, 10) if "1080" in name else minutes)
        video, censor = make_video(folder, name, seconds), Censor([True] * (seconds // 2), 0.5)
        firsts, laters, stills, sizes = [], [], [], []
        for start in 2 * np.random.default_rng(0).integers(seconds // 2 - 5, size=JUMPS):
            marks = [time.perf_counter()]
            with Playback(inspect_videos([video]), censor, seconds) as playback:
                for time_ in range(start, start + 2 * (1 + SEGMENTS_AFTER_EACH), 2):
                    sizes.append(len(playback.segment(time_, time_ + 2).video))
                    marks.append(time.perf_counter())
                playback.still(start)
                stills.append(time.perf_counter() - marks[-1])
            first, *later = np.diff(marks)
            firsts.append(first)
            laters += later
        print(
            f"{name}, {seconds // 60} min: first segment {statistics.median(firsts):.2f} s "
            f"(worst {max(firsts):.2f}), then {2 / np.mean(laters):.1f} times real time; "
            f"a still {statistics.median(stills):.2f} s; {np.mean(sizes) * 4e-6:.1f} Mbit/s"
        )


if __name__ == "__main__":
    typer.run(main)
