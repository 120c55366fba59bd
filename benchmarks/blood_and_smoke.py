"""Measures blood and smoke beside the colour cues: `python -m benchmarks.blood_and_smoke DATASETS`.

The network's design was chosen on one half of the operations and of the pairs. The other half is
held out, so judge a change of design on the first.
"""

import csv
import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np
import typer
from sklearn.metrics import roc_auc_score

from app.core.settings import Settings
from models.arrays import Array
from models.features.backbone import SHIPPED_BACKBONE, find_weights
from models.features.extractor import Extractor
from models.scene.clearness import CLEARNESS_CUES, OBSCURATION_CUES, Clearness
from models.scene.cues import field_of_stills
from models.scene.episodes import EPISODE_RULES
from models.scene.obscuration import obscuration_extractor
from models.scene.obscured_scenes import batch_of

PICTURES_AT_ONCE = 8
RESAMPLES = 1000


def halves(groups: Sequence[str]) -> dict[str, Array]:
    """Returns which rows are in each half. A fixed hash splits the groups, and keeps each whole."""
    ordered = sorted(set(groups), key=lambda name: hashlib.sha256(name.encode()).digest())
    held_out = np.isin(groups, ordered[len(ordered) // 2 :])
    return {"design half": ~held_out, "held-out half": held_out, "all": np.ones_like(held_out)}


def measure(paths: Iterable[Path], extractor: Extractor) -> dict[str, Array]:
    """Returns the pictures' blood, smoke and clearness, by the network and by the colour cues."""
    pictures = [np.asarray(cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)) for path in paths]
    parts = []
    for start in range(0, len(pictures), PICTURES_AT_ONCE):
        batch = batch_of(pictures[start : start + PICTURES_AT_ONCE])
        field = field_of_stills(batch)
        learned, cues = extractor.run(batch).numpy(), field.select(CLEARNESS_CUES)
        read = learned[:, [extractor.spec.columns.index(name) for name in OBSCURATION_CUES]]
        clearness = Clearness.with_obscuration()(np.hstack([cues, read])), Clearness()(cues)
        parts.append(np.column_stack([learned, field.column("blood"), *clearness]))
    names = (*extractor.spec.columns, "blood by colour", "clearness", "clearness by colour")
    return dict(zip(names, np.concatenate(parts).T, strict=True))


def auc_interval(bleeding: Array, values: Array, cases: Array) -> Array:
    """Returns the AUC's 95% interval, by resampling operations, as their frames are alike."""
    random, aucs = np.random.default_rng(0), []
    groups = [np.flatnonzero(cases == case) for case in np.unique(cases)]
    for picks in random.integers(len(groups), size=(RESAMPLES, len(groups))):
        rows = np.concatenate([groups[index] for index in picks])
        if bleeding[rows].any() and not bleeding[rows].all():
            aucs.append(roc_auc_score(bleeding[rows], values[rows]))
    return np.percentile(aucs, [2.5, 97.5])


def blood(folder: Path, extractor: Extractor) -> None:
    with (folder / "labels.csv").open() as file:
        rows = list(csv.DictReader(file))
    values = measure((folder / "images" / row["image"] for row in rows), extractor)
    bleeding = np.array([row["bleeding"] == "1" for row in rows])
    cases = [row["case"] for row in rows]
    for half, chosen in halves(cases).items():
        learned, by_colour = (
            roc_auc_score(bleeding[chosen], values[name][chosen])
            for name in ("blood", "blood by colour")
        )
        low, high = auc_interval(bleeding[chosen], values["blood"][chosen], np.array(cases)[chosen])
        print(
            f"Bleeding, {half} ({chosen.sum()} frames): AUC {learned:.3f} "
            f"({low:.2f} to {high:.2f}), and {by_colour:.3f} by colour"
        )
        rule = EPISODE_RULES["blood"]
        high = values[rule.column] >= rule.high
        print(
            f"  High enough for an episode: {high[chosen & bleeding].mean():.0%} when bleeding, "
            f"and {high[chosen & ~bleeding].mean():.0%} otherwise"
        )
        for name in ("clearness", "clearness by colour"):
            bloody, dry = (values[name][chosen & each].mean() for each in (bleeding, ~bleeding))
            print(f"  Mean {name}: {bloody:.2f} when bleeding, and {dry:.2f} otherwise")


def smoke(folder: Path, extractor: Extractor) -> None:
    names = sorted(path.name for path in (folder / "clear").iterdir())
    clear, smoky = (
        measure((folder / kind / name for name in names), extractor) for kind in ("clear", "smoky")
    )
    learned = smoky["smoke"] > clear["smoke"]
    clearer, by_colour = (clear[n] > smoky[n] for n in ("clearness", "clearness by colour"))
    for half, chosen in halves(names).items():
        print(
            f"Smoke, {half}: {learned[chosen].sum()} of {chosen.sum()} pairs in order, "
            f"{clearer[chosen].sum()} by clearness, and {by_colour[chosen].sum()} by colour"
        )
    for index in np.flatnonzero(~learned):
        print(
            f"Not in order: {names[index]}, "
            f"clear {clear['smoke'][index]:.4f} and smoky {smoky['smoke'][index]:.4f}"
        )


def main(datasets: Path) -> None:
    extractor = obscuration_extractor(
        find_weights(SHIPPED_BACKBONE, Settings().weights_dir), rate=1
    )
    blood(datasets / "gynaecology", extractor)
    smoke(datasets / "smoke", extractor)


if __name__ == "__main__":
    typer.run(main)
