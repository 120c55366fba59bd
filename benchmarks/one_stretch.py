"""Trains on long operations whose skill shows in one stretch: `python -m benchmarks.one_stretch`.

Rendering every frame of them would take days. So short rendered operations are analysed, and their
signals are joined into cases of 199 minutes: operations of one ordinary skill in a random order,
and at a random place, five minutes of an operation of the case's own skill.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import typer

from app.core.settings import Settings
from app.procedures.catalogue import built_in
from models.features.recording import Recording
from models.learning.example import Example, Marks
from models.rendering.operation import OUTSIDE_SECONDS
from models.scene.visibility import endoscopic_recording
from models.skill.moments import standout_moments
from models.validation.metrics import spearman
from surgiscore.simulation import simulate_case
from worker.analysis.case import CaseInput
from worker.analysis.learning import recipe_for, train_model
from worker.analysis.methods import method_for
from worker.analysis.training_set import TrainingSet

PROCEDURE = built_in()["laparoscopy"]
SAMPLES, STRETCH = (round(minutes * 60 * PROCEDURE.sample_rate) for minutes in (199, 5))
CLIP_SECONDS, ORDINARY_CLIPS, ORDINARY_SKILL = 32, 8, 0.9
SURGEONS, NEW_SURGEONS, CASES_EACH = 8, 5, 3


def analysed(skill: float, seed: int) -> Recording:
    with tempfile.TemporaryDirectory() as scratch:
        video = simulate_case(Path(scratch, "clip.mp4"), "", skill, CLIP_SECONDS, seed).video
        return method_for(Settings(), PROCEDURE).pipeline().recording(CaseInput([video]))


def long_case(
    ordinary: list[Recording], own: Recording, start: int, order: np.ndarray
) -> Recording:
    first, signals = round(OUTSIDE_SECONDS * own.rate), {}
    for name, signal in own.signals.items():
        values = np.concatenate([ordinary[n].signals[name].values[first:] for n in order])[:SAMPLES]
        values[start : start + STRETCH] = np.resize(signal.values[first:], values[:STRETCH].shape)
        whole = {"decoded": np.ones(SAMPLES, bool), "seconds": SAMPLES / own.rate}
        signals[name] = replace(signal, values=values, **whole)
    return endoscopic_recording(signals, in_body=True)


def main(seed: int = 0) -> None:
    random = np.random.default_rng(seed)
    ordinary = [analysed(ORDINARY_SKILL, clip) for clip in range(ORDINARY_CLIPS)]
    cases, starts = [], []
    for surgeon, talent in enumerate(random.uniform(0.15, 0.7, SURGEONS + NEW_SURGEONS)):
        for skill in (talent + random.normal(0, 0.1, CASES_EACH)).clip(0, 0.8).tolist():
            own = analysed(skill, ORDINARY_CLIPS + len(cases))
            starts.append(int(random.integers(SAMPLES - STRETCH)))
            order = random.integers(ORDINARY_CLIPS, size=SAMPLES // 10)
            marks = (Marks("", float(np.clip(skill + random.normal(0, 0.04), 0, 1))),)
            recording = long_case(ordinary, own, starts[-1], order)
            cases.append(Example(str(len(cases)), recording, f"S{surgeon}", marks))

    known = SURGEONS * CASES_EACH
    trained = train_model(TrainingSet.of(cases[:known]), PROCEDURE, recipe_for(PROCEDURE))
    scores, found = [], 0
    for case, start in zip(cases[known:], starts[known:], strict=True):
        result = trained.skill.score(case.recording, None)
        scores.append(result.value)
        _, weakest = standout_moments(result, np.ones(case.recording.usable.sum(), bool))
        samples = np.flatnonzero(case.recording.usable)
        found += bool(weakest) and start <= samples[weakest[0].peak] < start + STRETCH
    ranking = spearman(scores, [case.marks[0].rating for case in cases[known:]])
    print(f"Spearman on {len(scores)} cases by new surgeons: {ranking:.2f}")
    print(f"The weakest moment lies in the stretch in {found} of them")
    print({path: round(each.share, 2) for path, each in result.paths.items()})


if __name__ == "__main__":
    typer.run(main)
