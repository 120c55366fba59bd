"""Statistics of how two hands move, each written as a series over time whose mean it is.

A model of such statistics then gives a score sequence too, and shows when points were lost.
"""

from functools import partial

import numpy as np
from scipy.ndimage import uniform_filter1d

from models.features import Array
from models.recording import Recording

FLOW_GRID = 4
GESTURE_SECONDS = 1.4  # over which a movement counts as direct, or the hands as working together


def _log_mean(series: Array) -> Array:
    """The log of the mean, spread over time by each sample's first-order effect on it."""
    mean = series.mean()
    return np.log(mean + 1e-9) + (series - mean) / (mean + 1e-9)


def _change(series: Array) -> Array:
    return np.diff(series, axis=0, prepend=series[:1])


def _size(vectors: Array) -> Array:
    return np.linalg.norm(vectors, axis=1)


def _standardised(series: Array) -> Array:
    return (series - series.mean()) / (series.std() + 1e-9)


def _hands_from_kinematics(rows: Array) -> list[tuple[Array, Array, Array]]:
    return [
        (hand[:, :3], _change(hand[:, :3]), _size(_change(hand[:, :3])))
        for hand in np.split(rows, 2, axis=1)
    ]


def _hands_from_flow(rows: Array) -> list[tuple[Array, Array, Array]]:
    """Each half of the picture stands in for a hand."""
    hands = []
    for half in np.split(rows.reshape(-1, 3, FLOW_GRID, FLOW_GRID), 2, axis=3):
        distance = half[:, 2] + 1e-9
        cells = np.moveaxis(np.indices(distance.shape[1:]), 0, -1)
        centre = np.einsum("tyx,yxd->td", distance, cells) / distance.sum((1, 2))[:, None]
        hands.append((centre, half[:, :2].mean((2, 3)), distance.mean((1, 2))))
    return hands


def motion_statistics(recording: Recording, kinematics: bool) -> Array:
    """Usable samples x statistics, each signed so that more of it is expected of more skill."""
    if kinematics:
        hands = _hands_from_kinematics(recording.rows("kinematics").astype(float))
    else:
        hands = _hands_from_flow(recording.rows("flow").astype(float))
    smooth = partial(uniform_filter1d, size=max(2, round(GESTURE_SECONDS * recording.rate)), axis=0)
    duration = np.full(len(hands[0][0]), np.log(recording.working_seconds))
    columns = [-duration]
    for position, velocity, speed in hands:
        pace = _log_mean(speed)
        reach = _log_mean(_size(position - position.mean(0)) ** 2) / 2
        starts = np.maximum(_change((speed > speed.mean()).astype(float)), 0)
        columns += [
            reach - (pace + duration),  # economy: a short path for the space covered
            -(_log_mean(starts + 1 / len(starts)) + duration),  # few separate movements
            _log_mean((speed - speed.mean()) ** 2) / 2 - pace,  # either moving or still
        ]
        if kinematics:  # in flow, these mostly show the camera's distance and the tool's size
            columns += [pace, reach, _log_mean(_size(smooth(velocity))) - pace]  # last: direct
    left, right = (speed for _, _, speed in hands)
    columns.append(_standardised(left) * _standardised(right))  # the hands work together
    columns.append(_standardised(smooth(left)) * _standardised(smooth(right)))
    return np.column_stack(columns)
