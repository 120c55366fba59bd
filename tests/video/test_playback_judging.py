"""No frame from outside the body plays, and what only looks like a break does."""

import math

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from surgiscore.simulation import simulate_case
from tests.support.clips import write_clip
from tests.support.watching import (
    FPS,
    QUICK,
    filmed,
    is_black,
    pictures_in,
    room,
    through_scope,
    tissue,
)
from worker.video.playback.censor import Box, Censor, Layout, Stretch
from worker.video.playback.segments import Playback
from worker.video.sampler import inspect_videos

SIZE = WIDTH, HEIGHT = 224, 126
EVERY = 2 * FPS  # frames from one sample to the next


def inside(number, seed=0, shift=0.0):
    return filmed(tissue(seed, 160), number / FPS, SIZE, shift)


def outside(number, seed=0):
    return filmed(room(seed, 160), 5 + number / FPS, SIZE)


def playback_of(tmp_path, draw, frames=3 * EVERY, playable=None, **censoring):
    path = write_clip(tmp_path / "clip.mp4", range(frames), draw=draw, options=QUICK)
    playable = playable or [True] * math.ceil(frames / EVERY)
    return Playback(inspect_videos([path]), Censor(playable, 0.5, **censoring), frames / FPS)


def watch(playback, start=0, end=math.inf):
    """The segment, and its pictures in order."""
    with playback:
        segment = playback.segment(start, end)
    return segment, list(pictures_in(segment.video).values())


def black(pictures):
    return np.array([is_black(picture) for picture in pictures])


@settings(max_examples=20)
@given(st.integers(0, 10**6))
def test_no_frame_of_an_outing_plays(tmp_path, seed):
    random = np.random.default_rng(seed)
    start, length = random.integers(20, 90), round(FPS * 0.2 * 100 ** random.random())  # to 20 s
    fade, scene, view = random.choice([1, 1, 1, 6, 12]), random.integers(4), random.integers(12)
    lens = through_scope if random.random() < 0.5 else np.asarray
    numbers = np.arange(start + length + 2 * fade + EVERY + 1)
    shares = (np.minimum(numbers - start, start + length + 2 * fade - 1 - numbers) / fade).clip(
        0, 1
    )

    def draw(n):
        return lens(
            cv2.addWeighted(inside(n, scene), 1 - shares[n], outside(n, view), shares[n], 0)
        )

    playable = (shares[::EVERY] == 0).tolist()
    hidden = black(watch(playback_of(tmp_path, draw, len(numbers), playable))[1])
    assert hidden[shares > 0].all()
    # After a cut only a few frames go with it. A dissolve may take all up to the next sample.
    reach = 4 if fade == 1 else EVERY
    assert not hidden[np.convolve(shares > 0, np.ones(2 * reach + 1))[reach:-reach] == 0].any()


def test_a_glimpse_between_two_samples_is_listed_with_its_reason(tmp_path):
    playback = playback_of(tmp_path, lambda n: outside(n) if 62 <= n < 88 else inside(n))
    ((start, end, reason),) = watch(playback)[0].hidden
    assert (start, end, reason) == (pytest.approx(2.4), pytest.approx(3.6), "untied")


def test_an_outing_after_the_last_sample_is_hidden(tmp_path):
    playback = playback_of(tmp_path, lambda n: outside(n) if n >= 120 else inside(n))
    hidden = black(watch(playback)[1])
    assert hidden[120:].all() and not hidden[:116].any()


def puff(number):
    return math.exp(-(((number - 75) / 8) ** 2))


def sweep(number):
    blur = 1 + round(0.5 * WIDTH * abs(puff(number) - puff(number - 1)))
    return cv2.blur(inside(number, shift=0.9 * puff(number)), (blur, 1))


def smoke(number):
    plume = np.random.default_rng(0).uniform(1, 3, (4, 6)).astype(np.float32)
    clear = np.exp(-puff(number) * cv2.resize(plume, SIZE, interpolation=cv2.INTER_CUBIC))[
        ..., None
    ]
    return (inside(number) * clear + 180 * (1 - clear)).astype(np.uint8)


def shaft_at_the_lens(number):
    rows, columns = np.indices((HEIGHT, WIDTH))
    across = (columns + 0.4 * rows - 140 - 18 * (number - 75))[..., None] / 90
    cover = (8 * (1 - abs(across))).clip(0, 1)
    return (inside(number) * (1 - cover) + cover * (110 - 50 * across**2)).astype(np.uint8)


