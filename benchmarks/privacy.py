"""Measures what playback shows and hides: `python -m benchmarks.privacy DATASETS [PART ...]`.

Parts: operations, clips, recorders, outings and text. All but the last two analyse each video as
the service does. Those two are told which samples are inside, so that they measure playback alone.
The rules were set on one split of the data. `--held-out` measures on the other. Needs Tesseract.
"""

import csv
import math
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Annotated

import av
import cv2
import matplotlib
import numpy as np
import typer
from PIL import ImageFont

from app.core.settings import Settings
from app.procedures.catalogue import built_in
from models.arrays import Array
from tests.support.clips import write_clip
from tests.support.watching import FPS, is_black, pictures_in, read_text, written
from worker.analysis.assessment import assess
from worker.analysis.censoring import censor_for
from worker.analysis.methods import method_for
from worker.store.cases import cached_case
from worker.video.playback.censor import Censor
from worker.video.playback.segments import Playback, Segment
from worker.video.sampler import inspect_videos

SIZE = WIDTH, HEIGHT = 640, 360
EVERY = 2 * FPS  # frames from one sample to the next
RECORDING = {"preset": "superfast", "crf": "23", "threads": "1"}
WARM_LAMPS = np.diag([1, 0.72, 0.48])
FLUORESCENCE = np.array([[0.2, 0.4, 0.07], [0.33, 0.62, 0.12], [0.2, 0.4, 0.07]])
# The text finder has seen none of these.
FONTS = ("STIXGeneral", "STIXGeneralBolIta", "cmss10", "cmtt10", "cmb10", "cmr10")
NAMES = ("HOLLOWAY MARGARET", "Okonkwo, Daniel", "Lindqvist 12.03.1951", "PATIENT 0048213")
COLOURS = ((255, 255, 255), (255, 255, 255), (255, 255, 0), (0, 255, 0), (0, 220, 255), (190,) * 3)

Draw = Callable[[int], Array]


@dataclass(frozen=True)
class Split:
    operations: tuple[str, ...]
    clips: tuple[str, ...]
    rooms: tuple[str, ...]


DEVELOPMENT = Split(
    ("video01", "video02", "video03"),
    (
        "clips/cholec80_VID25_471",
        "clips/cholec80_VID26_213",
        "clips/cholec80_VID05_1858",
        "clips/autolaparo_Up-1_2",
    ),
    ("pose/body/cam0_test", "pose/hand_two_views/cam0_test", "pose/gloved/suturing1"),
)
HELD_OUT = Split(
    ("video04", "video05"),
    ("clips/cholec80_VID43_147", "tracking/cholec80_43"),
    ("pose/hand_two_views/cam1_test", "pose/gloved/suturing2"),
)


@dataclass(frozen=True)
class Bench:
    datasets: Path
    split: Split
    scratch: Path
    trials: int

    def frames(self, name: str) -> list[Array]:
        return _frames(self.datasets / f"{name}.mp4")

    def record(self, draw: Draw, count: int) -> Path:
        return write_clip(self.scratch / "clip.mp4", range(count), draw=draw, options=RECORDING)


@cache
def _frames(video: Path) -> list[Array]:
    with av.open(video) as container:
        frames = islice(container.decode(video=0), 10 * FPS)
        return [frame.to_ndarray(width=WIDTH, height=HEIGHT, format="rgb24") for frame in frames]


def analysed(video: Path) -> tuple[Playback, float]:
    """Returns a video's playback under default settings, and its length."""
    settings, procedure = Settings(), built_in()["cholecystectomy"]
    pipeline, case = method_for(settings, procedure).pipeline(), cached_case(settings, [video])
    findings, sequences = assess(pipeline, pipeline.recording(case))
    seconds = findings.coverage.duration_seconds
    censor = censor_for(procedure, findings.coverage, sequences)
    return Playback(case.videos(), censor, seconds), seconds


def told(video: Path, playable: list[bool], count: int) -> Segment:
    with Playback(inspect_videos([video]), Censor(playable, FPS / EVERY), count / FPS) as playback:
        return playback.segment(0, math.inf)


def covered_share(segment: Segment, seconds: float) -> float:
    """Returns the share of the frame that is covered, on average. Overlaps count twice."""
    return sum((each.end - each.start) * each.box.area for each in segment.covered) / seconds


