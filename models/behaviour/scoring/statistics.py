"""The behaviour metrics as the regression reads them: signed, and stitch by stitch."""

from collections.abc import Sequence

import numpy as np

from models.arrays import Array
from models.behaviour.analysis import METRICS, Behaviour
from models.behaviour.recording import PoseRecording
from models.skill.family import Statistics
from models.skill.regression import Column

PATH = "behaviour"
_RATIOS = ("stitch_time", "travel", "smoothness")  # twice as much is as bad at any level
_COUNTS = ("body_movement", "head_movement")


def shared_metrics(cases: Sequence[Behaviour]) -> list[str]:
    """Returns the metrics that every case has, and of which more is known to be better or worse."""
    return [
        name
        for name, (_, sign) in METRICS.items()
        if sign != 0 and all(name in case.values for case in cases)
    ]


def signed(name: str, values: Array | float) -> Array:
    """Returns a metric as it is regressed: ratios and counts as logs, and higher for more skill."""
    if name.startswith(_RATIOS):
        values = np.log(np.maximum(values, 1e-9))
    elif name.startswith(_COUNTS):
        values = np.log1p(values)
    return METRICS[name][1] * np.asarray(values)


def metric_vector(behaviour: Behaviour, names: Sequence[str]) -> Array:
    """Returns the named metrics of a case on the signed scale, with NaN for any that it lacks."""
    return np.array([signed(name, behaviour.values.get(name, np.nan)) for name in names])


def stitch_deviations(behaviour: Behaviour, name: str) -> Array:
    """Returns how far each stitch's signed metric lies from their mean, or 0 where it has none."""
    values = signed(name, behaviour.by_cycle.get(name, np.array([np.nan])))
    deviations = np.zeros(max(1, len(behaviour.cycles)))
    if not np.isnan(values).all():
        deviations += np.nan_to_num(values - np.nanmean(values))
    return deviations


def stitch_weights(recording: PoseRecording) -> Array:
    """Returns each usable sample's weight. Each stitch counts equally, and the rest not at all."""
    weights = np.zeros(int(recording.usable.sum()))
    for samples in _stitch_samples(recording):
        weights[samples] = 1 / max(1, samples.stop - samples.start)
    return weights / weights.sum()


def over_stitches(of_stitches: Array, recording: PoseRecording) -> Array:
    """Spreads each stitch's value over its usable samples, keeping the stitches' mean."""
    series = np.full(int(recording.usable.sum()), of_stitches.mean())
    for value, samples in zip(of_stitches, _stitch_samples(recording), strict=True):
        series[samples] = value
    # A stitch with no usable sample has no weight, and must not move the mean.
    return series + of_stitches.mean() - series @ stitch_weights(recording)


def _stitch_samples(recording: PoseRecording) -> list[slice]:
    usable = np.flatnonzero(recording.usable)
    cycles = recording.behaviour.cycles or [(0, len(recording.usable))]
    return [slice(*np.searchsorted(usable, cycle)) for cycle in cycles]


class BehaviourStatistics(Statistics[PoseRecording]):
    def series(self, recording: PoseRecording) -> dict[Column, Array]:
        behaviour = recording.behaviour
        names = shared_metrics([behaviour]) if PATH in self.recipe.paths else []
        return {
            Column(PATH, name, PATH, expected=True): over_stitches(
                value + stitch_deviations(behaviour, name), recording
            )
            for name, value in zip(names, metric_vector(behaviour, names), strict=True)
        }

    def weights(self, path: str, recording: PoseRecording) -> Array:
        return stitch_weights(recording) if path == PATH else super().weights(path, recording)
