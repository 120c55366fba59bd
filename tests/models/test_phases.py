"""The phase detector for operations in the body, on generated signals."""

import io
import json
import zipfile
from dataclasses import replace
from uuid import uuid4

import numpy as np
import pytest

from app.core.settings import Settings
from app.procedures.catalogue import built_in
from models.bundle import FORMAT, MANIFEST, WEIGHTS, Bundle
from models.errors import ModelError
from models.events.kinds import train_detector
from models.events.phases import PhaseDetector
from models.events.whole_case import WholeCaseDetector
from models.learning.example import Example
from models.skill.recipe import Recipe
from models.validation.metrics import event_accuracy
from tests.support.cohort import CLASSES, EMBEDDINGS, cohort, example, recording_of, signals_of
from tests.support.parts import part_of
from worker.analysis.assessment import assess
from worker.analysis.learning import train_events, train_model
from worker.analysis.methods import method_for
from worker.analysis.model_card import package_model
from worker.analysis.pipeline import LoadedModel
from worker.analysis.training_set import TrainingSet

PROCEDURE = built_in()["demo"]
METHOD = method_for(Settings(), PROCEDURE)
NOTHING = len(CLASSES)


def trained_on(examples):
    return train_detector(examples, CLASSES, in_body=True)


def case_of(order, seed, samples_each=20, noise=0.7, patient=0.0):
    """Returns a case of these events in turn. `patient` shifts how each of them looks in it."""
    random = np.random.default_rng(seed)
    targets = np.eye(NOTHING + 1, NOTHING, dtype=np.float32)[np.repeat(order, samples_each)]
    signals, _ = signals_of(0.5, seed, len(targets))
    embeddings = EMBEDDINGS + random.normal(0, patient, EMBEDDINGS.shape)
    signals["visual"].values[:] = targets @ embeddings + random.normal(0, noise, (len(targets), 64))
    return Example(f"case {seed}", recording_of(signals), events=targets)


@pytest.fixture(scope="module")
def detector():
    return trained_on(cohort(3))


@pytest.fixture(scope="module")
def pipeline():
    trained = train_model(TrainingSet.of(cohort()), PROCEDURE, Recipe(paths=("proxy",)))
    card, bundle = package_model(trained, METHOD.pipeline())
    return METHOD.pipeline(LoadedModel(uuid4(), Bundle.from_bytes(bundle.to_bytes()), card))


def test_three_cases_teach_phases_and_a_bleed_within_one(detector):
    case = example(0.5, 500)
    probabilities = detector.probabilities(case.recording)
    assert ((probabilities > 0.5) == case.events).mean() > 0.98
    assert detector.unsure(probabilities).mean() < 0.05


@pytest.mark.parametrize(
    "samples", [slice(80), slice(80, 160), slice(160, 240), slice(215, 235), slice(100, 101)]
)
def test_a_part_gets_the_phases_that_it_has_in_the_whole(detector, samples):
    signals, targets = signals_of(0.5, 501, 240)
    recording = recording_of(signals)
    in_whole = detector.probabilities(recording)[samples]
    alone = detector.probabilities(part_of(recording, samples))
    assert ((alone > 0.5) == (in_whole > 0.5)).mean() > 0.98
    assert event_accuracy(alone, targets[samples]) > 0.95


def test_events_need_no_fixed_order_and_time_with_none_is_not_unsure():
    orders = [[0, 1, NOTHING, 2, 0], [2, NOTHING, 1, 0, 1], [1, 2, 0, NOTHING, 2]]
    detector = trained_on([case_of(order, seed) for seed, order in enumerate(orders)])
    case = case_of([NOTHING, 0, 2, 1, NOTHING, 1], 9)
    probabilities = detector.probabilities(case.recording)
    assert ((probabilities > 0.5) == case.events).all(1).mean() > 0.95
    assert detector.unsure(probabilities).mean() < 0.05


def test_confidence_is_about_as_high_as_accuracy_on_new_patients():
    cases = [case_of([0, 1, 2, 3], seed, noise=4, patient=5) for seed in range(48)]
    detector, unseen = trained_on(cases[:8]), cases[8:]
    probabilities = np.vstack([detector.probabilities(case.recording) for case in unseen])
    targets = np.vstack([case.events for case in unseen])
    accuracy, unsure = event_accuracy(probabilities, targets), detector.unsure(probabilities)
    assert accuracy < 0.9
    assert probabilities.max(1).mean() == pytest.approx(accuracy, abs=0.12)
    assert event_accuracy(probabilities[unsure], targets[unsure]) < accuracy - 0.1


