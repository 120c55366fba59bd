"""Training, scoring and the stored bundle, on generated features."""

import io
import zipfile
from dataclasses import replace
from uuid import uuid4

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.core.settings import Settings
from app.procedures.catalogue import built_in
from app.procedures.schemas import Paths, Scale
from models.bundle import Bundle
from models.errors import ModelError
from models.learning.example import Example, Marks
from models.skill.recipe import Recipe
from models.validation.metrics import spearman
from tests.support.cohort import (
    CLASSES,
    cohort,
    example,
    recording_of,
    signals_of,
    with_ratings_flipped,
)
from worker.analysis.assessment import assess
from worker.analysis.learning import recipe_for, train_model
from worker.analysis.methods import method_for
from worker.analysis.model_card import package_model
from worker.analysis.pipeline import LoadedModel
from worker.analysis.training_set import TrainingSet

PROCEDURE = built_in()["demo"].model_copy(
    update={
        "scale": Scale(low=2, high=10, items=["handling", "flow"]),
        "paths": Paths(motion="optical_flow"),
    }
)
METHOD = method_for(Settings(), PROCEDURE)
OUTSIDE = [0, 0, 1]


@pytest.fixture(scope="module")
def trained():
    return train_model(TrainingSet.of(cohort()), PROCEDURE, recipe_for(PROCEDURE))


@pytest.fixture(scope="module")
def pipeline(trained):
    """With the model as a worker has it: read back from its stored form."""
    card, bundle = package_model(trained, METHOD.pipeline())
    return METHOD.pipeline(LoadedModel(uuid4(), Bundle.from_bytes(bundle.to_bytes()), card))


def held_out_by(examples, recipe):
    return train_model(TrainingSet(rated=examples), PROCEDURE, recipe).held_out


def test_new_cases_are_ranked_by_skill_and_lie_in_their_intervals(pipeline):
    skills = np.linspace(0.15, 0.75, 10)
    scores = [
        assess(pipeline, example(skill, 100 + n).recording)[0].grs for n, skill in enumerate(skills)
    ]
    assert spearman([grs.value for grs in scores], skills) > 0.9
    assert (
        sum(grs.low <= 2 + 8 * skill <= grs.high for grs, skill in zip(scores, skills, strict=True))
        >= 8
    )


@given(st.floats(0, 1), st.integers(0, 999), st.integers(50, 150), st.integers(0, 15))
def test_sequences_add_up_to_the_grs(pipeline, skill, seed, length, outside):
    signals, _ = signals_of(skill, seed, length)
    signals["view"].values[20 : 20 + outside] = OUTSIDE
    findings, sequences = assess(pipeline, recording_of(signals))
    paths = sequences.paths.values()
    assert sum(p.share * sum(p.weighted) for p in paths) == pytest.approx(findings.grs.value)
    assert sum(p.share for p in paths) == pytest.approx(1)
    assert 2 <= findings.grs.low <= findings.grs.value <= findings.grs.high <= 10
    for name, path in sequences.paths.items():
        assert sum(path.weight) == pytest.approx(1)
        assert sum(path.weighted) == pytest.approx(findings.paths[name].score)
        assert [
            (s or 0) * w for s, w in zip(path.score, path.weight, strict=True)
        ] == pytest.approx(path.weighted)
        assert path.score[20 : 20 + outside] == [None] * outside
        assert all(2 <= score <= 10 for score in path.score if score is not None)


def test_what_is_seen_outside_the_body_changes_nothing(pipeline):
    def findings_with(noise):
        signals, _ = signals_of(0.5, 7)
        for name in ("visual", "tool", "flow"):
            signals[name].values[30:45] += noise
        signals["flow"].values[45] += noise  # the jump back in
        signals["field"].values[30:45] = [0.9, noise, noise, noise, noise, 0]
        signals["view"].values[30:45] = OUTSIDE
        return assess(pipeline, recording_of(signals))

    assert findings_with(0) == findings_with(5)
    assert findings_with(0)[0].measures["time_out_of_body"].value == 15


def test_overlapping_events_are_both_detected(trained):
    case = example(0.5, 500)
    probabilities = trained.detector.probabilities(case.recording)
    assert ((probabilities > 0.5) == case.events).mean() > 0.95
    found = {name: (a, b) for (name, a, b), _ in trained.detector.spans(probabilities, 1)}
    assert found.keys() == set(CLASSES)
    assert found["Dissection"][0] - 1 <= found["Bleeding"][0] < found["Dissection"][1]


def test_a_training_case_gets_its_held_out_score(trained, pipeline):
    for case, held_out in zip(trained.cases.rated, trained.held_out.model.scores, strict=True):
        findings, _ = assess(pipeline, case.recording, case.id)
        assert findings.model.held_out
        assert findings.grs.value == pytest.approx(2 + 8 * held_out, abs=1e-4)


