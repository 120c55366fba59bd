"""Trains inside one fold, exactly as the service would, and scores the trials held out of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from app.procedures.schemas import Procedure
from models.arrays import Array
from models.errors import ModelError
from models.features.recording import Recording
from models.learning.example import Example
from models.learning.raters import fair_ratings
from models.skill.columns import Readings
from models.skill.family import Scorer
from models.skill.inputs import common_inputs
from models.skill.model import SkillResult
from models.skill.recipe import Recipe
from models.skill.regression import Column
from models.skill.regression_scorer import RegressionScorer
from models.validation.metrics import spearman
from worker.analysis.learning import TrainedModel, train_model
from worker.analysis.training_set import TrainingSet

LEARNED_PATHS = ("visual", "tool", "event")


@dataclass
class Outcome:
    """The scores of one view of one held-out trial, on a scale of 0 to 1."""

    trial: str
    value: float
    low: float
    high: float
    mean_rating: float  # of the trials that its model learned from
    seconds: float
    statistics: dict[Column, float]  # those that are known to go with skill
    paths: dict[str, float]
    items: dict[str, float]
    withheld: bool
    model_beats_baselines: bool | None
    probabilities: Array | None
    targets: Array | None
    channel_correlations: dict[str, list[float]] = field(default_factory=dict)


def run_fold(
    examples: Sequence[Example],
    held_out: Sequence[str],
    procedure: Procedure,
    recipes: Mapping[str, Recipe],
    device: str,
) -> dict[str, list[Outcome]]:
    """Trains each recipe without the held-out trials, and returns its outcomes on them.

    A trial with no kinematics gets a model trained on video alone.
    """
    outcomes: dict[str, list[Outcome]] = {name: [] for name in recipes}
    with_kinematics = next(iter(recipes.values())).kinematics
    training = [example for example in examples if example.id not in held_out]

    def scored_with_kinematics(example: Example) -> bool:
        return with_kinematics and "kinematics" in example.recording.signals

    for kinematics in (True, False):
        tested = [
            example
            for example in examples
            if example.id in held_out and scored_with_kinematics(example) == kinematics
        ]
        if not tested:
            continue
        cases = TrainingSet.of(training, needs={"kinematics"} if kinematics else ())
        if len({example.surgeon for example in cases.rated}) < 2:
            too_few = "A fold has usable trials by fewer than two surgeons."
            raise ModelError(" ".join([too_few, *cases.notes[:1]]))
        detector = None
        for name, recipe in recipes.items():
            recipe = replace(recipe, kinematics=kinematics)
            trained = train_model(cases, procedure, recipe, device, detector=detector)
            detector = trained.detector
            outcomes[name] += [_score(trained, example) for example in tested]
    return outcomes


def _score(trained: TrainedModel, example: Example) -> Outcome:
    assert trained.skill
    recording = example.recording
    probabilities = trained.detector.probabilities(recording) if trained.detector else None
    result = trained.skill.score(recording, probabilities)
    inputs = common_inputs(recording, trained.skill.scorer.recipe, probabilities)
    return Outcome(
        example.id,
        result.value,
        result.low,
        result.high,
        float(fair_ratings(trained.cases.rated).mean()),
        recording.working_seconds,
        _expected_statistics(trained.skill.scorer, recording),
        {name: path.total for name, path in result.paths.items()},
        result.items,
        trained.skill.objection(recording) is not None,
        trained.held_out.beats_baselines if trained.held_out else None,
        probabilities,
        example.events,
        {
            p: channel_correlations(result, inputs[p].numpy())
            for p in ("tool", "event")
            if p in inputs
        },
    )


def _expected_statistics(scorer: Scorer[Any], recording: Recording) -> dict[Column, float]:
    if not isinstance(scorer, RegressionScorer):
        return {}
    readings = Readings.of(recording, None, scorer.recipe, None)
    statistics = readings.of_statistics(scorer.folds[0].statistics)
    return {column: series.mean for column, series in statistics.items() if column.expected}


def channel_correlations(result: SkillResult, channels: Array) -> list[float]:
    """Returns how closely the weighted score sequences follow each input channel.

    This is the paper's equation 10.
    """
    weighted = [p.score * p.weight for name, p in result.paths.items() if name in LEARNED_PATHS]
    return [
        float(np.mean([abs(spearman(sequence, channel)) for sequence in weighted]))
        for channel in channels
    ]
