"""Measures inside, trocar and outside on real footage: `python -m benchmarks.view DATASETS`.

The classifier was chosen on three of the five operations, and on half of each set of pictures. The
rest is measured only with `--held-out`.
"""

import csv
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import typer

from app.core.settings import Settings
from app.procedures.catalogue import built_in
from benchmarks.blood_and_smoke import halves
from benchmarks.instruments import half_of
from models.arrays import Array
from models.features.backbone import SHIPPED_BACKBONE, find_weights
from models.scene.colour_rule import looks_elsewhere
from models.scene.cues import field_of_stills
from models.scene.obscured_scenes import batch_of
from models.scene.view import view_extractor
from models.scene.visibility import endoscopic_recording, outside_by_itself
from worker.analysis.methods import method_for
from worker.store.cases import cached_case
from worker.video.sampler import Sampler, inspect_videos

PICTURES_AT_ONCE = 8
DESIGN_OPERATIONS = 3
FRAME_SECONDS = 4  # of the operations
WARM = (1.0, 0.75, 0.5)  # what lamps of about 3200 K leave of red, green and blue


def judge(name: str, pictures: Sequence[Array]) -> None:
    """Prints how the lit pictures are classed, each taken alone."""
    extractor, rows = view_extractor(find_weights(SHIPPED_BACKBONE), rate=1), []
    for start in range(0, len(pictures), PICTURES_AT_ONCE):
        batch = batch_of(pictures[start : start + PICTURES_AT_ONCE])
        field = field_of_stills(batch)
        view = replace(field, spec=extractor.spec, values=extractor.run(batch).numpy())
        outside = outside_by_itself(view, field)
        trocar = ~outside & (view.column("trocar") > view.column("inside"))
        classed = [~outside & ~trocar, trocar, outside, ~looks_elsewhere(field, in_body=True)]
        rows.append(np.column_stack(classed)[~looks_elsewhere(field, in_body=False)])
    lit = np.concatenate(rows)
    inside, trocar, outside, by_colour = lit.sum(0)
    print(
        f"{name}: of {len(lit)}, inside {inside} ({inside / len(lit):.1%}), trocar {trocar}, "
        f"outside {outside}. Inside by colour: {by_colour} ({by_colour / len(lit):.1%})",
        flush=True,
    )


def stills(datasets: Path, held_out: bool) -> None:
    with (datasets / "gynaecology/labels.csv").open() as file:
        rows = list(csv.DictReader(file))
    chosen = halves([row["case"] for row in rows])["held-out half"] == held_out
    sets = {each.name: half_of(each, held_out) for each in sorted(datasets.glob("tools/*"))}
    sets["gynaecology"] = [
        datasets / "gynaecology/images" / rows[index]["image"] for index in np.flatnonzero(chosen)
    ]
    sets["smoke"] = [
        path
        for kind in ("smoky", "clear")
        for path in sorted((datasets / "smoke" / kind).iterdir())[int(held_out) :: 2]
    ]
    for name, paths in sets.items():
        judge(name, [np.asarray(cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)) for path in paths])


def people(datasets: Path) -> None:
    """Rooms, people and hands, none of which is inside a body."""
    pictures = [
        picture.image
        for video in sorted(datasets.glob("pose/*/*.mp4"))
        for picture in Sampler(inspect_videos([video]), rate=2).pictures()
    ]
    judge("rooms and hands", pictures)
    judge("the same, under warm lamps", [(each * WARM).astype(np.uint8) for each in pictures])


def operations(datasets: Path, held_out: bool) -> None:
    settings = Settings()
    pipeline = method_for(settings, built_in()["cholecystectomy"]).pipeline()
    with (datasets / "operations/out_of_body_model_labelled.csv").open() as file:
        labels = {(r["video"], float(r["second"])): r["label"] for r in csv.DictReader(file)}
    videos = sorted(datasets.glob("operations/*.mp4"))
    by_label = defaultdict(list)
    for video in videos[DESIGN_OPERATIONS:] if held_out else videos[:DESIGN_OPERATIONS]:
        recording = pipeline.recording(cached_case(settings, [video]))
        by_colour = endoscopic_recording(recording.signals, in_body=True, by_colour=True)
        for sample in np.flatnonzero(recording.times % FRAME_SECONDS == 0):
            flags = recording.usable, recording.in_trocar, recording.outside, by_colour.usable
            label = labels.get((video.stem, recording.times[sample]), "unlabelled")
            by_label[label].append([each[sample] for each in flags])
    for label, rows in sorted(by_label.items()):
        inside, trocar, outside, by_colour = np.sum(rows, 0)
        print(
            f"Operations, {label}: of {len(rows)}, inside {inside}, trocar {trocar}, "
            f"outside or dark {outside}. Inside by colour: {by_colour}"
        )


def main(datasets: Path, held_out: bool = False) -> None:
    stills(datasets, held_out)
    people(datasets)
    operations(datasets, held_out)


if __name__ == "__main__":
    typer.run(main)
