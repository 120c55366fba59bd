"""Measures how well the endoscope's picture is found: `python -m benchmarks.layouts DATASETS`.

Invented recorders are given real footage. The method was chosen on some operations, rooms and
recorders. `--held-out` measures it on the others, so judge a change of design without that.
"""

import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import typer
from numpy.random import Generator, default_rng

from models.arrays import Array
from models.features.framing import FRAME_SIZE
from models.features.layout.finding import Evidence, find_layouts
from models.features.layout.geometry import Layout
from tests.support import recorders
from tests.support.recorders import Recorder, Screen
from worker.analysis.layouts import LaidOutPicture, judge_by, with_layouts
from worker.video.sampler import Sampler, inspect_videos

DESIGN = {
    "inside": [
        *(f"operations/video0{n}.mp4" for n in (1, 4, 5)),
        *("clips/cholec80_VID25_471.mp4", "clips/autolaparo_Up-1_2.mp4", "tracking/endovis1.avi"),
    ],
    "rooms": ["pose/body/cam0_test.mp4", "pose/gloved/suturing1.mp4"],
    "stills": ["gynaecology/images", "tools/m2cai16"],
}
HELD_OUT = {
    "inside": [
        *(f"operations/video0{n}.mp4" for n in (2, 3)),
        *(f"clips/cholec80_{name}.mp4" for name in ("VID26_213", "VID43_147")),
        *("tracking/cholec80_43.mp4", "tracking/endovis2.avi"),
    ],
    "rooms": ["pose/hand_two_views/cam0_test.mp4", "pose/gloved/suturing2.mp4"],
    "stills": ["tools/sages/images", "tools/endoscapes/images"],
}
RECORDERS: list[Recorder] = [
    recorders.alone,
    recorders.panels,
    recorders.text_on_black,
    recorders.status_bar,
    recorders.backdrop,
    recorders.room_inset,
    recorders.ultrasound_inset,
    recorders.side_by_side,
    recorders.endoscope_inset,
]
HELD_OUT_RECORDERS: list[Recorder] = [
    recorders.console,
    recorders.room_in_panel,
    recorders.rounded_inset,
]
COURSES = ("steady", "steady", "changing", "still", "short")
SIZES = [(640, 360), (854, 480), (720, 576)]
SAMPLES = 12
# Of each kind of pixel: a frame is right if it shows at least, or at most, this share.
LEAST_ENDOSCOPE, MOST_PANEL, MOST_OTHER_PICTURE = 0.9, 0.05, 0.005


def frames_of(video: Path, rate: float = 0.5) -> list[Array]:
    return [picture.image for picture in Sampler(inspect_videos([video]), rate).pictures()]


def compose(
    recorder: Recorder, seed: int, insides: list[list[Array]], rooms: list[list[Array]]
) -> list[Screen]:
    """Returns the frames of a clip. In a `changing` one, the layout is there for only a part."""
    random, course = default_rng([seed, *recorder.__name__.encode()]), COURSES[seed % len(COURSES)]
    count = int(random.integers(1, 4)) if course == "short" else SAMPLES
    inside, room = (_excerpt(footage, count, random) for footage in (insides, rooms))
    if course == "still":
        inside = inside[:1] * count
    if random.random() < 0.3:  # under warm lamps
        room = [cv2.multiply(frame, (1.0, 0.72, 0.48, 0)) for frame in room]
    first, stop = 0, count
    if course == "changing":
        first, stop = sorted(random.choice(count + 1, 2, replace=False))
    size, choices = SIZES[random.integers(len(SIZES))], int(random.integers(2**31))
    screens = [
        Screen(size, choices, n, views) for n, views in enumerate(zip(inside, room, strict=True))
    ]
    for screen in screens:
        (recorder if first <= screen.number < stop else recorders.alone)(screen)
    return screens


def _excerpt(footage: list[list[Array]], count: int, random: Generator) -> list[Array]:
    """The ends of a whole operation are left out, as the camera is outside the body there."""
    frames = footage[random.integers(len(footage))]
    start = int(random.uniform(0.1, 0.7) * len(frames))
    return [frames[(start + n) % len(frames)] for n in range(count)]


def faults(screens: list[Screen], seed: int) -> dict[str, Array]:
    """Returns, for each kind of fault, which frames have it."""
    with tempfile.TemporaryDirectory() as folder:
        video = recorders.record(Path(folder) / "clip.mp4", screens, quality=20 + seed % 13)
        shown = recorders.shown_of(video, screens)
    return {
        "picture lost": shown.endoscope < LEAST_ENDOSCOPE,
        "panel shown": shown.panel > MOST_PANEL,
        "other picture shown": shown.other_picture > MOST_OTHER_PICTURE,
    }


def lost_share(image: Array, layout: Layout) -> float:
    """Returns the share of a frame's lit pixels that its layout leaves out."""
    lit = cv2.medianBlur(image, 5).max(2) > recorders.LIT
    kept = np.zeros_like(lit)
    kept[layout.picture.pixels] = True
    for inset in layout.insets:
        kept[inset.pixels] = False
    return float((lit & ~kept).sum() / max(1, lit.sum()))


def untouched_video(video: Path) -> Iterator[tuple[Array, Layout]]:
    pictures = Sampler(inspect_videos([video]), 0.5, FRAME_SIZE).pictures()
    for picture in with_layouts(pictures, judge=judge_by(recorders.default_view(), recorders.CPU)):
        assert isinstance(picture, LaidOutPicture)
        yield picture.image, picture.layout


def untouched_stills(folder: Path) -> Iterator[tuple[Array, Layout]]:
    """A single frame is the hardest case, as time says nothing."""
    for path in sorted(folder.rglob("*.jpg")):
        image = np.asarray(cv2.imread(str(path), cv2.IMREAD_COLOR_RGB))
        image = cv2.resize(image, FRAME_SIZE, interpolation=cv2.INTER_AREA)
        yield image, find_layouts([Evidence.of(image)])[0]


def report_untouched(name: str, found: Iterator[tuple[Array, Layout]]) -> None:
    counts: Counter[str] = Counter()
    for image, layout in found:
        counts.update(
            {
                "frames": 1,
                "with an inset": bool(layout.insets),
                "cleaned": not layout.plain,
                "losing over 2%": lost_share(image, layout) > 0.02,
            }
        )
    print(f"{name}:", ", ".join(f"{count:d} {what}" for what, count in counts.items()))


def main(datasets: Path, held_out: bool = False, clips: int = 30) -> None:
    """`clips` are composed for each recorder."""
    chosen = HELD_OUT if held_out else DESIGN
    for name in chosen["inside"]:
        report_untouched(name, untouched_video(datasets / name))
    for name in chosen["stills"]:
        report_untouched(name, untouched_stills(datasets / name))

    insides = [frames_of(datasets / name) for name in chosen["inside"]]
    rooms = [frames_of(datasets / name) for name in chosen["rooms"]]
    first_seed = 1000 if held_out else 0
    for recorder in RECORDERS + HELD_OUT_RECORDERS if held_out else RECORDERS:
        wrong: Counter[str] = Counter()
        for seed in range(first_seed, first_seed + clips):
            found = faults(compose(recorder, seed, insides, rooms), seed)
            wrong.update({fault: int(frames.any()) for fault, frames in found.items()})
        counts = ", ".join(f"{fault} in {count}" for fault, count in wrong.items())
        print(f"{recorder.__name__}, {clips} clips: {counts}", flush=True)


if __name__ == "__main__":
    typer.run(main)
