"""Trains a skill model, cross-validated by surgeon. The folds' models together are the model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import nnls
from scipy.stats import spearmanr

from models.behaviour.familiarity import PoseFamiliarity
from models.behaviour.scorer import BehaviourScorer, train_behaviour_scorer
from models.familiarity import Familiarity
from models.features import Array
from models.figures import conformal_margin, mean_absolute_error, spearman
from models.folds import assign_folds
from models.linear import LinearScore
from models.recipe import Example, Recipe
from models.scorer import Scorer, train_scorer
from models.skill import SkillModel

# Pulls against the squared errors summed over cases: towards equal shares, or towards the motion
# path alone. That holds the duration too, and leans on what is known of skill and not on looks.
SHARE_PENALTY, MOTION_PENALTY = 0.1, 1.0
CLEARLY_WORSE = 3.0  # times the best path's squared error: then motion is not favoured
LEAST_SHARE = 0.02
ITEM_PENALTY = 20.0
LEAST_ITEM_RATINGS = 8
SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class HeldOut:
    """Each training case's predictions by models that never saw its surgeon, from 0 to 1."""

    ratings: Array
    model: Array
    paths: dict[str, Array]
    baselines: dict[str, Array]

    @property
    def beats_baselines(self) -> bool:
        """A smaller error than each baseline, and a correlation that is unlikely to be chance."""
        error = mean_absolute_error(self.model, self.ratings)
        return bool(
            all(error < mean_absolute_error(each, self.ratings) for each in self.baselines.values())
            and spearmanr(self.model, self.ratings, alternative="greater").pvalue < SIGNIFICANCE
        )


def train_skill(
    examples: Sequence[Example],
    events: Sequence[Array | None],
    recipe: Recipe,
    device: torch.device | str = "cpu",
    on_progress: Callable[[float], None] = lambda share: None,
) -> tuple[SkillModel, HeldOut | None]:
    """`events` must come from detectors that did not see the labels of the case in question."""
    ratings = np.array([example.rating for example in examples], float)
    surgeons = [example.surgeon or "" for example in examples]
    count = min(recipe.members, len(set(surgeons))) if recipe.cross_validate else recipe.members
    folds = np.array(
        assign_folds(surgeons, count) if recipe.cross_validate else [-1] * len(surgeons)
    )
    members = [np.flatnonzero(folds != fold).tolist() for fold in range(count)]
    scorer: Scorer | BehaviourScorer
    familiarity: Familiarity | PoseFamiliarity
    if recipe.by_poses:
        scorer = train_behaviour_scorer(examples, members, recipe, device, on_progress)
        familiarity = PoseFamiliarity.fit(examples, "clips" in recipe.paths)
    else:
        scorer = train_scorer(examples, events, members, recipe, device, on_progress)
        familiarity = Familiarity.fit(examples)
    if not recipe.cross_validate:  # so the interval can claim no more than the mean rating's
        shares = np.full((len(recipe.paths), count), 1 / len(recipe.paths))
        margin = conformal_margin(ratings - ratings.mean())
        return SkillModel(scorer, shares, margin, {}, familiarity, {}), None

    totals = np.array(
        [
            np.multiply(*scorer.sequences(example.recording, chances))[:, fold].sum(1)
            for example, chances, fold in zip(examples, events, folds, strict=True)
        ]
    )
    shares = np.column_stack(
        [_fit_shares(totals[seen], ratings[seen], recipe.paths) for seen in members]
    )
    held_out = HeldOut(
        ratings,
        (totals * shares.T[folds]).sum(1),
        dict(zip(recipe.paths, totals.T, strict=True)),
        _baselines(examples, ratings, folds),
    )
    model = SkillModel(
        scorer,
        shares,
        # A surgeon's errors go together, so a few surgeons understate a new one's.
        conformal_margin(held_out.model - ratings) * (1 + 1 / len(set(surgeons))) ** 0.5,
        _fit_item_offsets(examples, totals),
        familiarity,
        {example.id: int(fold) for example, fold in zip(examples, folds, strict=True)},
    )
    return model, held_out


def _fit_shares(totals: Array, ratings: Array, paths: Sequence[str]) -> Array:
    """Shares that sum to 1. A path that cannot rank unseen surgeons keeps only a token one."""
    ranks = np.array([spearman(path, ratings) > 0 for path in totals.T])
    shares, errors = np.zeros(len(ranks)), np.square(totals.T - ratings).mean(1)
    motion = (np.equal(paths, "motion") & (errors < CLEARLY_WORSE * errors.min()))[ranks]
    if count := ranks.sum():
        usual = motion if motion.any() else np.full(count, 1 / count)
        pull, sum_to_one = np.sqrt(MOTION_PENALTY if motion.any() else SHARE_PENALTY), 100
        system = np.vstack([totals[:, ranks], pull * np.eye(count), np.full(count, sum_to_one)])
        wanted = np.concatenate([ratings, pull * usual, [sum_to_one]])
        shares[ranks] = nnls(system, wanted)[0]
    shares = shares.clip(LEAST_SHARE)
    return shares / shares.sum()


def _baselines(examples: Sequence[Example], ratings: Array, folds: Array) -> dict[str, Array]:
    durations = np.log([[example.recording.working_seconds] for example in examples])
    by_duration, by_mean = np.empty_like(ratings), np.empty_like(ratings)
    for fold in np.unique(folds):
        seen, unseen = folds != fold, folds == fold
        by_mean[unseen] = ratings[seen].mean()
        by_duration[unseen] = LinearScore.fit(durations[seen], ratings[seen], 1)(durations[unseen])
    return {"duration_only": by_duration.clip(0, 1), "mean_rating": by_mean}


def _fit_item_offsets(examples: Sequence[Example], totals: Array) -> dict[str, LinearScore]:
    rated = [index for index, example in enumerate(examples) if example.items]
    if len(rated) < LEAST_ITEM_RATINGS:
        return {}
    names = list(examples[rated[0]].items)
    items = np.array([[examples[index].items[name] for name in names] for index in rated])
    offsets = items - items.mean(1, keepdims=True)
    return {
        name: LinearScore.fit(totals[rated], column, ITEM_PENALTY)
        for name, column in zip(names, offsets.T, strict=True)
    }
