"""Makes the videos that are timed: one minute of footage, encoded as a recorder would, repeated.

The footage is `$SURGISCORE_DATASETS/clips` where that exists, and else simulated.
"""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import cycle, islice
from pathlib import Path

import av

from surgiscore.simulation import simulate_case

FPS = 25
LOOP_SECONDS = 60


@dataclass(frozen=True)
class Layout:
    options: dict[str, str]
    codec: str = "libx264"
    size: tuple[int, int] = (960, 540)
    bit_rate: int = 3_000_000
    loop_seconds: int = LOOP_SECONDS
    fps: int = FPS


LAYOUTS = {
    "keyframe-5s": Layout({"x264-params": "keyint=125:scenecut=0:bframes=0", "preset": "faster"}),
    "x264-defaults": Layout({}),
    "keyframe-1s": Layout({"x264-params": "keyint=25:scenecut=0", "preset": "faster"}),
    # Cheap to decode, for what depends on a case's length and not on its pictures.
    "small": Layout({"x264-params": "keyint=25:scenecut=0"}, size=(160, 90), bit_rate=60_000),
    "1080p60": Layout(
        {"x264-params": "keyint=120", "preset": "veryfast"},
        size=(1920, 1080),
        bit_rate=12_000_000,
        loop_seconds=20,
        fps=60,
    ),
    "hevc-1080p": Layout(
        {"x265-params": "keyint=125:log-level=none", "preset": "ultrafast"},
        "libx265",
        (1920, 1080),
        6_000_000,
        loop_seconds=20,
    ),
}


def make_video(folder: Path, layout: str, seconds: int) -> Path:
    """Kept in `folder`, and made only once."""
    folder.mkdir(parents=True, exist_ok=True)
    loop, video = folder / f"{layout}-loop.mp4", folder / f"{layout}-{seconds}s.mp4"
    for path, make in (
        (loop, lambda out: _encode(out, LAYOUTS[layout])),
        (video, lambda out: _repeat(loop, out, seconds, LAYOUTS[layout].fps)),
    ):
        if not path.exists():
            make(folder / "partial.mp4")
            (folder / "partial.mp4").rename(path)
    return video


def _footage(folder: Path, count: int) -> Iterator[av.VideoFrame]:
    datasets = os.environ.get("SURGISCORE_DATASETS")
    clips = sorted(Path(datasets, "clips").glob("*.mp4")) if datasets else []
    clips = clips or [simulate_case(folder / "simulated.mp4", "simulated", 0.5, 100, 0).video]
    for clip in cycle(clips):
        with av.open(clip) as container:
            yield from islice(container.decode(video=0), count // len(clips))


def _encode(path: Path, layout: Layout) -> None:
    with av.open(path, "w") as container:
        stream = container.add_stream(layout.codec, layout.fps, layout.options)
        assert isinstance(stream, av.VideoStream)
        (stream.width, stream.height), stream.bit_rate = layout.size, layout.bit_rate
        count = layout.loop_seconds * layout.fps
        frames = islice(_footage(path.parent, count), count)
        for index, frame in enumerate(frames):
            frame = frame.reformat(*layout.size)
            frame.pts, frame.time_base, frame.pict_type = index, Fraction(1, layout.fps), 0
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def _repeat(loop: Path, path: Path, seconds: int, fps: int) -> None:
    with av.open(path, "w") as target:
        stream, written = None, 0
        while written < seconds * fps:
            with av.open(loop) as source:
                original = source.streams.video[0]
                stream = stream or target.add_stream_from_template(original)
                shift = int(Fraction(written, fps) / original.time_base)
                packets = (packet for packet in source.demux(original) if packet.size)
                for packet in islice(packets, seconds * fps - written):
                    packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                    packet.stream = stream
                    target.mux(packet)
                    written += 1
