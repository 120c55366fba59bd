"""A new model's proxy path reads blood and smoke, where all its training cases have them."""

from dataclasses import replace

import numpy as np

from app.procedures.catalogue import built_in
from models.bundle import Bundle
from models.features.signal import Signal, SignalSpec
from models.scene.obscuration import OBSCURATION_COLUMNS
from models.skill.recipe import Recipe
from tests.support.cohort import cohort, example
from worker.analysis.learning import train_model
from worker.analysis.training_set import TrainingSet

SPEC = SignalSpec("obscuration", "obscuration", 1, OBSCURATION_COLUMNS)


def with_blood(case, blood):
    recording = case.recording
    values = np.tile([blood, 0.04, blood, 0], (len(recording.usable), 1))
    signal = Signal(SPEC, values, recording.decoded, recording.seconds)
    signals = {**recording.signals, "obscuration": signal}
    return replace(case, recording=replace(recording, signals=signals))


def stored_model(cases):
    skill = train_model(TrainingSet(rated=cases), built_in()["demo"], Recipe(("proxy",))).skill
    return Bundle.from_bytes(Bundle("", {}, None, skill, {}).to_bytes())


def scores_dry_and_bloody(model):
    cases = (with_blood(example(0.5, 100), blood) for blood in (0, 0.1))
    return [model.skill.score(case.recording, None).value for case in cases]


def test_blood_lowers_the_score_and_the_model_asks_for_the_signal():
    model = stored_model([with_blood(case, 0.02 * (1 - case.marks[0].rating)) for case in cohort()])
    dry, bloody = scores_dry_and_bloody(model)
    assert bloody < dry - 0.05
    assert "obscuration" in model.signals


def test_one_case_without_the_signal_makes_a_model_that_ignores_it():
    first, *others = cohort()
    model = stored_model([first, *(with_blood(case, 0.01) for case in others)])
    dry, bloody = scores_dry_and_bloody(model)
    assert bloody == dry
    assert "obscuration" not in model.signals
