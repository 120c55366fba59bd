"""Which stretches of a case are shown as its strongest and weakest."""

import numpy as np
from pytest import approx

from models.skill.model import PathResult, SkillResult
from models.skill.moments import released_moments, standout_moments

SAMPLES = 1000
ALL = np.ones(SAMPLES, bool)


def case_with(**changes):
    """Each path scores 0.5, but for its changes: pairs of a first sample and a step for 30."""
    paths = {}
    for name, own in changes.items():
        score = np.full(SAMPLES, 0.5)
        for start, step in own:
            score[start : start + 30] += step
        paths[name] = PathResult(1 / len(changes), score, np.full(SAMPLES, 1 / SAMPLES), {})
    return SkillResult(0.5, 0, 1, {}, {}, paths, None)


def test_what_two_paths_lose_together_outweighs_what_one_loses_alone():
    case = case_with(tool=[(100, -0.4), (700, -0.5)], economy=[(100, -0.45)])
    _, (worst, second) = standout_moments(case, ALL)
    assert (worst.steps, worst.path) == (range(100, 130), "economy")
    assert worst.effect == approx(0.03 * (-0.85 + 0.03 * 1.35) / 2)
    assert (second.steps, second.path) == (range(700, 730), "tool")
    assert released_moments(case)[1][0].steps == range(700, 730)


def test_a_stretch_on_which_the_paths_disagree_is_no_moment():
    case = case_with(tool=[(100, -0.45)], economy=[(100, 0.45)])
    assert standout_moments(case, ALL) == ([], [])
