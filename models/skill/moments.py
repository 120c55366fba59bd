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
STANDS_OUT = 2.5  # times the noise


@dataclass(frozen=True)
class Excerpt:
    """A stretch of a case that moves the GRS."""

    path: str  # the one that does most of that
    steps: range  # among the usable samples
    peak: int
    effect: float  # on the GRS, from 0 to 1, against the case's own average
    statistic: str | None  # the one of its path that did most of that


def standout_moments(result: SkillResult, watchable: Array) -> tuple[list[Excerpt], list[Excerpt]]:
    """Returns the strongest and the weakest moments, by what all the paths win or lose together.

    Each stands out from the noise, of the paths' sum or of one path. All its usable samples are
    `watchable`.
    """
    effects = _effects(result)
    width = _width(effects)
    by_path = _running_sums(effects, width)
    totals = by_path.sum(0)
    tested = np.vstack([by_path, totals])
    stands_out = np.sign(totals) * tested > np.maximum(
        STANDS_OUT * _noise(tested, width), LEAST_EFFECT
    )
    hidden = _running_sums(~watchable[None], width)[0] > 0
    shown = stands_out.any(0) & (np.abs(totals) >= LEAST_EFFECT) & ~hidden
    main_path = (np.sign(totals) * by_path).argmax(0)
    sums = np.zeros_like(by_path)
    sums[main_path[shown], shown] = totals[shown]
    return _greatest(result, effects, sums)


def released_moments(result: SkillResult) -> tuple[list[Excerpt], list[Excerpt]]:
    """Returns the moments of a model from 0.1.0: each path's own greatest, whatever they are."""
    effects = _effects(result)
    return _greatest(result, effects, _running_sums(effects, _width(effects)))


def _effects(result: SkillResult) -> Array:
    """Returns what each path wins or loses at each usable sample, against its own average."""
    return np.stack([p.share * p.weight * (p.score - p.total) for p in result.paths.values()])


def _width(effects: Array) -> int:
    samples = effects.shape[1]
    return int(min(samples, max(LEAST_SAMPLES, round(samples * SHARE_OF_CASE))))


def _greatest(
    result: SkillResult, effects: Array, sums: Array
) -> tuple[list[Excerpt], list[Excerpt]]:
    """Picks the stretches that win and lose most. No two lie close, showing one scene.

    `sums` holds each stretch's effect, by path and by first sample.
    """
    names, width, sums = list(result.paths), _width(effects), sums.copy()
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
    """Returns each row's deviation from one stretch to the next. A long bleed adds nothing."""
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
