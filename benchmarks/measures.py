"""Holds each measure against some truth: `python -m benchmarks.measures DATASETS`.

The rules were chosen on the first three operations and the first four scripted ones. Pass
`--held-out` for the others.
"""

import tempfile
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import typer

from app.core.settings import Settings
from app.procedures.catalogue import built_in
from benchmarks.instrument_speed import measures_of, place_at, read_rows
from benchmarks.scripted_operation import true_measures, write_operation
from models.arrays import Array
from models.features.recording import Recording
from models.instruments.motion import STILL_SPEED, WORKING_SPEED, instrument_speeds, out_of_view
from models.instruments.numbering import instrument_numbers, is_left
from models.instruments.tips import Tips
from worker.analysis.methods import method_for
from worker.store.cases import cached_case

LABELS_FPS = 25  # at which Cholec80's files count frames
DENSE_RATE = 5  # samples a second, as EndoVis is labelled
DESIGN_OPERATIONS, DESIGN_SCRIPTS = 3, 4


def recording_of(video: Path, rate: float = 0.5) -> Recording:
    procedure = built_in()["laparoscopy"].model_copy(update={"sample_rate": rate})
    pipeline = method_for(Settings(), procedure).pipeline()
    recording: Recording = pipeline.recording(cached_case(Settings(), [video]))
    return recording


def tips_of(recording: Recording) -> tuple[Tips, Array]:
    tips = Tips.of(recording.signals["tips"], recording.usable)
    return tips, instrument_numbers(tips, recording.rate)


def agreement(found: Array, true: Array) -> str:
    both = (found & true).sum()
    return (
        f"{found.mean():.1%} of the time, labelled {true.mean():.1%}; precision "
        f"{both / max(1, found.sum()):.0%}, recall {both / max(1, true.sum()):.0%}"
    )


def presence(video: Path) -> None:
    """Compares with the kinds of instrument present. Two of one kind are labelled as one."""
    recording = recording_of(video, rate=0.25)  # these copies hold no more frames than that
    labels = np.loadtxt(video.with_name(f"{video.stem}-tools.txt"), skiprows=1)
    rows = np.searchsorted(labels[:, 0], recording.times * LABELS_FPS).clip(max=len(labels) - 1)
    kinds = labels[rows, 1:-1][recording.usable] > 0  # the last column is the specimen bag
    numbers = tips_of(recording)[1][recording.usable]
    left, right = is_left(numbers).any(1), ((numbers > 0) & ~is_left(numbers)).any(1)
    # All but the grasper, in the first column, are used through the port on the right.
    alone = (kinds.sum(1) == 1) & ~kinds[:, 0] & ((numbers > 0).sum(1) == 1)
    bare = out_of_view(recording)[recording.usable]
    print(
        f"{video.stem}: out of view {agreement(bare, ~kinds.any(1))}",
        f"  one on each side {agreement(left & right, kinds.sum(1) >= 2)}",
        f"  a lone working one is on the right in {right[alone].mean():.0%} of {alone.sum()}",
        sep="\n",
        flush=True,
    )


def movement(video: Path) -> None:
    """Compares with a robot's labelled tips. The clip is outside a body, so all of it counts."""
    recording = recording_of(video, DENSE_RATE)
    recording = replace(recording, usable=recording.decoded)
    if not (speeds := instrument_speeds(recording)):
        print(f"{video.stem}: too few speeds are known")
        return
    width, half_step = np.nanmedian(tips_of(recording)[0].view_width), 0.5 / DENSE_RATE
    tracks = read_rows(video.with_name(f"{video.stem}-tips.csv")).values()
    true_speeds = []
    for track in sorted(tracks, key=lambda track: track[:, 1].mean()):
        steps = [
            place_at(track, t + half_step) - place_at(track, t - half_step) for t in recording.times
        ]
        true_speeds.append(np.linalg.norm(steps, axis=1) * DENSE_RATE / width * recording.usable)
    moving, working = (np.array(true_speeds) >= least for least in (STILL_SPEED, WORKING_SPEED))
    found = [side.sum() / DENSE_RATE for side in (speeds.left, speeds.right)]
    print(
        f"{video.stem}, {recording.decoded.mean():.0%} decoded: "
        f"travel from the left and the right {np.round(found, 2)}, labelled "
        f"from left to right {np.round(np.sum(true_speeds, 1) / DENSE_RATE, 2)}",
        f"  none moves {agreement(speeds.still, ~moving.any(0) & recording.usable)}",
        f"  two work {agreement(speeds.both_working, working.sum(0) >= 2)}",
        sep="\n",
        flush=True,
    )


def steadiness(video: Path) -> None:
    """Prints the numbers of the tips that lie in each kind of instrument's labelled boxes."""
    tips, numbers = tips_of(recording_of(video, rate=1))
    for kind, boxes in read_rows(video.with_name(f"{video.stem}-boxes.csv")).items():
        given: Counter[int] = Counter()
        for time, left, top, right, bottom in boxes[boxes[:, 0] < len(numbers)]:
            x, y = tips.x[int(time)], tips.y[int(time)]
            inside = (left <= x) & (x <= right) & (top <= y) & (y <= bottom)
            given.update(numbers[int(time), inside].tolist())
        print(f"{video.stem}, kind {kind}: times given each number {dict(given)}", flush=True)


def scripted(seeds: range) -> None:
    found = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        for seed in seeds:
            measures = measures_of(write_operation(Path(scratch, "scripted.mp4"), seed))
            for name in true_measures():
                found[name].append(measures.get(name, np.nan))
    for name, true in true_measures().items():
        print(f"Scripted {name}: true {true:.2f}, found {np.round(found[name], 2)}")


def main(datasets: Path, held_out: bool = False) -> None:
    operations = sorted(datasets.glob("operations/*.mp4"))
    for video in operations[DESIGN_OPERATIONS:] if held_out else operations[:DESIGN_OPERATIONS]:
        presence(video)
    if held_out:
        for video in sorted(datasets.glob("tracking/endovis*.avi")):
            movement(video)
        for video in sorted(datasets.glob("tracking/cholec80*.mp4")):
            steadiness(video)
    first = DESIGN_SCRIPTS if held_out else 0
    scripted(range(first, first + DESIGN_SCRIPTS))


if __name__ == "__main__":
    typer.run(main)
