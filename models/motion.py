"""Statistics of how two hands move, each written as a series over time whose mean it is.

A linear model of such statistics is then a score sequence too, and shows when points were lost.
"""

import numpy as np

from models.features import Array
from models.recording import Recording

FLOW_GRID = 4
IDLE_BELOW = 0.3  # of the hand's mean speed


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
        cells = np.stack(np.indices(distance.shape[1:]), -1)
        centre = np.einsum("tyx,yxd->td", distance, cells) / distance.sum((1, 2))[:, None]
        hands.append((centre, half[:, :2].mean((2, 3)), distance.mean((1, 2))))
    return hands


def motion_statistics(recording: Recording, kinematics: bool) -> Array:
    """Usable samples x statistics."""
    if kinematics:
        hands = _hands_from_kinematics(recording.rows("kinematics").astype(float))
    else:
        hands = _hands_from_flow(recording.rows("flow").astype(float))
    duration = np.full(len(hands[0][0]), np.log(recording.working_seconds))
    columns = [duration]
    for position, velocity, speed in hands:
        pace = _log_mean(speed)
        moving = speed > IDLE_BELOW * speed.mean()
        starts = np.maximum(_change((speed > speed.mean()).astype(float)), 0) + 1e-3
        columns += [
            pace,
            pace + duration,  # path length
            _log_mean(speed**2) / 2 - pace,  # unevenness
            _log_mean(_size(_change(velocity))) - pace,  # roughness
            moving.astype(float),
            _log_mean(starts) + duration,  # number of movements
            _log_mean(_size(position - position.mean(0)) ** 2) / 2,  # working volume
        ]
    left, right = (speed for _, _, speed in hands)
    columns.append(_standardised(left) * _standardised(right))  # coordination
    return np.column_stack(columns)