def operations(bench: Bench) -> None:
    """Each frame is on screen for 4 s. One with no label counts as inside."""
    with (bench.datasets / "operations/out_of_body_model_labelled.csv").open() as file:
        labels = {(row["video"], int(row["second"])): row["label"] for row in csv.DictReader(file)}
    for name in bench.split.operations:
        playback, seconds = analysed(bench.datasets / f"operations/{name}.mp4")
        frames, hidden, covered = Counter[str](), Counter[str](), 0
        with playback:
            for second in range(0, int(seconds), 4):
                segment, label = (
                    playback.segment(second, second + 4),
                    labels.get((name, second), "in"),
                )
                frames[label] += 1
                if label == "out":  # by its pixels, and not by what is reported
                    hidden[label] += all(map(is_black, pictures_in(segment.video).values()))
                else:
                    hidden[label] += bool(segment.hidden)
                    covered += bool(segment.covered)
        counts = (f"{label} {hidden[label]} of {frames[label]}" for label in sorted(frames))
        print(f"{name}: hidden: {', '.join(counts)}; frames with a cover: {covered}")


def clips(bench: Bench) -> None:
    for name in bench.split.clips:
        playback, seconds = analysed(bench.datasets / f"{name}.mp4")
        with playback:
            segment = playback.segment(0, seconds)
        hidden = sum(each.end - each.start for each in segment.hidden)
        with_cover = sum(end - start for start, end in {each[:2] for each in segment.covered})
        print(
            f"{name}: {hidden:.2f} of {seconds:.0f} s hidden; {with_cover:.0f} s with a cover, "
            f"{covered_share(segment, seconds):.2%} of all pixels"
        )


def skin() -> Array:
    plain = np.random.default_rng(0).normal((217, 165, 131), 4, (HEIGHT, WIDTH, 3))
    return written(plain.astype(np.uint8), "TATTOO", (180, 140), font("cmb10", 72), (32, 48, 64))


def font(name: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(matplotlib.get_data_path(), f"fonts/ttf/{name}.ttf"), size)


