"""Turns a recording and a model into the assessment and the sequences that users read."""

from importlib.metadata import version
from typing import Any, NamedTuple

from app.assessments.phases import add_detected_phases
from app.assessments.schemas import (
    Coverage,
    DetectedEvent,
    Findings,
    Interval,
    MeasureOut,
    ModelUsed,
    PathScore,
    PathSequences,
    Sequences,
    Stretch,
)
from app.procedures.schemas import Procedure
from models.arrays import Array, listed, runs
from models.features.recording import Recording
from models.skill.model import SkillResult
from worker.analysis.pipeline import LoadedModel, Pipeline, lacking_signals

VERSION = version("surgiscore")
NO_MODEL = (
    "No skill model is active for this procedure. "
    "Rate some of its cases, then train and activate one."
)
SYNTHETIC = "Synthetic: this model learned from generated video and says nothing of real skill."
UNPROVEN = (
    "This model did not beat the duration-only and mean-rating baselines on unseen surgeons. "
    "An admin forced its activation."
)
ONLY_DURATION = (
    "This model has not been shown to tell anything beyond how long the operation took. "
    "Read its score as one of speed."
)


class Assessed(NamedTuple):
    """A case's assessment: its findings, and its values at each sample."""

    findings: Findings
    sequences: Sequences


def assess(pipeline: Pipeline[Any], recording: Recording, case_id: str | None = None) -> Assessed:
    """Returns what the pipeline, and its model if it has one, make of a case.

    If `case_id` is that of a training case, only the members that never saw its surgeon are used.
    """
    findings = Findings(
        procedure=pipeline.procedure.name,
        version=VERSION,
        unscored_reason=NO_MODEL,
        measures={"duration": MeasureOut(value=recording.seconds, unit="seconds")},
        coverage=_coverage(recording),
    )
    samples = len(recording.usable)
    sequences = Sequences(
        time=recording.times.round(3).tolist(),
        usable=recording.usable.tolist(),
        playable=None if recording.playable is None else recording.playable.tolist(),
        clearness=[None] * samples,
        tool_motion=[None] * samples,
    )
    pipeline.describe(recording, findings, sequences)
    if pipeline.model and (result := _apply(pipeline.model, recording, case_id, findings)):
        _add_scores(result, recording, pipeline.procedure, findings, sequences)
        pipeline.explain(result, recording, findings)
    add_detected_phases(findings, sequences)
    return Assessed(findings, sequences)


def _apply(
    model: LoadedModel, recording: Recording, case_id: str | None, findings: Findings
) -> SkillResult | None:
    """Adds the model's events and warnings. Returns its score, or records why there is none."""
    card, detector, skill = model.card, model.bundle.detector, model.bundle.skill
    findings.model = ModelUsed(
        id=model.id,
        backbone=card.backbone,
        paths=card.paths,
        synthetic=card.synthetic,
        beats_baselines=card.beats_baselines,
        held_out=bool(skill and case_id in skill.unseen_by),
        adds_to_duration=card.adds_to_duration,
    )
    if card.synthetic:
        findings.warnings.append(SYNTHETIC)
    if skill and recording.shortfall:
        findings.unscored_reason = recording.shortfall
        return None
    if lacking := lacking_signals(recording, model.bundle.signals):
        findings.unscored_reason = f"The model learned from {lacking}, and this case has none."
        return None
    if skill and (objection := skill.objection(recording)):
        findings.unscored_reason = objection
        return None

    probabilities = None
    if detector and recording.usable.any():
        probabilities = detector.probabilities(recording, case_id)
        spans = detector.spans(probabilities * recording.decoded[:, None], recording.rate)
        findings.events = [
            DetectedEvent(
                event=event, start=start, end=min(end, recording.seconds), confidence=confidence
            )
            for (event, start, end), confidence in spans
        ]
        findings.unsure = _stretches(detector.unsure(probabilities) & recording.decoded, recording)
    if not skill:
        return None
    findings.unscored_reason = None
    if not card.beats_baselines:
        findings.warnings.append(UNPROVEN)
    elif card.adds_to_duration is False:
        findings.warnings.append(ONLY_DURATION)
    return skill.score(recording, probabilities, case_id)


def _add_scores(
    result: SkillResult,
    recording: Recording,
    procedure: Procedure,
    findings: Findings,
    sequences: Sequences,
) -> None:
    scale = procedure.scale
    points = scale.points
    findings.grs = Interval(
        value=points(result.value), low=points(result.low), high=points(result.high)
    )
    findings.items = {name: points(item) / len(scale.items) for name, item in result.items.items()}
    for name, bounds in result.item_bounds.items():
        low, high = (points(bound) / len(scale.items) for bound in bounds)
        findings.item_intervals[name] = Interval(value=findings.items[name], low=low, high=high)
    if procedure.in_body and result.clearness is not None:
        sequences.clearness = listed(recording.on_clock(result.clearness), 4)
    for name, path in result.paths.items():
        score = scale.low + scale.span * path.score
        findings.paths[name] = PathScore(score=points(path.total), share=path.share)
        sequences.paths[name] = PathSequences(
            share=path.share,
            score=listed(recording.on_clock(score)),
            weight=recording.on_clock(path.weight, 0).tolist(),
            weighted=recording.on_clock(score * path.weight, 0).tolist(),
        )


def _stretches(flags: Array, recording: Recording) -> list[Stretch]:
    return [
        Stretch(start=start / recording.rate, end=min(stop / recording.rate, recording.seconds))
        for start, stop in runs(flags)
    ]


def _coverage(recording: Recording) -> Coverage:
    return Coverage(
        duration_seconds=recording.seconds,
        sample_rate=recording.rate,
        samples=len(recording.usable),
        usable_samples=int(recording.usable.sum()),
        missing=_stretches(~recording.decoded, recording),
        out_of_body=_stretches(recording.outside, recording),
        through_trocar=_stretches(recording.elsewhere & ~recording.outside, recording),
    )