def fluorescence(number):
    green = np.array([[0.2, 0.4, 0.07], [0.33, 0.62, 0.12], [0.2, 0.4, 0.07]])
    return cv2.transform(inside(number), green) if 60 <= number < 85 else inside(number)


def edited(number):
    return inside(number, seed=int(number >= 70))


@pytest.mark.parametrize("draw", [inside, sweep, smoke, shaft_at_the_lens, fluorescence, edited])
def test_what_happens_inside_the_body_plays_uncovered(tmp_path, draw):
    segment, _ = watch(playback_of(tmp_path, lambda n: through_scope(draw(n))))
    assert (segment.hidden, segment.covered) == ([], [])


@pytest.mark.parametrize("shape", ["rectangle", "ellipse"])
def test_an_inset_between_two_samples_is_covered(tmp_path, shape):
    mask = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    if shape == "rectangle":
        mask[:44, -76:] = 1
    else:
        cv2.ellipse(mask, (60, 80), (36, 26), 0, 0, 360, (1, 1, 1), -1)

    def draw(n):
        return np.where(mask & (65 <= n < 72), 255 - outside(n, 1) // 2, inside(n))

    segment, pictures = watch(playback_of(tmp_path, draw))
    assert all(is_black(picture * mask) for picture in pictures[65:72])
    assert not segment.hidden
    assert {(each.start, each.reason) for each in segment.covered} == {(2, "inset")}


def test_all_but_the_picture_is_black_and_a_change_of_layout_shows_neither_panel(tmp_path):
    inset, region = Box(0.5, 0.5, 0.75, 1), Box(0.4, 0, 0.6, 0.2)
    layouts = [Layout(0, 4, Box(0.25, 0, 1, 1), [inset]), Layout(4, 6, Box(0, 0, 0.8, 1))]
    playback = playback_of(tmp_path, inside, layouts=layouts, regions=[region])
    still = cv2.imdecode(np.frombuffer(playback.still(0), np.uint8), cv2.IMREAD_COLOR)
    _, pictures = watch(playback)
    for picture in (pictures[10], still):
        assert picture.shape == (HEIGHT, WIDTH, 3)
        assert is_black(picture[:, :54]) and is_black(picture[66:, 115:165])
        assert is_black(picture[:22, 92:132]) and not is_black(picture[:60, 184:])
    assert is_black(pictures[75][:, :54]) and is_black(pictures[75][:, 182:])


def test_people_hide_and_release_stretches_and_hiding_wins(tmp_path):
    playback = playback_of(
        tmp_path,
        inside,
        playable=[True, False, False],
        released=[Stretch(0, 3)],
        hidden=[Stretch(1, 2.2)],
    )
    assert playback.still(0) and not playback.still(2) and not playback.still(4)
    segment, pictures = watch(playback)
    assert segment.hidden == [(1, 2.2, "by_hand"), (3, 6, "outside")]
    assert np.flatnonzero(~black(pictures)).tolist() == [*range(25), *range(55, 75)]


def test_a_segment_is_the_same_whatever_was_asked_for_before(tmp_path):
    playback = playback_of(
        tmp_path,
        lambda n: outside(n) if 90 <= n < 97 else inside(n),
        regions=[Box(0.2, 0.2, 0.6, 0.6)],
    )
    in_order = [playback.segment(start, start + 2) for start in (0, 2, 4)]
    assert [watch(playback, start, start + 2)[0] for start in (4, 2, 0)] == in_order[::-1]


def test_each_frame_of_a_slow_video_is_judged_by_its_own_samples(tmp_path):
    path = write_clip(tmp_path / "slow.mp4", range(4), fps="1/4", draw=lambda n: inside(0, n))
    playable = [True, True, False, False, True, True, True, True]
    segment, _ = watch(Playback(inspect_videos([path]), Censor(playable, 0.5), 16))
    assert segment.hidden == [(4, 8, "outside")]


def test_a_bench_is_hidden_only_around_samples_that_are_not_playable(tmp_path):
    path = write_clip(tmp_path / "bench.mp4", range(100), fps=4, draw=lambda n: outside(0, n % 3))
    censor = Censor([True, True, False], 0.1, in_body=False)
    segment, _ = watch(Playback(inspect_videos([path]), censor, 25))
    assert segment.hidden == [(10.25, 25, "outside")]


def test_a_clumsy_simulated_operation_plays(tmp_path):
    video = simulate_case(tmp_path / "demo.mp4", "", skill=0, seconds=20, seed=1).video
    segment, _ = watch(Playback(inspect_videos([video]), Censor([False] + [True] * 9, 0.5), 20))
    assert segment.hidden == [(0, 2, "outside")]
