"""The motion path: statistics of how two hands move.

Each statistic is written as a series over time whose mean it is. A regression then gives a score
sequence too, and shows when points were lost.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.spatial.distance import cdist

from models.arrays import Array
from models.features.recording import Recording
from models.skill.economy import log_mean

FLOW_GRID = 4
GESTURE_SECONDS = 1.4  # over which a movement counts as direct, or the hands as working together
KERNEL_SHARPNESS = 1.5


def _change(series: Array) -> Array:
    return np.diff(series, axis=0, prepend=series[:1])


def _norm(vectors: Array) -> Array:
    return np.linalg.norm(vectors, axis=1)


def _standardised(series: Array) -> Array:
    return (series - series.mean()) / (series.std() + 1e-9)


def _hands_from_kinematics(rows: Array) -> list[tuple[Array, Array, Array]]:
    """Returns each hand's position, velocity and speed."""
    return [
        (hand[:, :3], _change(hand[:, :3]), _norm(_change(hand[:, :3])))
        for hand in np.split(rows, 2, axis=1)
    ]


def _hands_from_flow(rows: Array) -> list[tuple[Array, Array, Array]]:
    """Returns each hand's position, velocity and speed. Half the picture stands in for a hand."""
    hands = []
    for half in np.split(rows.reshape(-1, 3, FLOW_GRID, FLOW_GRID), 2, axis=3):
        distance = half[:, 2] + 1e-9
        cells = np.moveaxis(np.indices(distance.shape[1:]), 0, -1)
        centre = np.einsum("tyx,yxd->td", distance, cells) / distance.sum((1, 2))[:, None]
        hands.append((centre, half[:, :2].mean((2, 3)), distance.mean((1, 2))))
    return hands


def motion_statistics(recording: Recording, kinematics: bool) -> dict[str, Array]:
    """Returns each statistic at the usable samples, signed so that more is expected of more skill.

    Models from 0.1.0 read them in this order.
    """
    if kinematics:
        hands = _hands_from_kinematics(recording.rows("kinematics").astype(float))
    else:
        hands = _hands_from_flow(recording.rows("flow").astype(float))
    smooth = partial(uniform_filter1d, size=max(2, round(GESTURE_SECONDS * recording.rate)), axis=0)
    duration = np.full(len(hands[0][0]), np.log(recording.working_seconds))
    columns = {"time": -duration}
    for side, (position, velocity, speed) in zip(("left", "right"), hands, strict=True):
        pace = log_mean(speed)
        reach = log_mean(_norm(position - position.mean(0)) ** 2) / 2
        starts = np.maximum(_change((speed > speed.mean()).astype(float)), 0)
        of_hand = {
            "short_path": reach - (pace + duration),  # for the space covered
            "few_movements": -(log_mean(starts + 1 / len(starts)) + duration),
            "moving_or_still": log_mean((speed - speed.mean()) ** 2) / 2 - pace,
        }
        if kinematics:  # in flow, these mostly show the camera's distance and the tool's size
            direct = log_mean(_norm(smooth(velocity))) - pace
            of_hand |= {"pace": pace, "reach": reach, "directness": direct}
        columns |= {f"{name}_{side}": series for name, series in of_hand.items()}
    left, right = (speed for _, _, speed in hands)
    columns["hands_in_step"] = _standardised(left) * _standardised(right)
    columns["hands_together"] = _standardised(smooth(left)) * _standardised(smooth(right))
    return columns


def _rbf_kernel(first: Array, second: Array) -> Array:
    return np.exp(-KERNEL_SHARPNESS * cdist(first, second, "sqeuclidean") / first.shape[1])


@dataclass(frozen=True)
class MotionScore:
    """The motion path of a model from 0.1.0: a linear regression on the statistics.

    A kernel regression corrects what is left, but only near the cases that it has seen.
    """

    centre: Array
    spread: Array
    weights: Array
    bias: Array
    cases: Array
    corrections: Array

    def __call__(self, series: Array) -> Array:
        """Returns a score for each sample. Their mean is the case's score."""
        standard = (series - self.centre) / self.spread
        correction = _rbf_kernel(standard.mean(0, keepdims=True), self.cases) @ self.corrections
        return standard @ self.weights + self.bias + correction
