"""Simulated sites with surgeon, rater and difficulty effects, where the truth is known.

They go through the product's own training. Only the video is stood in for: by six statistics of
known sign, and by an embedding that mostly shows who operated, with a ridge regression for network.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from models.features.recording import Recording
from models.features.signal import Signal, SignalSpec
from models.learning.example import Example, Marks
from models.skill.family import Family, Judgement, Networks, OutOfDistributionCheck, Statistics
from models.skill.model_training import train_skill
from models.skill.recipe import Recipe
from models.skill.regression import Column
from models.validation.metrics import mean_absolute_error, spearman

STATISTICS, EMBEDDING = 6, 20
RECIPE = Recipe(paths=("visual", "motion", "economy"))


class GivenStatistics(Statistics):
    def series(self, recording):
        values = recording.rows("given")[:, :STATISTICS].astype(float)
        return {Column("motion", str(n), "motion", True): v for n, v in enumerate(values.T)}


@dataclass
class Ridges(Networks):
    recipe: Recipe
    weights: np.ndarray
    biases: np.ndarray

    @staticmethod
    def signals_read(recipe):
        return frozenset({"given"})

    @classmethod
    def fit(cls, examples, events, members, recipe, device, on_progress):
        embeddings = np.array([e.recording.rows("given")[0, STATISTICS:] for e in examples], float)
        weights, biases = [], []
        for ratings in members:
            x, y = embeddings[[*ratings]], np.array([*ratings.values()])
            centred = x - x.mean(0)
            weights.append(
                np.linalg.solve(centred.T @ centred + 5 * np.eye(EMBEDDING), centred.T @ y)
            )
            biases.append(y.mean() - x.mean(0) @ weights[-1])
        return cls(recipe, np.array(weights), np.array(biases))

    def judge(self, recording, events):
        scores = self.weights @ recording.rows("given")[:, STATISTICS:].T + self.biases[:, None]
        return Judgement(scores[None], np.ones_like(scores[None]))

    store = restore = None


class AnyCase(OutOfDistributionCheck):
    @classmethod
    def fit(cls, examples, recipe):
        return cls()

    objection = store = restore = None


FAMILY = Family(GivenStatistics, Ridges, ("visual",), AnyCase)


class World:
    """One site's raters, and how its video relates to skill. Some statistics may mislead."""

    def __init__(self, seed, informative):
        self.random = random = np.random.default_rng([seed, informative])
        self.between = random.uniform(0.5, 0.85)  # the share of variance between surgeons
        self.harshness = random.normal(0, 0.06, random.integers(2, 5))
        self.by_time = informative * random.uniform(0.2, 0.8)
        self.by_statistic = informative * random.normal(random.uniform(0.1, 0.6), 0.2, STATISTICS)
        self.by_embedding = informative * random.normal(0, random.choice([0, 0.3]), EMBEDDING)
        self.ease = informative * random.uniform(-0.02, 0.04)  # what difficulty does to a rating
        self.cases = 0

    def cases_of(self, surgeon, count):
        random, width = self.random, 2 + STATISTICS + EMBEDDING
        shared = self.between**0.5 * random.normal(size=width)
        for own in (1 - self.between) ** 0.5 * random.normal(size=(count, width)):
            skill, pace, *style = shared + own
            difficulty = random.normal()
            seconds = 3000 * np.exp(0.3 * (0.6 * pace - self.by_time * skill + 0.5 * difficulty))
            values = np.append(self.by_statistic, self.by_embedding) * skill + style
            given = Signal(SignalSpec("given", "given", 1), values[None], np.ones(1, bool), seconds)
            one = np.ones(1, bool)
            recording = Recording(
                {"given": given}, one, one, 1 / seconds, seconds, difficulty=3 + difficulty
            )
            deserved = 0.55 + 0.17 * skill - self.ease * difficulty
            raters = random.permutation(len(self.harshness))[: random.integers(1, 3)]
            given_by = deserved - self.harshness[raters] + random.normal(0, 0.06, len(raters))
            marks = [Marks(str(r), g) for r, g in zip(raters, given_by.clip(0, 1), strict=True)]
            self.cases += 1
            yield Example(str(self.cases), recording, surgeon, tuple(marks))

    def site(self):
        """Returns 3 to 30 surgeons' cases, at least 12 in all. Small sites are the commonest."""
        surgeons = int(np.exp(self.random.uniform(np.log(3), np.log(31))))
        least = -(-12 // surgeons)
        counts = self.random.integers(least, least + self.random.integers(2, 8), surgeons)
        return [case for n, count in enumerate(counts) for case in self.cases_of(f"S{n}", count)]


def train(examples):
    return train_skill(FAMILY, examples, [None] * len(examples), RECIPE)


class Verdict(NamedTuple):
    surgeons: int
    activated: bool
    adds_to_duration: bool
    coverage: float  # of new surgeons' ratings, by the 90% intervals
    ranking_holds: bool  # whether each of the card's 95% intervals holds the truth
    pooled_holds: bool
    error_holds: bool
    spearman: float  # on new surgeons
    of_duration: float
    ranking_bias: float  # of the card's figure
    pooled_bias: float


def judge_site(seed, informative, new_surgeons=250):
    """The truth is measured on new surgeons, with one case each."""
    world = World(seed, informative)
    model, held_out = train(world.site())
    new = [case for n in range(new_surgeons) for case in world.cases_of("new", 1)]
    ratings = np.array([np.mean([marks.rating for marks in case.marks]) for case in new])
    excess = world.harshness - world.harshness.mean()
    fair = ratings + [np.mean([excess[int(marks.rater)] for marks in case.marks]) for case in new]
    results = [model.score(case.recording, None) for case in new]
    low, scores, high = np.array([(each.low, each.value, each.high) for each in results]).T
    ranking, pooled = held_out.ranking(held_out.model), held_out.pooled(held_out.model)
    error, truth = held_out.mean_error(held_out.model), spearman(scores, fair)
    return Verdict(
        held_out.surgeons.count,
        held_out.beats_baselines,
        held_out.adds_to_duration,
        ((low <= ratings) & (ratings <= high)).mean(),
        ranking.low <= truth <= ranking.high,
        pooled.low <= truth <= pooled.high,
        error.low <= mean_absolute_error(scores, fair) <= error.high,
        truth,
        spearman([-case.recording.seconds for case in new], fair),
        ranking.value - truth,
        pooled.value - truth,
    )
