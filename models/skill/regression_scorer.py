"""Scores a case by the regressions on its statistics and on its networks' scores."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.optimize import brentq

from models.arrays import Array
from models.features.recording import Recording
from models.learning.stored import Description, StoredArrays
from models.skill.columns import Readings, Series, network_column
from models.skill.economy import economy_series, economy_signals
from models.skill.family import Family, Judgement, Networks, Scorer, Statistics
from models.skill.recipe import Recipe
from models.skill.regression import Column, Regression

MOST_MOVED = 0.9  # of a path's weight, to the samples whose scores would leave the scale


@dataclass(frozen=True)
class FoldModel:
    """All that was learned without one fold's surgeons."""

    statistics: Statistics[Any]
    network_members: list[int]
    grs: Regression
    items: dict[str, Regression]


@dataclass
class RegressionScorer(Scorer[Recording]):
    """An ensemble whose members are the folds' models."""

    recipe: Recipe
    family: Family
    columns: list[Column]  # in the order of the recipe's paths
    networks: Networks[Any] | None
    usual: dict[str, Array]  # by path, each network member's mean score over its training cases
    folds: list[FoldModel]

    @property
    def signals(self) -> frozenset[str]:
        needed = self.family.networks.signals_read(self.recipe) | economy_signals(self.columns)
        needed |= self.folds[0].statistics.signals
        return needed | self.networks.signals if self.networks else needed

    def objection(self, recording: Recording) -> str | None:
        measured = {*self.folds[0].statistics.series(recording), *economy_series(recording, None)}
        for column in self.columns:
            if column.expected and column not in measured:
                return f"The model needs {column.name}, which could not be measured in this case."
        return None

    def judge(self, recording: Recording, events: Array | None) -> Judgement:
        readings = Readings.of(recording, events, self.recipe, self.networks)
        shape = len(self.recipe.paths), len(self.folds), int(recording.usable.sum())
        scores, weights = np.empty((2, *shape))
        effects = np.empty((len(self.columns), *shape[1:]))
        items = {name: np.empty(len(self.folds)) for name in self.folds[0].items}
        for member, fold in enumerate(self.folds):
            series = self._series(readings, fold)
            means = np.array([each.mean for each in series])
            for name, regression in fold.items.items():
                items[name][member] = regression(means)
            swings = fold.grs.slopes[:, None] * np.nan_to_num(
                [each.values - mean for each, mean in zip(series, means, strict=True)]
            )
            of_columns = fold.grs.effects(means)[:, None]
            for path, total in enumerate(fold.grs.path_scores(means)):
                own = np.flatnonzero(fold.grs.path_of == path)
                usual_weights = series[own[0]].weights
                scores[path, member], weights[path, member], kept = _within_scale(
                    total, swings[own].sum(0), usual_weights
                )
                effects[own, member] = usual_weights * (of_columns[own] + kept * swings[own])
        by_path: dict[str, dict[str, Array]] = {path: {} for path in self.recipe.paths}
        for column, effect in zip(self.columns, effects, strict=True):
            by_path[column.path][column.name] = effect
        return Judgement(scores, weights, by_path, items)

    def _series(self, readings: Readings, fold: FoldModel) -> list[Series]:
        found = readings.of_statistics(fold.statistics)
        for path, usual in self.usual.items():
            found[network_column(path)] = readings.of_network(path, fold.network_members, usual)
        # The service withholds the score of a case that lacks one, but an evaluation wants it.
        for column in set(self.columns) - set(found):
            weights = fold.statistics.weights(column.path, readings.recording)
            found[column] = Series(np.full(len(weights), np.nan), weights)
        return [found[column] for column in self.columns]

    def statistic_shares(self, path: str) -> dict[str, float]:
        """Returns each of a path's statistics' share of its weight, all being standardised."""
        weights = np.mean([fold.grs.weights for fold in self.folds], 0)
        own = {c.name: w for c, w in zip(self.columns, weights, strict=True) if c.path == path}
        return {name: float(weight / (sum(own.values()) or 1)) for name, weight in own.items()}

    def clearness(self, recording: Recording, members: slice) -> Array | None:
        by_fold = [fold.statistics.clearness(recording) for fold in self.folds[members]]
        known = [each for each in by_fold if each is not None]
        return np.mean(known, 0) if known else None

    def store(self, arrays: StoredArrays) -> Description:
        for number, fold in enumerate(self.folds):
            for index, regression in enumerate([fold.grs, *fold.items.values()]):
                arrays.keep_fields(regression, f"regression{number}.{index}")
        arrays.update({f"usual.{path}": scores for path, scores in self.usual.items()})
        networks = None
        if self.networks:
            networks = self.networks.store(arrays) | {"paths": self.networks.recipe.paths}
        return {
            "columns": self.columns,
            "networks": networks,
            "network_paths": list(self.usual),
            "items": list(self.folds[0].items),
            "folds": [[fold.statistics.store(), fold.network_members] for fold in self.folds],
        }

    @classmethod
    def restore(
        cls, recipe: Recipe, family: Family, described: Description, arrays: StoredArrays
    ) -> Self:
        networks = None
        if stored := described["networks"]:
            own = replace(recipe, paths=tuple(stored["paths"]))
            networks = family.networks.restore(own, stored, arrays)
        folds = []
        for number, (statistics, members) in enumerate(described["folds"]):
            grs, *items = (
                arrays.restore_fields(Regression, f"regression{number}.{index}")
                for index in range(1 + len(described["items"]))
            )
            by_item = dict(zip(described["items"], items, strict=True))
            statistics = family.statistics.restore(recipe, statistics)
            folds.append(FoldModel(statistics, members, grs, by_item))
        columns = [Column(*each) for each in described["columns"]]
        usual = {path: arrays[f"usual.{path}"] for path in described["network_paths"]}
        return cls(recipe, family, columns, networks, usual, folds)


def _within_scale(total: float, swings: Array, weights: Array) -> tuple[Array, Array, float]:
    """Returns scores from 0 to 1 and their weights, for a path that swings about its `total`.

    A sample whose score would leave the scale gets more weight instead, so it wins or loses the
    same points. Where even that is not enough, only the returned share of every swing is kept.
    """
    gains = weights * swings
    needed = np.abs(gains) / np.where(gains > 0, 1 - total, total)
    kept = min(1.0, MOST_MOVED / max(needed.sum(), 1e-12))
    needed *= kept
    if (needed > weights).any():
        rest = brentq(lambda share: np.maximum(needed, share * weights).sum() - 1, 0, 1.001)
        weights = np.maximum(needed, rest * weights)
    scores = total + np.divide(kept * gains, weights, out=np.zeros_like(gains), where=weights > 0)
    return scores.clip(0, 1), weights, kept