def test_a_surgeons_own_labels_never_reach_their_held_out_scores():
    examples, recipe = cohort(), Recipe(paths=("tool", "proxy", "motion", "economy"))
    theirs = np.array([case.surgeon == "S0" for case in examples])
    changed = [
        replace(with_ratings_flipped(case), clearness=0) if own else case
        for case, own in zip(examples, theirs, strict=True)
    ]
    before, after = (held_out_by(each, recipe).model.scores for each in (examples, changed))
    assert (before[theirs] == after[theirs]).all()
    assert np.abs(before - after)[~theirs].max() > 0.01


def test_an_item_is_scored_only_if_the_model_can_tell_it(pipeline):
    """Every rater gave every case the same for flow."""
    findings, _ = assess(pipeline, example(0.7, 200).recording)
    assert list(findings.items) == list(pipeline.model.card.items) == ["handling"]
    handling = findings.item_intervals["handling"]
    assert handling.low < 1 + 4 * 0.7 < handling.high < handling.low + 1.5


def test_a_long_case_is_learned_whole_and_scored_at_every_sample():
    """Skill shows only in one stretch, far from the start of a case of ten windows."""

    def case(skill, seed):
        signals, _ = signals_of(0.5, seed, 1280)
        signals["tool"].values[900:960, :25] += 0.8 * (1 - skill)
        marks = (Marks("rater", skill),)
        return Example(str(seed), recording_of(signals), f"S{seed % 8}", marks)

    skills = np.random.default_rng(0).uniform(0.1, 0.9, 32).tolist()
    cases = [case(skill, seed) for seed, skill in enumerate(skills)]
    trained = train_model(TrainingSet(cases[:24]), PROCEDURE, Recipe(paths=("tool", "economy")))
    results = [trained.skill.score(each.recording, None) for each in cases[24:]]
    assert spearman([result.value for result in results], skills[24:]) > 0.8
    assert len(results[0].paths["tool"].score) == 1280


def test_with_no_event_labels_the_other_paths_train():
    trained = train_model(TrainingSet(rated=cohort()), PROCEDURE, Recipe(paths=("proxy", "event")))
    assert trained.skill.scorer.recipe.paths == ("proxy",)
    assert "needs 3 cases with event labels" in trained.notes[0]


def spoil(name, rows, change):
    signals, _ = signals_of(0.5, 3)
    signals[name].values[rows] = change(signals[name].values[rows])
    return signals


def with_a_gap():
    signals, _ = signals_of(0.5, 3)
    signals["field"].decoded[10:40] = False
    return signals


@pytest.mark.parametrize(
    ("signals", "reason"),
    [
        (spoil("field", slice(None), lambda rows: 0), "Only 0% of the video"),
        (spoil("field", slice(50), lambda rows: 0), "Only 38% of the video"),
        (spoil("visual", slice(None), lambda rows: rows + 2), "looks unlike"),
        (spoil("visual", slice(None), lambda rows: rows.mean(0)), "frozen"),
        (with_a_gap(), "38% of the video could not be decoded"),
        (signals_of(0.5, 3, 400)[0], "lasts 400 s"),
    ],
)
def test_a_score_without_grounds_is_withheld(pipeline, signals, reason):
    findings, sequences = assess(pipeline, recording_of(signals))
    assert findings.grs is None and reason in findings.unscored_reason
    assert not sequences.paths and not findings.items and not findings.moments.weakest


def test_the_weakest_moment_is_where_the_field_fogs(pipeline):
    signals, _ = signals_of(0.6, 11)
    signals["field"].values[40:44, 1:4] = [-4.5, -4, 0.95]
    findings, _ = assess(pipeline, recording_of(signals))
    fogged = next(moment for moment in findings.moments.weakest if moment.path == "proxy")
    assert (
        40 <= fogged.time < 44 and fogged.effect < 0 and fogged.event in ("Dissection", "Bleeding")
    )
    assert fogged.reason == "A poor view of the field"


def test_a_moment_must_stand_out_from_noise_and_be_watchable(pipeline):
    signals, _ = signals_of(0.6, 11)
    assert "proxy" not in [
        m.path for m in assess(pipeline, recording_of(signals))[0].moments.weakest
    ]
    signals["field"].values[40:44, 1:4] = [-4.5, -4, 0.95]
    recording = recording_of(signals)
    hidden = replace(recording, playable=(recording.times < 40) | (recording.times >= 44))
    assert not [
        m for m in assess(pipeline, hidden)[0].moments.weakest if m.end > 39 and m.start < 45
    ]


def test_a_bundle_is_json_and_safetensors_only(pipeline):
    data = pipeline.model.bundle.to_bytes()
    assert zipfile.ZipFile(io.BytesIO(data)).namelist() == ["manifest.json", "weights.safetensors"]
    with pytest.raises(ModelError, match="damaged"):
        Bundle.from_bytes(data[:-2000])
