"""What a model's card claims, held against the truth of simulated sites."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.learning.raters import consensus
from models.skill.columns import Series
from models.skill.regression import Column, Regression
from models.validation.surgeons import Surgeons
from tests.support.cohort import with_ratings_flipped
from tests.support.sites import Verdict, World, judge_site, train

SITES = range(10**6, 10**6 + 60)


def mean_verdict(informative):
    verdicts = [judge_site(seed, informative, new_surgeons=100) for seed in SITES]
    return Verdict(*np.mean(verdicts, 0))


def test_useless_video_is_seldom_activated_and_does_not_seem_to_rank_backwards():
    verdict = mean_verdict(informative=False)
    assert verdict.activated <= 0.1  # at the stated 5%, more would come up once in thirty times
    assert abs(verdict.ranking_bias) < 0.07 < -verdict.pooled_bias
    assert 0.86 <= verdict.coverage <= 0.95


def test_video_that_tells_of_skill_beats_duration_and_the_intervals_hold():
    verdict = mean_verdict(informative=True)
    assert verdict.activated > 0.6 and verdict.spearman > verdict.of_duration + 0.1
    assert 0.86 <= verdict.coverage <= 0.95
    assert min(verdict.ranking_holds, verdict.pooled_holds, verdict.error_holds) >= 0.85


@pytest.mark.parametrize("seed", range(4))
def test_a_surgeons_ratings_do_not_move_their_held_out_scores_at_all(seed):
    examples = World(seed, informative=True).site()
    theirs = np.array([case.surgeon == "S0" for case in examples])
    flipped = [with_ratings_flipped(case) if case.surgeon == "S0" else case for case in examples]
    before, after = (train(each)[1].model.scores for each in (examples, flipped))
    assert (before[theirs] == after[theirs]).all()
    assert np.abs(before - after)[~theirs].max() > 0.005


def test_a_harsh_rater_does_not_lower_the_cases_that_only_they_rated():
    shared = [{"harsh": value - 0.1, "kind": value + 0.1} for value in np.linspace(0.2, 0.8, 30)]
    *_, by_harsh, by_kind, unrated = consensus([*shared, {"harsh": 0.4}, {"kind": 0.6}, {}])
    assert (by_harsh, by_kind) == pytest.approx((0.5, 0.5), abs=0.005) and np.isnan(unrated)


def test_a_rater_who_shares_no_case_is_not_taken_for_lenient():
    cases = [{"of experts": 0.9}] * 5 + [{"of novices": 0.2}] * 5
    assert consensus(cases) == pytest.approx([0.9] * 5 + [0.2] * 5)


COLUMNS = [Column("a", "x", "a", True), Column("a", "y", "a", True), Column("b", "z", "b", False)]


def fitted(surgeons, cases_each, follows):
    """The ratings follow one column exactly. Each surgeon's cases are nearly the same."""
    random = np.random.default_rng(0)
    values = np.repeat(random.normal(size=(surgeons, 3)), cases_each, 0)
    values += random.normal(0, 0.01, values.shape)
    names = np.repeat(np.arange(surgeons), cases_each).astype(str).tolist()
    return Regression.fit(COLUMNS, values, 0.5 + 0.15 * values[:, follows], Surgeons(names))


def test_the_regression_leaves_its_prior_only_as_far_as_the_surgeons_warrant():
    few, repeated, many = (
        fitted(*size, follows=2).shares[1] for size in ((4, 1), (4, 10), (40, 1))
    )
    assert few < repeated < (few + many) / 2 and many > 0.95


def series_of(values):
    return Series(values, np.full(len(values), 1 / len(values)))


def test_chance_in_a_mean_is_estimated_and_one_outstanding_stretch_is_not_taken_for_it():
    noise = np.random.default_rng(0).normal(size=(200, 1600))
    with_a_bleed = noise - 20 * (np.arange(1600) // 50 == 9)
    plain, bleeding = (
        np.mean([series_of(case).sampling_variance for case in cases])
        for cases in (noise, with_a_bleed)
    )
    assert plain == pytest.approx(1 / 1600, rel=0.2) and bleeding < 2 * plain
    assert series_of(np.full(1600, 3.0)).sampling_variance == 0


def test_an_input_in_which_cases_differ_only_by_chance_counts_for_little():
    values = np.random.default_rng(0).normal(size=(12, 3))
    ratings, surgeons = 0.5 + 0.1 * values[:, :2].sum(1), Surgeons(list("ABC") * 4)
    chance = np.array([0, values[:, 1].var(), 0])
    sure, noisy, _ = Regression.fit(COLUMNS, values, ratings, surgeons, chance).weights
    first, second, _ = Regression.fit(COLUMNS, values, ratings, surgeons).weights
    assert noisy / sure < second / first / 2


@given(st.integers(0, 999), st.floats(-50, 50))
def test_more_of_an_input_never_costs_points_and_no_score_leaves_the_scale(seed, far):
    random = np.random.default_rng(seed)
    values = random.normal(size=(12, 3))
    regression = Regression.fit(COLUMNS, values, random.random(12), Surgeons(list("ABC") * 4))
    case = far * values[0]
    assert (regression(case + np.eye(3)) >= regression(case) - 1e-12).all()
    assert 0 < regression(case) < 1