def test_a_cases_own_labels_never_reach_the_member_that_reads_it(detector):
    first, *others = cohort(3)
    mislabelled = trained_on([replace(first, events=np.roll(first.events, 1, axis=1)), *others])
    mislabelled.calibration = detector.calibration  # which all members share
    for case_id, same in ((first.id, True), (None, False)):
        before, after = (d.probabilities(first.recording, case_id) for d in (detector, mislabelled))
        assert np.allclose(before, after, atol=1e-5) == same


def test_one_event_throughout_every_case_is_learned():
    detector = trained_on([case_of([1, 1, 1, 1], seed) for seed in range(3)])
    assert (detector.probabilities(case_of([1, 1, 1, 1], 9).recording) == [0, 1, 0, 0]).all()


@pytest.mark.parametrize(
    ("probabilities", "unsure"),
    [
        ([0.9, 0.1, 0, 0], False),
        ([0.9, 0.1, 0, 0.8], False),
        ([0.1, 0.1, 0, 0], False),
        ([0.6, 0.4, 0, 0], True),
        ([0.3, 0.3, 0.3, 0], True),
        ([0.9, 0.1, 0, 0.6], True),
    ],
)
def test_a_sample_is_unsure_unless_all_that_is_said_of_it_is_sure(detector, probabilities, unsure):
    assert detector.unsure(np.array([probabilities])).tolist() == [unsure]


def test_an_unsure_stretch_is_reported_and_names_no_moment(pipeline, monkeypatch):
    signals, targets = signals_of(0.6, 11)
    signals["field"].values[40:44, 1:4] = [-4.5, -4, 0.95]

    def unsure_and_fogged_moment():
        findings, _ = assess(pipeline, recording_of(signals))
        (fogged,) = (moment for moment in findings.moments.weakest if 40 <= moment.time < 44)
        return [(stretch.start, stretch.end) for stretch in findings.unsure], fogged.event

    monkeypatch.setattr(pipeline.model.bundle.detector, "probabilities", lambda *_: targets)
    assert unsure_and_fogged_moment() in (([], "Dissection"), ([], "Bleeding"))
    targets[35:50] = [0.4, 0.6, 0, 0]
    assert unsure_and_fogged_moment() == ([(35, 50)], None)


def test_a_bundle_keeps_the_detector_and_a_later_format_is_refused(detector):
    data = Bundle("resnet18", {}, detector, None, {}).to_bytes()
    restored, case = Bundle.from_bytes(data).detector, cohort(3)[0]
    for case_id in (case.id, None):
        before, after = (d.probabilities(case.recording, case_id) for d in (detector, restored))
        np.testing.assert_allclose(before, after, atol=1e-6)

    written, later = zipfile.ZipFile(io.BytesIO(data)), io.BytesIO()
    manifest = json.loads(written.read(MANIFEST))
    assert manifest["format"] == FORMAT > 1
    with zipfile.ZipFile(later, "w") as archive:
        archive.writestr(MANIFEST, json.dumps(manifest | {"format": FORMAT + 1}))
        archive.writestr(WEIGHTS, written.read(WEIGHTS))
    with pytest.raises(ModelError, match="newer Surgiscore"):
        Bundle.from_bytes(later.getvalue())


def test_a_bench_procedure_gets_the_whole_case_detector_which_is_never_unsure(monkeypatch):
    monkeypatch.setattr("models.events.whole_case_training.LEAST_STEPS", 12)
    cases = TrainingSet.of(cohort(3))
    assert isinstance(train_events(cases, PROCEDURE, Recipe()), PhaseDetector)
    trained = train_events(cases, PROCEDURE.model_copy(update={"in_body": False}), Recipe())
    restored = Bundle.from_bytes(Bundle("resnet18", {}, trained, None, {}).to_bytes()).detector
    assert isinstance(restored, WholeCaseDetector)
    assert not restored.unsure(np.full((5, len(CLASSES)), 0.25)).any()


def with_instruments(case):
    """The instruments show the phase plainly, and the whole picture shows nothing."""
    signals = case.recording.signals
    blank = replace(signals["visual"], values=np.zeros_like(signals["visual"].values))
    looks = replace(signals["visual"], values=np.asarray(case.events, np.float16))
    seen = {**signals, "visual": blank, "instruments": looks}
    return replace(case, recording=replace(case.recording, signals=seen))


def test_the_instruments_are_read_only_if_every_case_has_them():
    plain = [case_of([0, 1, 2], seed) for seed in range(4)]
    *labelled, new = map(with_instruments, plain)
    reading = train_detector(labelled, CLASSES, in_body=True, also_for=[new])
    assert "instruments" in reading.signals
    assert event_accuracy(reading.probabilities(new.recording), new.events) > 0.95
    without = train_detector(labelled, CLASSES, in_body=True, also_for=plain[-1:])
    assert "instruments" not in without.signals
