"""Writes each instrument's tip and speed in a video, as CSV."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from app.core.errors import Refusal
from app.core.settings import Settings
from models.features.backbone import SHIPPED_BACKBONE, find_weights
from models.features.layout.signals import of_picture
from models.instruments.numbering import instrument_numbers
from models.instruments.shipped import ShippedDetector
from models.instruments.tips import Tips, tips_extractor
from models.scene.view import view_extractor
from surgiscore.output.terminal import progress_bar
from worker.analysis.extraction import extract
from worker.analysis.runtime import runtime_for
from worker.video.sampler import inspect_videos

HEADER = ("time", "instrument", "x", "y", "speed")


def write_instruments(settings: Settings, videos: Sequence[Path], out: Path, rate: float) -> None:
    """Every sample that can be decoded is searched, whether or not it lies inside the body."""
    if out.suffix.lower() != ".csv" or not out.parent.is_dir():
        raise Refusal("--out must name a .csv file in a folder that exists.")
    sources = inspect_videos(videos)
    weights = find_weights(SHIPPED_BACKBONE, settings.weights_dir)
    with progress_bar("Finding instruments") as advance:
        signal = extract(
            sources,
            [of_picture(tips_extractor(ShippedDetector(weights), rate))],
            runtime_for(settings, weights),
            advance,
            max_hours=settings.max_case_hours,
            view=view_extractor(weights, rate),
        ).signals["tips"]
    with out.open("w", newline="") as file:
        csv.writer(file).writerows([HEADER, *_rows(Tips.of(signal, signal.decoded), rate)])


def _rows(tips: Tips, rate: float) -> Iterator[tuple[object, ...]]:
    for sample, numbers in enumerate(instrument_numbers(tips, rate)):
        for tip in sorted(np.flatnonzero(numbers), key=lambda tip: numbers[tip]):
            x, y, speed = (each[sample, tip] for each in (tips.x, tips.y, tips.speed))
            shown_speed = "" if np.isnan(speed) else f"{speed:.1f}"
            yield round(sample / rate, 3), numbers[tip], f"{x:.1f}", f"{y:.1f}", shown_speed
