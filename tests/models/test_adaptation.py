"""Adapting the detector to pictures with no labels, and the check that guards it."""

import math

import cv2
import numpy as np
import pytest
import torch

from models.bundle import Bundle
from models.features.backbone import SHIPPED_BACKBONE, find_weights
from models.features.batch import CROP_SIZE
from models.features.runtime import choose_runtime
from models.instruments import adaptation
from models.instruments.adaptation import MIRRORINGS, Adapter
from models.instruments.adapted import AdaptedDetector
from models.instruments.detector import decode, shipped_network
from models.instruments.detector_network import BEARINGS, Maps
from models.rendering.pasting import paste_instrument
from models.rendering.random_scene import random_scene
from models.rendering.render import render

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def adapter():
    weights = find_weights(SHIPPED_BACKBONE)
    return Adapter(weights, choose_runtime(weights.architecture, "cpu"))


@pytest.fixture(scope="module")
def crops():
    pictures = [render(random_scene(seed), 112).pixels for seed in range(2**21, 2**21 + 8)]
    squares = [cv2.resize(each, (CROP_SIZE, CROP_SIZE)) for each in pictures]
    return torch.from_numpy(np.stack(squares)).movedim(3, 1)


def test_a_detector_that_learning_has_harmed_is_not_adopted(adapter, crops, monkeypatch):
    monkeypatch.setattr(adaptation, "STEPS", 12)
    monkeypatch.setattr(adaptation, "LEARNING_RATE", 0.05)
    monkeypatch.setattr(adaptation, "CHECKED_SHARE", 0.5)
    shipped = {name: each.clone() for name, each in shipped_network(CPU).state_dict().items()}
    result = adapter.adapt(crops, range(len(crops)))
    assert result.overlap_before > 0.6
    assert not result.adopted
    torch.testing.assert_close(shipped_network(CPU).state_dict(), shipped, rtol=0, atol=0)


def test_a_drawn_mask_overrules_the_teacher_and_the_result_is_stored_whole(
    adapter, crops, monkeypatch
):
    monkeypatch.setattr(adaptation, "STEPS_WITH_MASKS", 30)
    drawn = torch.zeros(1, 112, 112)
    drawn[:, :56] = 1
    learned = adapter.learn(crops[:2], {1: drawn})
    inputs = adapter._inputs(crops[1:2])

    def agreement(network):
        marked = torch.nn.functional.interpolate(network(*inputs).masks, 112)[0] > 0
        return (marked == drawn.bool()).float().mean().item()

    assert agreement(learned.network) > agreement(shipped_network(CPU)) + 0.1
    bundled = Bundle.from_bytes(Bundle(SHIPPED_BACKBONE, {}, None, None, {}, learned).to_bytes())
    for restored in (bundled.segmenter, AdaptedDetector.from_bytes(learned.to_bytes())):
        assert isinstance(restored, AdaptedDetector) and restored.digest == learned.digest
        assert agreement(restored.network) == pytest.approx(agreement(learned.network), abs=1e-3)


@pytest.mark.parametrize("bearing", range(BEARINGS))
@pytest.mark.parametrize("axes", MIRRORINGS)
def test_mirrored_maps_hold_the_mirrored_tip(axes, bearing):
    tips = torch.full((1, BEARINGS, 24, 24), -20.0)
    tips[0, bearing, 4:7, 8:11] = 0
    tips[0, (bearing - 1, (bearing + 1) % BEARINGS), 5, 9] = -1
    found = decode(adaptation._mirrored(Maps(torch.full((1, 1, 96, 96), 9.0), tips), axes))
    signs = np.array([-1 if axis in axes else 1 for axis in (adaptation.COLUMNS, adaptation.ROWS)])
    angle = bearing * math.tau / BEARINGS
    assert found.tips[0, 0].numpy() == pytest.approx(
        0.5 + signs * (np.array([9.5, 5.5]) / 24 - 0.5)
    )
    assert found.directions[0, 0].numpy() == pytest.approx(
        signs * [math.cos(angle), math.sin(angle)], abs=1e-4
    )


@pytest.mark.parametrize(
    ("cases", "checked"), [([0] * 5 + [5] * 15, 5), ([0] * 20, 3), (list(range(20)), 3)]
)
def test_the_check_takes_whole_cases_unless_that_leaves_too_little(cases, checked):
    assert adaptation._checked_count(cases) == checked


@pytest.mark.parametrize("seed", range(6))
def test_a_pasted_instrument_changes_what_it_covers_and_spares_the_border(seed):
    picture = np.zeros((84, 126, 3), np.uint8)
    picture[:, 20:106] = (170, 70, 60)
    pasted, cover = paste_instrument(picture, np.random.default_rng(seed))
    assert not pasted[:, :18].any() and not cover[:, :18].any()
    assert (pasted != picture).any(2)[cover > 0.5].all()
    black = np.zeros_like(picture)
    assert not paste_instrument(black, np.random.default_rng(seed))[0].any()
