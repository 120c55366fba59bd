"""Finds the stretches of a case that raise or lower its score the most."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import median_abs_deviation

from models.arrays import Array
from models.skill.model import PathResult, SkillResult

COUNT = 3  # of the strongest moments, and of the weakest
SHARE_OF_CASE = 0.03  # the length of a moment
LEAST_SAMPLES = 3
NEGLIGIBLE = 1e-5  # an effect on the GRS that is only rounding
LEAST_EFFECT = 0.005  # of the scale: less is not worth a trainee's time
STANDS_OUT = 2.5  # times the path's noise


@dataclass(frozen=True)
class Excerpt:
    """A stretch of a case in which one path moves the GRS."""

    path: str
    steps: range  # among the usable samples
    peak: int
    effect: float  # on the GRS, from 0 to 1, against the path's own average
    statistic: str | None  # the one of its path that did most of that


def standout_moments(
    result: SkillResult, watchable: Array | None
) -> tuple[list[Excerpt], list[Excerpt]]:
    """Returns the strongest and the weakest moments. No two lie close, showing one scene.

    Each stands out from its path's noise, and has only usable samples that are `watchable`. With
    None for that, the greatest are returned whatever they are, as models from 0.1.0 gave them.
    """
    names = list(result.paths)
    effects: Array = np.stack(
        [p.share * p.weight * (p.score - p.total) for p in result.paths.values()]
    )
    width = min(effects.shape[1], max(LEAST_SAMPLES, round(effects.shape[1] * SHARE_OF_CASE)))
    sums = _running_sums(effects, width)
    if watchable is not None:
        sums[np.abs(sums) < np.maximum(STANDS_OUT * _noise(sums, width), LEAST_EFFECT)] = 0
        sums[:, _running_sums(~watchable[None], width)[0] > 0] = 0
    found: dict[int, list[Excerpt]] = {1: [], -1: []}
    for sign in (-1, 1) * COUNT:
        path, start = map(int, np.unravel_index((sign * sums).argmax(), sums.shape))
        if sign * sums[path, start] > NEGLIGIBLE:
            peak = start + int((sign * effects[path, start : start + width]).argmax())
            steps, effect = range(start, start + width), float(sums[path, start])
            statistic = _main_statistic(result.paths[names[path]], steps, sign)
            found[sign].append(Excerpt(names[path], steps, peak, effect, statistic))
            sums[:, max(0, start - 2 * width + 1) : start + 2 * width] = 0
    return found[1], found[-1]


def _noise(sums: Array, width: int) -> Array:
    """Returns each path's deviation from one stretch to the next. A long bleed adds nothing."""
    if sums.shape[1] <= width:
        return np.zeros((len(sums), 1))
    steps = sums[:, width:] - sums[:, :-width]
    return median_abs_deviation(steps, 1, scale="normal")[:, None] / np.sqrt(2)


def _running_sums(rows: Array, width: int) -> Array:
    running = np.cumsum(np.pad(rows, ((0, 0), (1, 0))), axis=1)
    return running[:, width:] - running[:, :-width]


def _main_statistic(path: PathResult, steps: range, sign: int) -> str | None:
    gains = {name: sign * (each[steps].mean() - each.mean()) for name, each in path.effects.items()}
    return max(gains, key=gains.__getitem__, default=None)
