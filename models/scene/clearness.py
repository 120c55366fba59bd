"""Scores how clear the operating field is in each frame."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from models.arrays import Array
from models.features.recording import Recording

# Each cue's value in an ordinary frame, its spread, and its weight with no ratings to learn from.
CLEARNESS_CUES = {
    "detail": (-2.9, 0.4, 0.35),
    "contrast": (-2.65, 0.3, 0.2),
    "haze": (0.57, 0.1, -0.4),
    "blood": (0.15, 0.15, -0.21),
}
# The same for the network's blood and smoke. Colour alone takes a bleed for a clear field, as it is
# glossy and far from grey. Models from 0.1.0, and cases that lack the signal, go without these.
OBSCURATION_CUES = {"blood": (0.21, 0.14, -0.7), "smoke": (0.2, 0.1, -0.8)}
COLOUR_BESIDE_OBSCURATION = 0.6  # the share of their weights that the colour cues then keep
_USUAL, _SPREAD, _PRIOR = np.array([*CLEARNESS_CUES.values(), *OBSCURATION_CUES.values()]).T
_BY_COLOUR = len(CLEARNESS_CUES)
# Each cue's power. Blood levels off, or smoke would raise the score by hiding blood.
_POWERS = (1, 1, 1, 0.5, 0.25, 0.5)
_PRIOR_BIAS = 0.7
PRIOR_STRENGTH = 0.05  # weight of the penalty for leaving the default weights
RANK_STRENGTH = 0.01  # weight of the rank loss
FRAMES_PER_CASE = 400


def _standardised(cues: Array) -> Array:
    cues, count = cues.copy(), cues.shape[1]
    for column in range(count):
        cues[:, column] **= _POWERS[column]
    return (cues - _USUAL[:count]) / _SPREAD[:count]


@dataclass(frozen=True)
class Clearness:
    """Scores each frame from 0 to 1. The defaults need no labels, and read the colour cues."""

    weights: tuple[float, ...] = tuple(_PRIOR[:_BY_COLOUR])
    bias: float = _PRIOR_BIAS

    @classmethod
    def with_obscuration(cls) -> "Clearness":
        return cls((*COLOUR_BESIDE_OBSCURATION * _PRIOR[:_BY_COLOUR], *_PRIOR[_BY_COLOUR:]))

    @classmethod
    def default_for(cls, recordings: Iterable[Recording]) -> "Clearness":
        """Returns the defaults that read the most cues that all the recordings have."""
        if all("obscuration" in recording.signals for recording in recordings):
            return cls.with_obscuration()
        return cls()

    @property
    def reads_obscuration(self) -> bool:
        return len(self.weights) > _BY_COLOUR

    def cues(self, recording: Recording) -> Array:
        """Returns what it reads of each usable sample."""
        cues = recording.rows("field", CLEARNESS_CUES)
        if self.reads_obscuration:
            return np.hstack([cues, recording.rows("obscuration", OBSCURATION_CUES)])
        return cues

    def __call__(self, cues: Array) -> Array:
        return expit(_standardised(cues) @ np.array(self.weights) + self.bias)

    def of(self, recording: Recording) -> Array:
        """Returns the clearness of each usable sample."""
        return self(self.cues(recording))

    def fitted(self, cues_by_case: list[Array], ratings: list[float]) -> "Clearness":
        """Returns a model near this one, fitted to whole-case ratings in 0..1.

        A rank loss also expects a case's first tenth to be clearer than its last. No weight may
        change sign, so smoke or blood can never come to raise the score.
        """
        cases = [
            _standardised(cues[:: max(1, len(cues) // FRAMES_PER_CASE)]) for cues in cues_by_case
        ]
        prior = np.append(self.weights, self.bias)

        def loss(parameters: Array) -> float:
            total = PRIOR_STRENGTH * np.square(parameters - prior).sum()
            for cues, rating in zip(cases, ratings, strict=True):
                scores = expit(cues @ parameters[:-1] + parameters[-1])
                tenth = max(1, len(scores) // 10)
                late_lead = scores[-tenth:].mean() - scores[:tenth].mean()
                total += (scores.mean() - rating) ** 2 + RANK_STRENGTH * np.logaddexp(0, late_lead)
            return float(total)

        signs = [(0, None) if weight > 0 else (None, 0) for weight in self.weights]
        *weights, bias = minimize(loss, prior, bounds=[*signs, (None, None)]).x.tolist()
        return Clearness(tuple(weights), bias)
