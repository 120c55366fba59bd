import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr

from models.validation.folds import assign_folds
from models.validation.metrics import rater_agreement, spearman


def test_spearman_handles_ties_and_constants():
    first, second = [1, 2, 2, 5, 3], [9, 7, 8, 8, 1]
    assert spearman(first, second) == pytest.approx(spearmanr(first, second).statistic)
    assert spearman(first, [4] * 5) == 0


def test_rater_agreement_matches_shrout_and_fleiss():
    table = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    assert rater_agreement(table)[0] == pytest.approx(0.17, abs=0.005)
    assert rater_agreement([[1, 1], [2, 2, 2], [5, 5]]) == (1, 0)


@given(st.lists(st.sampled_from("ABCDEFGH"), min_size=1), st.integers(1, 5))
def test_no_surgeon_is_in_two_folds_and_no_fold_is_empty(surgeons, count):
    folds = assign_folds(surgeons, count)
    assert len(set(zip(surgeons, folds, strict=True))) == len(set(surgeons))
    assert len(set(folds)) == min(count, len(set(surgeons)))
