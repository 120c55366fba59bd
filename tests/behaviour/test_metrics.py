"""Metrics and stitches of generated motion, whose answers are known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.spatial.transform import Rotation

from models.behaviour import metrics
from models.behaviour.cleaning import clean_path
from models.errors import SetupError
from tests.support.suturing import FPS, HAND, PERIOD, PULL, behaviour_of, suturing

EVERY_STITCH = list(range(0, 5 * PERIOD + 1, PERIOD))
DURATION_FREE = ("speed", "sparc", "consistency", "body_movement_rate")


def reach(samples):
    """A minimum-jerk movement of length 1."""
    time = np.linspace(0, 1, samples)[:, None]
    return (10 * time**3 - 15 * time**4 + 6 * time**5) * [0.6, 0.8]


def test_each_metric_has_its_known_value():
    found = behaviour_of(suturing(), boundaries=EVERY_STITCH).values
    assert found["stitch_time"] == PERIOD
    assert found["travel_dominant"] == approx(2 * PULL + 2 * 0.02, rel=0.04)
    assert found["travel_non_dominant"] == approx(2 * 0.04 + 2 * 0.03, rel=0.04)
    assert found["speed_dominant"] == approx(found["travel_dominant"] / PERIOD)
    assert found["consistency_dominant"] == approx(1, abs=1e-4)
    assert found["body_movements"] == 10  # out and back, five times
    assert found["body_movement_rate"] == approx(12, rel=0.01)


def test_sparc_of_a_minimum_jerk_reach_is_the_published_one_at_any_pace():
    assert [metrics.sparc(reach(n), 100) for n in (100, 400)] == approx([-1.40, -1.40], abs=0.02)
    in_two_goes = np.vstack([reach(100), reach(100) + reach(2)[-1]])
    assert metrics.sparc(in_two_goes, 100) < -2


def test_the_papers_smoothness_of_one_pure_tone_is_one_spike_long():
    angle = np.linspace(0, 2 * np.pi * 5, 101)
    circle = np.column_stack([np.cos(angle), np.sin(angle)])
    assert metrics.smoothness(circle) == approx(48 / 50 + 2 * np.hypot(1 / 50, 1))


def test_consistency_is_one_less_the_procrustes_disparity():
    square = np.array([[1.0, 1], [-1, 1], [-1, -1], [1, -1]])
    assert metrics.consistency([square, square * [1, 0]]) == approx([0.5, 0.5])
    assert metrics.consistency([reach(21), 3 * reach(81)[:, ::-1] + 7]) == approx([1, 1])


def test_clumsy_hands_travel_further_and_less_smoothly_and_alike():
    deft, clumsy = (behaviour_of(suturing(clumsiness=c)).values for c in (0, 0.6))
    for hand in ("dominant", "non_dominant"):
        assert clumsy[f"travel_{hand}"] > deft[f"travel_{hand}"]
        assert clumsy[f"smoothness_{hand}"] > deft[f"smoothness_{hand}"]
        assert clumsy[f"consistency_{hand}"] < deft[f"consistency_{hand}"]


@given(st.integers(0, 1000), st.tuples(*[st.floats(-100, 100)] * 3))
def test_moving_the_origin_and_rotating_change_nothing(seed, origin):
    parts, turn = suturing(clumsiness=0.4, seed=seed), Rotation.random(rng=seed).as_matrix()
    plain, moved = (
        behaviour_of(each) for each in (parts, {k: v @ turn + origin for k, v in parts.items()})
    )
    assert moved.cycles == plain.cycles and moved.values == approx(plain.values, rel=1e-6)


@given(st.integers(0, 1000), st.sampled_from([np.nan, 0.0]))
def test_lost_frames_change_little_whether_blank_or_written_as_the_origin(seed, filler):
    parts, random = {k: v + 2 for k, v in suturing().items()}, np.random.default_rng(seed)
    whole = behaviour_of(parts)
    for joints in parts.values():
        for start in random.integers(FPS, 9 * FPS, 5) + PERIOD * FPS * np.arange(5):
            joints[start : start + random.integers(3, 20)] = filler
    holed = behaviour_of(parts)
    assert len(holed.cycles) == 5 and holed.seen["left_hand"] <= 1
    assert holed.values == approx(whole.values, rel=0.06)


def test_a_stitch_in_which_a_hand_was_lost_for_long_is_left_out_of_its_metrics():
    parts = suturing()
    whole = behaviour_of(parts, boundaries=EVERY_STITCH)
    parts["right_hand"][21 * FPS : 29 * FPS] = np.nan
    holed = behaviour_of(parts, boundaries=EVERY_STITCH)
    assert holed.values == approx(whole.values, rel=0.01)
    assert np.isnan(holed.by_cycle["travel_dominant"]).tolist() == [0, 0, 1, 0, 0]
    assert holed.seen["right_hand"] == approx(0.84, abs=0.01)


def test_lost_fingers_do_not_move_the_hand():
    parts = suturing()
    whole = behaviour_of(parts)
    parts["left_hand"][np.arange(len(parts["body"])) % 50 < 25, 9:] = np.nan
    assert behaviour_of(parts).values == approx(whole.values, rel=1e-3)


@pytest.mark.parametrize("clumsiness", [0, 0.3])
def test_duration_free_forms_hold_when_the_motion_goes_on_four_times_as_long(clumsiness):
    short, long = (behaviour_of(suturing(n, clumsiness=clumsiness)).values for n in (5, 20))
    assert long["body_movements"] == 4 * short["body_movements"]
    for name in (name for name in short if name.startswith(DURATION_FREE)):
        assert long[name] == approx(short[name], rel=0.1), name


def test_sparc_and_consistency_hold_when_the_motion_is_four_times_as_slow():
    quick, slow = (behaviour_of(suturing(period=period)).values for period in (10, 40))
    for name in (name for name in quick if name.startswith(("sparc", "consistency", "travel"))):
        assert slow[name] == approx(quick[name], rel=0.1), name


@given(st.integers(2, 15), st.sampled_from(["left_hand", "right_hand"]), st.integers(4, 30))
def test_stitches_and_the_hand_that_pulls_are_found(stitches, puller, period):
    found = behaviour_of(suturing(stitches, puller, 0.3, stitches, period))
    assert found.dominant_hand == puller
    ends = [last / 5 for _, last in found.cycles]
    assert ends == approx(period * np.arange(1, stitches + 1), abs=0.15 * period)


def test_jitter_alone_is_no_stitch_and_a_still_hand_has_no_shape():
    random, still = np.random.default_rng(0), np.zeros((1500, 1, 3)) + HAND
    found = behaviour_of(
        {"left_hand": still + 1, "right_hand": still + random.normal(0, 0.004, (1500, 1, 3))}
    )
    assert found.cycles == [] and "0 stitch(es)" in found.shortfall
    assert found.values["travel_non_dominant"] == approx(0)
    assert "sparc_non_dominant" not in found.values and "body_movements" not in found.values


def test_given_values_override_those_found():
    found = behaviour_of(suturing(), dominant_hand="left_hand", boundaries=[0, 20, 40])
    assert found.cycles == [(0, 100), (100, 200)]
    assert found.values["travel_dominant"] == approx(2 * 0.14, rel=0.04)
    with pytest.raises(SetupError, match="ends at 90 s, after the recording's 50"):
        behaviour_of(suturing(), boundaries=[0, 90])


def test_a_hand_that_was_seldom_seen_withholds_the_score():
    parts = suturing()
    parts["left_hand"][20 * FPS :] = np.nan
    assert "left hand was seen 40% of the time" in behaviour_of(parts).shortfall


def test_spikes_and_brief_sightings_are_dropped_and_only_short_gaps_are_bridged():
    line = np.arange(200.0)[:, None] * [1, 2]
    points = line.copy()
    points[20] += 50
    points[30:32] -= 50
    points[50:80] = points[100:170] = np.nan
    points[130:134] = 0
    path = clean_path(points, 5)
    assert not path.seen[[20, 30, 31, 60, 131]].any()
    assert path.points[:100] == approx(line[:100]) and np.isnan(path.points[100:170]).all()
