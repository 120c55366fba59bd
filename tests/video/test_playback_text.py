"""Burnt-in text is covered with no setting. Tesseract reads what is left."""

from pathlib import Path

import cv2
import matplotlib
import numpy as np
import pytest
from PIL import ImageFont

from models.scene.text.finder import TextFinder
from models.scene.text.training import make_text_finder
from tests.support.clips import write_clip
from tests.support.servers import program
from tests.support.watching import (
    FPS,
    QUICK,
    filmed,
    is_black,
    pictures_in,
    read_text,
    tissue,
    written,
)
from worker.video.playback.censor import Censor
from worker.video.playback.segments import Playback
from worker.video.sampler import inspect_videos

SIZE = 480, 270
FONTS = Path(matplotlib.get_data_path(), "fonts/ttf")  # the finder has not seen STIX or cm
WHITE = (255, 255, 255)


def font(name, size):
    return ImageFont.truetype(FONTS / f"{name}.ttf", size)


def scene(number, seed=0):
    return filmed(tissue(seed, 270), number / FPS, SIZE)


def playback_of(tmp_path, draw, in_body=True):
    path = write_clip(tmp_path / "clip.mp4", range(50), draw=draw, options=QUICK)
    return Playback(inspect_videos([path]), Censor([True], 0.5, in_body), 2)


def watch(playback):
    with playback:
        segment = playback.segment(0, 2)
    assert not segment.hidden
    return segment, list(pictures_in(segment.video).values())


def test_tesseract_reads_the_name_in_the_original_but_not_in_playback_or_a_still(tmp_path):
    program("tesseract")

    def draw(n):
        return written(scene(n), "MARGARET HOLLOWAY 1948", (40, 220), font("cmss10", 22), WHITE)

    assert "HOLLOWAY" in read_text(draw(20))
    playback = playback_of(tmp_path, draw)
    still = cv2.imdecode(np.frombuffer(playback.still(0, 270), np.uint8), cv2.IMREAD_COLOR_RGB)
    segment, pictures = watch(playback)
    for picture in (pictures[20], still):
        assert not any(word in read_text(picture) for word in ("MARG", "HOLL", "WAY", "1948"))
    assert {each.reason for each in segment.covered} == {"text"}
    assert sum(each.box.area for each in segment.covered) < 0.15


@pytest.mark.parametrize(
    ("text", "face", "size", "colour", "place", "frames", "moves"),
    [
        ("Doe, Jane 12.03.1951", "STIXGeneral", 14, WHITE, (4, 2), range(50), True),
        ("Иванова Мария", "STIXGeneralItalic", 20, (0, 255, 0), (180, 120), range(50), False),
        ("DOE 4471", "cmb10", 80, (255, 255, 0), (40, 90), range(50), True),
        ("MRN 0048213", "cmtt10", 18, (0, 255, 255), (300, 240), range(21, 26), True),
        ("Jane Doe 0048213", "cmss10", 20, WHITE, (100, 60), range(22, 23), True),
        ("10:41:{:02}", "cmtt10", 16, WHITE, (380, 10), range(50), True),
    ],
    ids=["small", "cyrillic over still tissue", "large", "brief", "one frame", "ticking"],
)
def test_no_ink_is_left(tmp_path, text, face, size, colour, place, frames, moves):
    def with_text(image, n):
        return written(image, text.format(n), place, font(face, size), colour)

    def draw(n):
        return with_text(scene(n * moves), n) if n in frames else scene(n * moves)

    _, pictures = watch(playback_of(tmp_path, draw))
    for n in frames:
        ink = with_text(np.zeros_like(pictures[n]), n).max(2) > 128
        assert pictures[n][ink].max() < 40


@pytest.mark.parametrize("seed", [1001, 1002, 1003])
def test_glints_and_instruments_are_left_alone(tmp_path, seed):
    assert watch(playback_of(tmp_path, lambda n: scene(n, seed)))[0].covered == []


def test_the_maker_writes_a_finder_that_loads(tmp_path):
    make_text_finder(tmp_path / "finder.safetensors", scenes=1, steps=20)
    luma = np.random.default_rng(0).integers(0, 256, (90, 130), np.uint8)
    found = TextFinder(tmp_path / "finder.safetensors")(luma, luma[::2, ::2], luma[1::2, ::2])
    assert found.shape == (12, 17) and 0 < found.min() < found.max() < 1


def test_print_that_moves_with_an_instrument_is_left_but_a_ticker_is_covered(tmp_path):
    def draw(n):
        maker = written(scene(n), "MICROTECH", (60 + 3 * n, 90 + n), font("cmss10", 20), WHITE)
        return written(maker, "Jane Doe 0048213", (300 - 3 * n, 240), font("cmss10", 20), WHITE)

    segment, pictures = watch(playback_of(tmp_path, draw))
    assert min(each.box.top for each in segment.covered) > 0.7
    assert all(is_black(pictures[n][242:258, 300 - 3 * n : 440 - 3 * n]) for n in range(50))


def test_on_a_bench_only_a_caption_is_covered(tmp_path):
    def draw(n):
        board = written(scene(0), "Suture Kit", (150, 110), font("cmb10", 40), WHITE)
        return written(board, "Trainee Jane Doe", (6, 6), font("cmss10", 16), WHITE)

    segment, _ = watch(playback_of(tmp_path, draw, in_body=False))
    assert max(each.box.bottom for each in segment.covered) < 0.2
