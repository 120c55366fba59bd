"""The parts of an assessment, and of a model's card, that only open surgery has."""

from collections.abc import Sequence

import numpy as np

from app.assessments.schemas import Findings, MeasureOut, MetricEffect, Moment, Moments, Sequences
from app.training.card import BehaviourMetricSummary
from models.behaviour.recording import PoseRecording
from models.learning.example import Example
from models.learning.raters import fair_ratings
from models.skill.model import SkillModel, SkillResult
from models.skill.moments import COUNT, NEGLIGIBLE
from models.skill.regression_scorer import RegressionScorer
from models.validation.intervals import correlation
from models.validation.surgeons import Surgeons
from worker.analysis.open_surgery.summary import summarise
from worker.analysis.pipeline import LoadedModel


def add_behaviour(recording: PoseRecording, findings: Findings, sequences: Sequences) -> None:
    """Adds what needs no model: the stitches, the metrics, and the tracks of hands and neck."""
    behaviour = recording.behaviour
    findings.behaviour = summarise(behaviour)
    findings.behaviour.kind = recording.kind
    findings.behaviour.shortfall = recording.shortfall
    findings.unscored_reason = recording.shortfall or findings.unscored_reason
    findings.warnings += behaviour.poses.notes
    if not behaviour.poses.fault:  # or they would be ranked among the site's sound ones
        findings.measures |= {
            name: MeasureOut(value=value, unit=behaviour.unit(name))
            for name, value in behaviour.values.items()
        }
    sequences.tracks = {
        part.replace("body", "neck"): [
            None if np.isnan(point[0]) else [float(f"{value:.6g}") for value in point]
            for point in path.points.tolist()
        ]
        for part, path in behaviour.paths.items()
    }


def explain_score(
    model: LoadedModel, result: SkillResult, recording: PoseRecording, findings: Findings
) -> None:
    """Adds what each metric and each stitch did to the score."""
    if not (path := result.paths.get("behaviour")):
        return
    assert findings.behaviour
    card = model.card
    scale = card.definition.scale
    effects = {name: float(series.sum()) for name, series in path.effects.items()}
    findings.behaviour.baseline = scale.points(path.total - sum(effects.values()))
    findings.behaviour.metrics = {
        name: MetricEffect(
            effect=effect * scale.span,
            share=card.metrics[name].share,
            correlation=card.metrics[name].spearman.value,
        )
        for name, effect in effects.items()
    }
    gains = recording.on_clock(path.share * path.weight * (path.score - path.total), 0)
    stitches = [
        Moment(
            **dict(stitch),
            time=stitch.start,
            path="behaviour",
            event=f"Stitch {number}",
            effect=gains[first:last].sum() * scale.span,
        )
        for number, (stitch, (first, last)) in enumerate(
            zip(findings.behaviour.cycles, recording.behaviour.cycles, strict=True), 1
        )
    ]
    stitches.sort(key=lambda stitch: stitch.effect)
    findings.moments = Moments(
        strongest=[stitch for stitch in stitches[::-1][:COUNT] if stitch.effect > NEGLIGIBLE],
        weakest=[stitch for stitch in stitches[:COUNT] if stitch.effect < -NEGLIGIBLE],
    )


def summarise_metrics(
    skill: SkillModel, rated: Sequence[Example[PoseRecording]]
) -> dict[str, BehaviourMetricSummary]:
    """Returns the paper's table S1, with signs, for the metrics that every case has."""
    cases = [example.recording.behaviour.values for example in rated]
    ratings = fair_ratings(rated)
    surgeons = Surgeons([example.surgeon or "" for example in rated])
    assert isinstance(skill.scorer, RegressionScorer)
    shares = skill.scorer.statistic_shares("behaviour")
    summaries = {}
    for name in cases[0]:
        if all(name in case for case in cases):
            values = np.array([case[name] for case in cases])
            summaries[name] = BehaviourMetricSummary(
                share=shares.get(name, 0), spearman=correlation(values, ratings, surgeons)
            )
    return summaries
