"""Holds the instruments' and the camera's speeds against movements that are known.

python -m benchmarks.instrument_speed DATASETS
"""

import csv
import tempfile
from collections import defaultdict
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np
import typer

from app.core.settings import Settings
from app.procedures.catalogue import built_in
from models.validation.metrics import spearman
from surgiscore.commands.instruments import write_instruments
from tests.support.clips import write_clip
from worker.analysis.assessment import assess
from worker.analysis.case import CaseInput
from worker.analysis.methods import method_for

RATE = 5
NEAR = 0.05  # of the width: a found tip further from a labelled one is another instrument's
FPS, SECONDS, WIDTH, HEIGHT = 25, 32, 640, 360


def read_rows(path: Path) -> dict[str, np.ndarray]:
    """Returns each instrument's rows of time, x, y and, if the file has it, speed."""
    rows = defaultdict(list)
    with path.open() as file:
        for row in csv.DictReader(file):
            rows[row.pop("instrument")].append([float(value or "nan") for value in row.values()])
    return {name: np.array(values) for name, values in rows.items()}


def place_at(track: np.ndarray, time: float) -> np.ndarray:
    return np.array([np.interp(time, track[:, 0], track[:, axis]) for axis in (1, 2)])


def speeds_beside_labels(video: Path, scratch: Path) -> list[tuple[float, float]]:
    """Returns the found and the labelled speed of each tip that lies near a labelled one."""
    write_instruments(Settings(), [video], scratch / "tips.csv", RATE)
    tracks = read_rows(video.with_name(f"{video.stem}-tips.csv")).values()
    with av.open(video) as container:
        reach = NEAR * container.streams.video[0].width
    pairs, half_step = [], 0.5 / RATE
    found = np.vstack(list(read_rows(scratch / "tips.csv").values()))
    for time, x, y, speed in found[~np.isnan(found[:, 3])]:
        for track in tracks:
            labelled = np.abs(track[:, 0] - time).min() <= half_step
            if labelled and np.linalg.norm(place_at(track, time) - (x, y)) <= reach:
                step = place_at(track, time + half_step) - place_at(track, time - half_step)
                pairs.append((speed, np.linalg.norm(step) * RATE))
    return pairs


def panned_still(clip: Path, path: Path) -> tuple[Path, float]:
    """Moves a camera over one frame of the clip. Also returns its travel, in widths of the view."""
    with av.open(clip) as container:
        frame = next(islice(container.decode(video=0), 200, None))
    still = cv2.resize(frame.to_ndarray(format="rgb24"), (2 * WIDTH, 2 * HEIGHT))
    times = np.arange(SECONDS * FPS) / FPS
    centres = np.column_stack([WIDTH + 100 * np.sin(times), HEIGHT + 90 * np.cos(0.7 * times)])

    def draw(number: int) -> np.ndarray:
        return cv2.getRectSubPix(still, (WIDTH, HEIGHT), tuple(centres[number]))

    write_clip(path, range(len(times)), fps=FPS, draw=draw)
    return path, np.linalg.norm(np.diff(centres, axis=0), axis=1).sum() / WIDTH


def measures_of(video: Path) -> dict[str, float]:
    """Returns the video's measures, as a new site gets them."""
    pipeline = method_for(Settings(), built_in()["laparoscopy"]).pipeline()
    findings = assess(pipeline, pipeline.recording(CaseInput([video]))).findings
    return {name: measure.value for name, measure in findings.measures.items()}


def main(datasets: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for video in sorted(datasets.glob("tracking/endovis*.avi")):
            found, labelled = np.transpose(speeds_beside_labels(video, Path(scratch)))
            print(
                f"{video.stem}: Spearman {spearman(found, labelled):.2f} over {len(found)} tips; "
                f"their travel is {found.sum() / labelled.sum():.0%} of the labelled",
                flush=True,
            )
        for clip in sorted(datasets.glob("clips/cholec80*")):
            if "instrument_travel" not in (real := measures_of(clip)):
                continue  # no sample shows the operation
            video, camera = panned_still(clip, Path(scratch, "pan.mp4"))
            panned = measures_of(video)
            travel, motion = (panned[n] / real[n] for n in ("instrument_travel", "tool_motion"))
            print(
                f"{clip.stem}, a still panned: {travel:.1%} of the clip's instrument travel, "
                f"{motion:.1%} of its tool motion, {panned['camera_travel'] / camera:.0%} of the "
                f"camera's travel, and idle for {panned['idle_time']:.0f} of {SECONDS} s",
                flush=True,
            )


if __name__ == "__main__":
    typer.run(main)
