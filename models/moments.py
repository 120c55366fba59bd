"""Finds the stretches of a case that raise or lower its score the most."""

from dataclasses import dataclass

import numpy as np

from models.features import Array
from models.skill import SkillResult

COUNT = 3
SHARE_OF_CASE = 0.03
LEAST_SAMPLES = 3
NEGLIGIBLE = 1e-5


@dataclass(frozen=True)
class Excerpt:
    path: str
    steps: range  # among the usable samples
    peak: int
    effect: float  # on the GRS, from 0 to 1, against the path's own average


def standout_moments(result: SkillResult, sign: int) -> list[Excerpt]:
    """The strongest moments for a sign of 1, the weakest for -1. No two overlap."""
    names = list(result.paths)
    effects: Array = np.stack(
        [sign * p.share * p.weight * (p.score - p.total) for p in result.paths.values()]
    )
    width = min(effects.shape[1], max(LEAST_SAMPLES, round(effects.shape[1] * SHARE_OF_CASE)))
    running = np.cumsum(np.pad(effects, ((0, 0), (1, 0))), axis=1)
    sums = running[:, width:] - running[:, :-width]
    found: list[Excerpt] = []
    while len(found) < COUNT and sums.max() > NEGLIGIBLE:
        path, start = map(int, np.unravel_index(sums.argmax(), sums.shape))
        peak = start + int(effects[path, start : start + width].argmax())
        steps = range(start, start + width)
        found.append(Excerpt(names[path], steps, peak, sign * float(sums[path, start])))
        sums[:, max(0, start - width + 1) : start + width] = 0
    return found
