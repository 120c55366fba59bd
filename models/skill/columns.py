"""Gathers a case's inputs to the regression: its statistics, and its networks' scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import median_abs_deviation

from models.arrays import Array
from models.features.recording import Recording
from models.skill.economy import PATH as ECONOMY
from models.skill.economy import economy_series
from models.skill.family import Family, Networks, Statistics
from models.skill.recipe import Recipe
from models.skill.regression import Column

NOISE_BLOCKS = 16  # stretches of a case, whose differences show how noisy its mean is


class Series(NamedTuple):
    """One input at each usable sample. Its value for the case is the weighted mean."""

    values: Array
    weights: Array

    @property
    def mean(self) -> float:
        return float(self.values @ self.weights)

    @property
    def sampling_variance(self) -> float:
        """How much the mean owes to chance, judged by the steps from one stretch to the next.

        One outstanding stretch, or a slow change, is not taken for chance.
        """
        if len(self.values) < NOISE_BLOCKS:
            return 0.0
        means = [block.mean() for block in np.array_split(self.values, NOISE_BLOCKS)]
        step = median_abs_deviation(np.diff(means), scale="normal")
        return float(np.nan_to_num(step**2 / 2 / NOISE_BLOCKS))


def network_column(path: str) -> Column:
    """Returns the column of a path's network. It must earn its weight from the ratings."""
    return Column(path, "network", path, expected=False)


def network_paths(family: Family, recipe: Recipe) -> tuple[str, ...]:
    return tuple(path for path in recipe.paths if path in family.network_paths)


@dataclass(frozen=True)
class Readings:
    """What is the same of one case for every fold's model, so that it is worked out only once."""

    recording: Recording
    economy: dict[Column, Array]
    scores: dict[str, Array]  # by path: the networks' members x usable samples, as is the next
    weights: dict[str, Array]

    @classmethod
    def of(
        cls,
        recording: Recording,
        events: Array | None,
        recipe: Recipe,
        networks: Networks[Any] | None,
    ) -> "Readings":
        economy = economy_series(recording, events) if ECONOMY in recipe.paths else {}
        if not networks:
            return cls(recording, economy, {}, {})
        judged, paths = networks.judge(recording, events), networks.recipe.paths
        scores, weights = (
            dict(zip(paths, each, strict=True)) for each in (judged.scores, judged.weights)
        )
        return cls(recording, economy, scores, weights)

    def of_statistics(self, statistics: Statistics[Any]) -> dict[Column, Series]:
        """Returns every statistic that the case has."""
        series = statistics.series(self.recording) | self.economy
        weights = {
            path: statistics.weights(path, self.recording) for path in {c.path for c in series}
        }
        return {column: Series(values, weights[column.path]) for column, values in series.items()}

    def of_network(self, path: str, members: Sequence[int], usual: Array) -> Series:
        """Returns some members' mean, after taking each one's `usual` score from it."""
        weights = self.weights[path][members].clip(1e-30)
        scores = self.scores[path][members] - usual[members, None]
        return Series(np.average(scores, 0, weights), weights.mean(0))
