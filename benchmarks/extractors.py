"""Measures the extractors on real footage: `python -m benchmarks.extractors DATASETS`."""

import csv
import tempfile
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import typer

from app.core.settings import Settings
from app.procedures.catalogue import built_in
from models.events.detector import event_targets
from models.learning.example import Example
from models.skill.out_of_distribution import AppearanceCheck
from models.skill.recipe import Recipe
from surgiscore.commands.masks import write_masks
from surgiscore.evaluation.examples import load_examples
from surgiscore.evaluation.jigsaws import read_trials
from tests.support.clips import write_clip
from worker.analysis.methods import method_for
from worker.store.cases import cached_case


def operations(datasets: Path, settings: Settings) -> list[Example]:
    pipeline, examples = method_for(settings, built_in()["cholecystectomy"]).pipeline(), []
    for video in sorted(datasets.glob("operations/*.mp4")):
        recording = pipeline.recording(cached_case(settings, [video]))
        with video.with_name(f"{video.stem}-phases.csv").open() as file:
            spans = [(r["event"], float(r["start"]), float(r["end"])) for r in csv.DictReader(file)]
        targets = event_targets(spans, built_in()["cholecystectomy"].events, recording.times)
        examples.append(Example(video.stem, recording, events=targets))
    return examples


def tools(datasets: Path, settings: Settings) -> None:
    sages, endoscapes = datasets / "tools/sages", datasets / "tools/endoscapes"
    masks = endoscapes / "images", endoscapes / "masks"
    for name, labelled, train, fine in (
        ("fine, with no labels", None, True, True),
        ("fine, with Endoscapes' masks", masks, True, True),
        ("the default, with no training", None, False, False),
        ("on the shared pass, with no labels", None, True, False),
        ("on the shared pass, with Endoscapes' masks", masks, True, False),
    ):
        with tempfile.TemporaryDirectory() as out:
            write_masks(settings, sages / "images", Path(out), labelled, train, fine)
            pairs = [
                (cv2.imread(f"{out}/{path.stem}.png", 0) > 0, cv2.imread(str(path), 0) > 0)
                for path in (sages / "masks").iterdir()
            ]
        overlaps = [
            (found & true).sum() / (found | true).sum() for found, true in pairs if true.any()
        ]
        print(f"Tool IoU on SAGES, {name}: {np.mean(overlaps):.3f}", flush=True)


def withholding(datasets: Path, settings: Settings) -> None:
    """What the knot-tying model makes of video that is not knot tying."""
    pipeline = method_for(settings, built_in()["jigsaws-knot-tying"]).pipeline()
    knots, sutures = (
        load_examples(pipeline, read_trials(datasets / "jigsaws" / task, "left"))
        for task in ("Knot_Tying", "Suturing")
    )
    without = {
        s: AppearanceCheck.fit([e for e in knots if e.surgeon != s], Recipe())
        for s in {e.surgeon for e in knots}
    }
    new_surgeon = [without[case.surgeon].objection(case.recording) for case in knots]
    print(f"Unseen surgeons' own trials withheld: {sum(map(bool, new_surgeon))} of {len(knots)}")
    check = AppearanceCheck.fit(knots, Recipe())
    print(
        "Suturing trials withheld:",
        sum(bool(check.objection(e.recording)) for e in sutures),
        "of",
        len(sutures),
    )
    with tempfile.TemporaryDirectory() as scratch:
        black = write_clip(
            Path(scratch, "black.mp4"),
            range(200),
            fps=5,
            draw=lambda _: np.zeros((240, 320, 3), "u1"),
        )
        for video in [*sorted(datasets.glob("clips/cholec*")), black]:
            recording = pipeline.recording(cached_case(settings, [video]))
            print(video.stem, recording.shortfall or check.objection(recording))


CHECKS = {check.__name__: check for check in (withholding, tools)}


def main(datasets: Path, only: Annotated[list[str] | None, typer.Option()] = None) -> None:
    for name in only or CHECKS:
        CHECKS[name](datasets, Settings())


if __name__ == "__main__":
    typer.run(main)