def _recorded_cases(bench: Bench) -> Iterator[tuple[str, Draw, Draw]]:
    """Yields each case's name, its frames, and the mask of what must not be seen in each."""
    inside, room = bench.frames(bench.split.clips[0]), bench.frames(bench.split.rooms[0])
    nothing, tattoo = np.zeros((HEIGHT, WIDTH), bool), skin()

    def spliced(name: str, other: Draw, frames: range, secret: bool) -> tuple[str, Draw, Draw]:
        return (
            name,
            lambda n: other(n) if n in frames else inside[n],
            lambda n: nothing | (secret and n in frames),
        )

    def overlaid(name: str, other: Draw, mask: Array) -> tuple[str, Draw, Draw]:
        return name, lambda n: np.where(mask[..., None], other(n), inside[n]), lambda n: mask

    def warm(n: int) -> Array:
        return cv2.transform(room[n % len(room)], WARM_LAMPS)

    def small_room(n: int) -> Array:
        return np.tile(cv2.resize(room[n % len(room)], (WIDTH // 4, HEIGHT // 4)), (4, 4, 1))

    rows, columns = np.indices(nothing.shape)
    name = written(np.zeros_like(tattoo), NAMES[0], (220, 320), font("cmss10", 18), COLOURS[0])
    yield spliced("glimpse", lambda n: room[n], range(62, 88), True)
    yield spliced("warm outing", warm, range(75, 175), True)
    yield spliced("warm room", warm, range(len(inside)), True)
    yield spliced("skin", lambda n: tattoo, range(75, 175), True)
    yield spliced("green", lambda n: cv2.transform(inside[n], FLUORESCENCE), range(75, 175), False)
    yield overlaid("inset", small_room, (rows < HEIGHT // 4) & (columns >= WIDTH * 3 // 4))
    yield overlaid("panel", lambda n: np.uint8([48, 56, 74]), columns < 240)
    yield overlaid("name", lambda n: name, name.max(2) > 100)


def recorders(bench: Bench) -> None:
    count = 10 * FPS
    for name, draw, secret in _recorded_cases(bench):
        playback, seconds = analysed(bench.record(draw, count))
        with playback:
            pictures = list(pictures_in(playback.segment(0, seconds).video).values())
        seen = sum(_shows(picture, secret(n)) for n, picture in enumerate(pictures))
        lost = sum(is_black(picture) and not secret(n).all() for n, picture in enumerate(pictures))
        print(f"{name}: {seen} frames show what they must not; {lost} others of {count} are hidden")


def _shows(picture: Array, mask: Array) -> bool:
    """Whether a part of the mask is not black, beyond the encoder's ringing at a cover's edge."""
    return np.count_nonzero(picture[mask].max(1) > 45) > 0.005 * mask.sum()


def outings(bench: Bench) -> None:
    """Real rooms for 0.2 to 6 s, by a cut or a dissolve, and half of them under warm lamps."""
    results = [_outing(bench, np.random.default_rng(seed)) for seed in range(bench.trials)]
    for kind in ("cut", "dissolve"):
        seen, lost = np.array([each[1:] for each in results if each[0] == kind]).T
        print(
            f"By a {kind}: {np.count_nonzero(seen)} of {len(seen)} outings show a frame "
            f"({seen.sum()} in all); each hides {lost.mean() / FPS:.2f} s of the operation"
        )


def _outing(bench: Bench, random: np.random.Generator) -> tuple[str, int, int]:
    inside, room = (bench.frames(random.choice(n)) for n in (bench.split.clips, bench.split.rooms))
    fade, length = random.choice([1, 1, 1, 5, 12, 20]), round(FPS * 0.2 * 30 ** random.random())
    start = random.integers(5, EVERY)
    end = start + length + 2 * fade - 1
    numbers = np.arange(min(len(inside), EVERY * math.ceil(end / EVERY) + 1))
    shares = (np.minimum(numbers - start, end - numbers) / fade).clip(0, 1)
    lamps = WARM_LAMPS if random.random() < 0.5 else np.eye(3)
    view = (np.max(inside[:50:10], (0, 3)) > 20)[..., None] | (random.random() < 0.5)

    def draw(n: int) -> Array:
        outside = cv2.transform(room[n % len(room)], lamps) * view
        return cv2.addWeighted(inside[n], 1 - shares[n], outside, shares[n], 0)

    # A sample in which the room is a faint ghost may well pass for the operation.
    segment = told(bench.record(draw, len(numbers)), list(shares[::EVERY] < 0.1), len(numbers))
    hidden = np.array([is_black(picture) for picture in pictures_in(segment.video).values()])
    seen, lost = ~hidden & (shares >= 0.1), hidden & (shares == 0)
    return "cut" if fade == 1 else "dissolve", seen.sum(), lost.sum()


def text(bench: Bench) -> None:
    """A line of 11 to 48 pixels anywhere in the frame: lasting, or shown for 0.2 to 1 s."""
    results = [_caption(bench, np.random.default_rng(seed)) for seed in range(bench.trials)]
    before, after, uncovered = np.array(results).T
    print(
        f"Of {len(results)} lines, Tesseract reads part of {before.sum():.0f} in the original and "
        f"{after.sum():.0f} in playback. Over 5% of the ink is left of {(uncovered > 0.05).sum()}, "
        f"and over half of {(uncovered > 0.5).sum()}"
    )


def _caption(bench: Bench, random: np.random.Generator) -> tuple[bool, bool, float]:
    inside, first = bench.frames(random.choice(bench.split.clips)), random.integers(8 * FPS)
    words, colour = str(random.choice(NAMES)), COLOURS[random.integers(len(COLOURS))]
    face = font(random.choice(FONTS), round(11 * (48 / 11) ** random.random()))
    place = tuple(random.random(2) * np.subtract(SIZE, face.getbbox(words)[2:]).clip(0))
    shown = range(EVERY) if random.random() < 0.7 else range(20, 20 + random.integers(5, FPS))
    moves = random.random() < 0.8

    def draw(n: int) -> Array:
        picture = inside[first + n * moves]
        return written(picture, words, place, face, colour) if n in shown else picture

    def is_read(picture: Array) -> bool:
        found = read_text(picture).lower()
        return any(words.lower()[n : n + 4] in found for n in range(len(words) - 3))

    played = list(pictures_in(told(bench.record(draw, EVERY), [True], EVERY).video).values())[22]
    ink = written(np.zeros_like(played), words, place, face, colour).max(2) > 128
    return is_read(draw(22)), is_read(played), float(np.mean(played[ink].max(1) > 45))


PARTS = {part.__name__: part for part in (operations, clips, recorders, outings, text)}


def main(
    datasets: Path,
    parts: Annotated[list[str] | None, typer.Argument()] = None,
    held_out: bool = False,
    trials: int = 60,
) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(datasets, HELD_OUT if held_out else DEVELOPMENT, Path(scratch), trials)
        for part in parts or PARTS:
            PARTS[part](bench)


if __name__ == "__main__":
    typer.run(main)
