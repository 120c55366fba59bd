"""Trains a skill model, cross-validated by surgeon. The folds' models together are the model.

The validation is nested, so that nothing of a surgeon's ratings reaches their own held-out scores.
Each member of the networks leaves two folds out. A fold's regression then learns from scores by
members that saw neither that fold nor the case in question.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from models.arrays import Array
from models.learning.example import Example
from models.learning.raters import by_rater, fair_ratings
from models.progress import Progress, ignore_progress
from models.skill.columns import Readings, network_column, network_paths
from models.skill.economy import TIME
from models.skill.family import Family, Networks, Statistics
from models.skill.model import SkillModel
from models.skill.recipe import Recipe
from models.skill.regression import Column, Regression
from models.skill.regression_scorer import FoldModel, RegressionScorer
from models.validation.folds import assign_folds
from models.validation.held_out import HeldOut, Predictions
from models.validation.intervals import score_margin
from models.validation.surgeons import Surgeons

LEAST_ITEM_RATINGS = 8
NOTHING = Column("mean", "mean", "mean", expected=False)


def train_skill(
    family: Family,
    examples: Sequence[Example],
    events: Sequence[Array | None],
    recipe: Recipe,
    device: str = "cpu",
    on_progress: Progress = ignore_progress,
) -> tuple[SkillModel, HeldOut | None]:
    """Returns the model, and its held-out predictions if the recipe cross-validates.

    `events` must come from detectors that did not see the labels of the case in question.
    """
    check = family.check.fit(examples, recipe)
    surgeons = [example.surgeon or "" for example in examples]
    if not recipe.cross_validate:
        ratings = fair_ratings(examples)
        members = [dict(enumerate(ratings.tolist()))] * recipe.members
        alike = family.networks.fit(examples, events, members, recipe, device, on_progress)
        shares = np.full((len(recipe.paths), recipe.members), 1 / len(recipe.paths))
        # With nothing held out, the interval can claim no more than the mean rating's.
        margin = score_margin(ratings - ratings.mean(), Surgeons(surgeons))
        return SkillModel(alike, shares, margin, check), None

    folds = np.array(assign_folds(surgeons, min(recipe.members, len(set(surgeons)))))
    inputs = _Inputs.learn(family, examples, events, folds, recipe, device, on_progress)
    grs, held_out = inputs.validate(item=None)
    items, item_margins = {}, {}
    for item in inputs.rated_items:
        regressions, of_item = inputs.validate(item)
        if of_item.beats_baselines:
            items[item], item_margins[item] = regressions, _margin(of_item, examples, item)
    models = [
        FoldModel(
            inputs.statistics[fold],
            inputs.members_without(fold),
            grs[fold],
            {item: regressions[fold] for item, regressions in items.items()},
        )
        for fold in range(len(grs))
    ]
    model = SkillModel(
        RegressionScorer(recipe, family, inputs.columns, inputs.networks, inputs.usual, models),
        np.column_stack([regression.shares for regression in grs]),
        _margin(held_out, examples),
        check,
        unseen_by={example.id: int(fold) for example, fold in zip(examples, folds, strict=True)},
        item_margins=item_margins,
    )
    return model, held_out


def _margin(held_out: HeldOut, examples: Sequence[Example], item: str | None = None) -> float:
    """Returns the margin for ratings as given, since people hold a score against those."""
    given = [fmean(each.values()) for case in examples if (each := by_rater(case, item))]
    return score_margin(held_out.model.scores - given, held_out.surgeons)


class _Measured(NamedTuple):
    """One statistic of one case."""

    mean: float
    sampling_variance: float


@dataclass
class _Inputs:
    """Every case's inputs to each fold's regression."""

    examples: Sequence[Example]
    folds: Array
    recipe: Recipe
    statistics: list[Statistics[Any]]  # for each fold
    measured: list[list[dict[Column, _Measured]]]  # for each case, by each fold's statistics
    left_out: list[set[int]]  # for each member of the networks, the folds that it never saw
    networks: Networks[Any] | None
    totals: dict[str, Array]  # by path, cases x members

    @classmethod
    def learn(
        cls,
        family: Family,
        examples: Sequence[Example],
        events: Sequence[Array | None],
        folds: Array,
        recipe: Recipe,
        device: str,
        on_progress: Progress,
    ) -> "_Inputs":
        """Fits the statistics and the networks, and reads every case with them."""
        count = int(folds.max()) + 1
        left_out = [set(each) for each in combinations(range(count), 2 if count > 2 else 1)]
        networks, paths = None, network_paths(family, recipe)
        if paths:
            members = [_ratings_of(examples, ~np.isin(folds, [*each])) for each in left_out]
            own = replace(recipe, paths=family.networks.paths_read(recipe, paths))
            networks = family.networks.fit(examples, events, members, own, device, on_progress)
        statistics = [
            family.statistics.fit(examples, np.flatnonzero(folds != fold).tolist(), recipe)
            for fold in range(count)
        ]
        measured, totals = [], {path: np.empty((len(examples), len(left_out))) for path in paths}
        for case, (example, probabilities) in enumerate(zip(examples, events, strict=True)):
            readings = Readings.of(example.recording, probabilities, recipe, networks)
            measured.append(
                [
                    {
                        column: _Measured(series.mean, series.sampling_variance)
                        for column, series in readings.of_statistics(each).items()
                    }
                    for each in statistics
                ]
            )
            for path in paths:
                totals[path][case] = (readings.scores[path] * readings.weights[path]).sum(1)
        return cls(examples, folds, recipe, statistics, measured, left_out, networks, totals)

    @cached_property
    def columns(self) -> list[Column]:
        """The networks, and the statistics that every case has, in the order of the paths."""
        columns = [
            column
            for column in self.measured[0][0]
            if all(column in case[0] for case in self.measured)
        ]
        columns += map(network_column, self.totals)
        return sorted(columns, key=lambda column: self.recipe.paths.index(column.path))

    @cached_property
    def usual(self) -> dict[str, Array]:
        """By path, each member's mean score over the cases that it learned from."""
        learned = np.column_stack([~np.isin(self.folds, [*each]) for each in self.left_out])
        return {path: np.average(totals, 0, learned) for path, totals in self.totals.items()}

    @property
    def rated_items(self) -> list[str]:
        """The items that were rated in enough cases, of enough folds to be validated."""
        by_case = [[item for marks in e.marks for item in marks.items] for e in self.examples]
        items = []
        for item in dict.fromkeys(item for case in by_case for item in case):
            folds = self.folds[[item in case for case in by_case]]
            if len(folds) >= LEAST_ITEM_RATINGS and len(set(folds)) > 1:
                items.append(item)
        return items

    def members_without(self, *folds: int) -> list[int]:
        return [member for member, unseen in enumerate(self.left_out) if unseen >= set(folds)]

    @cached_property
    def _values(self) -> Array:
        """Folds x cases x columns."""
        values = np.zeros((len(self.statistics), len(self.examples), len(self.columns)))
        for fold, case in np.ndindex(values.shape[:2]):
            row = {column: each.mean for column, each in self.measured[case][fold].items()}
            # With only two folds, no member is left, and the networks then count for nothing.
            members = self.members_without(fold, int(self.folds[case]))
            for path, totals in self.totals.items():
                gains = (totals[case] - self.usual[path])[members]
                row[network_column(path)] = gains.mean() if members else 0
            values[fold, case] = [row[column] for column in self.columns]
        return values

    def _sampling_variances(self, columns: list[Column], fold: int, cases: list[int]) -> Array:
        """Returns each column's mean over the cases. It is 0 for what is not a statistic."""
        variances = np.zeros(len(columns))
        for index, column in enumerate(columns):
            if column in self.measured[0][fold]:
                of_cases = (self.measured[case][fold][column] for case in cases)
                variances[index] = fmean(each.sampling_variance for each in of_cases)
        return variances

    def validate(self, item: str | None) -> tuple[list[Regression], HeldOut]:
        """Returns each fold's regression for the GRS or for an item, and how well they do."""
        ratings = fair_ratings(self.examples, item)
        rated, names = ~np.isnan(ratings), np.array([e.surgeon or "" for e in self.examples])
        folds = self.folds[rated]
        training = []
        for fold in range(len(self.statistics)):
            cases = np.flatnonzero(rated & (self.folds != fold)).tolist()
            own = fair_ratings([self.examples[case] for case in cases], item)
            training.append((cases, own, Surgeons(names[cases].tolist())))

        def fit(columns: list[Column], values: Array) -> tuple[list[Regression], Predictions]:
            regressions = []
            for fold, (cases, own, surgeons) in enumerate(training):
                chance = self._sampling_variances(columns, fold, cases)
                regressions.append(
                    Regression.fit(columns, values[fold][cases], own, surgeons, chance)
                )
            scores = np.array([r(v[rated]) for r, v in zip(regressions, values, strict=True)])
            held_out = scores[folds, np.arange(len(folds))]
            centred = (held_out - scores.mean(1)[folds]).round(12)  # rounding must rank nothing
            return regressions, Predictions(held_out, centred)

        def alone(path: str) -> Predictions:
            own = [index for index, column in enumerate(self.columns) if column.path == path]
            return fit([self.columns[index] for index in own], self._values[..., own])[1]

        regressions, model = fit(self.columns, self._values)
        seconds = [[example.recording.working_seconds] for example in self.examples]
        times = np.tile(-np.log(seconds), (len(training), 1, 1))
        return regressions, HeldOut(
            ratings[rated],
            Surgeons(names[rated].tolist()),
            model,
            by_duration=fit([TIME], times)[1],
            by_mean=fit([NOTHING], np.zeros_like(times))[1],
            paths={} if item else {path: alone(path) for path in self.recipe.paths},
        )


def _ratings_of(examples: Sequence[Example], chosen: Array) -> dict[int, float]:
    """Returns the chosen cases' ratings, with the raters' harshness judged from those alone."""
    cases = np.flatnonzero(chosen).tolist()
    return dict(zip(cases, fair_ratings([examples[case] for case in cases]).tolist(), strict=True))
