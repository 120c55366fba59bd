"""The parts of an assessment that only endoscopic video has."""

from collections.abc import Mapping

import numpy as np

from app.assessments.definitions import DEFINITIONS, MASK_CHANGE, explain
from app.assessments.schemas import (
    Episode,
    Findings,
    MeasureOut,
    Sequences,
    Stretch,
)
from app.assessments.totals import Totals
from app.procedures.schemas import Procedure
from models.arrays import Array, listed
from models.features.recording import Recording
from models.instruments.motion import mask_change, movement_rates
from models.scene.clearness import Clearness
from models.scene.episodes import EPISODE_RULES, find_episodes
from worker.analysis.pipeline import LoadedModel

MEASURED_SIGNALS = ("tool", "field", "tips", "obscuration")


def add_measures(
    recording: Recording,
    procedure: Procedure,
    findings: Findings,
    sequences: Sequences,
    model: LoadedModel | None = None,
) -> None:
    """Adds the measures that need no ratings. One that no sample supports is left out.

    Under a `model` from 0.1.0, `field_clearness` and `tool_motion` stay as that release had them.
    """
    rates = movement_rates(recording) | _add_obscuration(recording, findings, sequences)
    sequences.rates = {name: _where_usable(each, recording) for name, each in rates.items()}
    totals = Totals(findings.coverage, sequences.usable, sequences.rates)
    for name, total in totals.over([Stretch(start=0, end=recording.seconds)]).items():
        findings.measures[name] = MeasureOut(**dict(total))

    if procedure.in_body:
        outside = min(recording.outside.sum() / recording.rate, recording.seconds)
        findings.measures["time_out_of_body"] = _measure("time_out_of_body", outside)
    if procedure.in_body and recording.usable.any():
        scorer = Clearness() if is_released(model) else Clearness.default_for([recording])
        clearness = scorer.of(recording)
        findings.measures["field_clearness"] = _measure("field_clearness", clearness.mean())
        sequences.clearness = listed(recording.on_clock(clearness), 4)
    if is_released(model) or "tips" not in recording.signals:
        _add_mask_change(recording, findings, sequences)
    elif travel := findings.measures.get("instrument_travel"):
        speed = travel.value / findings.measures["operating_time"].value
        findings.measures["tool_motion"] = _measure("tool_motion", speed)
        sequences.tool_motion = sequences.rates["instrument_travel"]
    findings.measures = explain(findings.measures)


def measuring_method(
    identities: Mapping[str, str], recording: Recording, model: LoadedModel | None
) -> str:
    """Returns a text that is the same for cases whose measures `add_measures` makes alike."""
    read = [identities[name] for name in MEASURED_SIGNALS if name in recording.signals]
    return f"{read} {is_released(model)}"


def is_released(model: LoadedModel | None) -> bool:
    return model is not None and model.bundle.format == 1


def _measure(name: str, value: float) -> MeasureOut:
    return MeasureOut(value=value, unit=DEFINITIONS[name].unit)


def _where_usable(rates: Array, recording: Recording) -> list[float | None]:
    return listed(np.where(recording.usable, rates, np.nan), 4)


def _add_obscuration(
    recording: Recording, findings: Findings, sequences: Sequences
) -> dict[str, Array]:
    """Adds blood and smoke as series and as episodes. Returns the rate of the time under each."""
    if "obscuration" not in recording.signals:
        return {}
    blood, smoke = recording.on_clock(recording.rows("obscuration", ["blood", "smoke"])).T
    sequences.blood, sequences.smoke = listed(blood, 4), listed(smoke, 4)
    if not recording.usable.any():
        return {}
    rates, rate = {}, recording.rate
    for kind, rule in EPISODE_RULES.items():
        series = recording.on_clock(recording.rows("obscuration", [rule.column])[:, 0])
        under = rates[f"time_under_{kind}"] = np.zeros(len(series))
        for start, stop in find_episodes(series, rate, rule):
            under[start:stop] = 1
            peak = start + series[start:stop].argmax()
            end = min(stop / rate, recording.seconds)
            findings.episodes.append(
                Episode(kind=kind, start=start / rate, end=end, peak_time=peak / rate)
            )
    findings.episodes.sort(key=lambda episode: episode.start)
    return rates


def _add_mask_change(recording: Recording, findings: Findings, sequences: Sequences) -> None:
    change = mask_change(recording)
    if not np.isnan(change).all():
        findings.measures["tool_motion"] = MeasureOut(
            value=np.nanmean(change), unit=MASK_CHANGE.unit
        )
        sequences.tool_motion = listed(change, 5)
