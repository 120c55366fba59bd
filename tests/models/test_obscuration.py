"""The network for blood and smoke that ships, on rendered scenes that it has not seen."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors import safe_open

from models.errors import ModelError
from models.features.backbone import SHIPPED_BACKBONE, find_weights
from models.rendering.render import render
from models.rendering.scene import Layer, Smoke, Surface
from models.scene.episodes import EPISODE_RULES
from models.scene.obscuration import OBSCURATION_COLUMNS, OBSCURATION_FILE, obscuration_extractor
from models.scene.obscuration_training import SCENES_PER_SEED, make_obscuration_network
from models.scene.obscured_scenes import batch_of, clean_scene

CLEAN = [clean_scene(SCENES_PER_SEED + index) for index in range(6)]
BLOOD = Surface((0.5, 0.06, 0.07), (0.16, 0.02, 0.03), roughness=0.5, gloss=1, is_blood=True)
HIGH = np.array([0.04, 0.15])  # for blood and for smoke


@pytest.fixture(scope="module")
def weights():
    return find_weights(SHIPPED_BACKBONE)


@pytest.fixture(scope="module")
def clean(weights):
    return measure(CLEAN, weights)


def measure(scenes, weights, names=("blood", "opacity")):
    columns = [OBSCURATION_COLUMNS.index(name) for name in names]
    batch = batch_of([render(scene, 168).pixels for scene in scenes])
    return obscuration_extractor(weights, 0.5).run(batch).numpy()[:, columns]


def bleeding(scene, radius):
    pool = Layer(BLOOD, (0, 0), (1.5 * radius, radius), raggedness=0.4, bulge=0.3, shadow=0)
    return replace(scene, layers=(*scene.layers, pool))


def test_a_clean_field_is_near_zero(clean):
    assert (clean < HIGH).all()
    assert (np.median(clean, 0) < HIGH / 4).all()


def test_more_blood_raises_blood_and_not_smoke(weights, clean):
    some, much = (measure([bleeding(s, radius) for s in CLEAN], weights) for radius in (0.1, 0.25))
    assert (clean[:, 0] < some[:, 0]).all()
    assert (some[:, 0] < much[:, 0]).all()
    assert np.median(much[:, 0]) > HIGH[0]
    assert (much[:, 1] < HIGH[1]).all()


def test_more_smoke_raises_smoke_and_not_blood(weights, clean):
    thin, thick = (
        measure([replace(scene, smoke=Smoke(haze)) for scene in CLEAN], weights)
        for haze in (0.15, 0.7)
    )
    assert (clean[:, 1] < thin[:, 1]).all()
    assert (thin[:, 1] < thick[:, 1]).all()
    assert (thick[:, 1] > HIGH[1]).all()
    assert (thick[:, 0] < HIGH[0]).all()


def test_smoke_follows_even_a_faint_veil(weights):
    veiled = [replace(scene, smoke=Smoke(haze=0.05)) for scene in CLEAN]
    assert (measure(veiled, weights, ["smoke"]) > measure(CLEAN, weights, ["smoke"])).all()


def test_a_pool_in_the_light_can_make_an_episode_and_a_clean_field_cannot(weights):
    rule = EPISODE_RULES["blood"]
    assert measure(CLEAN, weights, [rule.column]).max() < rule.high
    pools = [bleeding(scene, 0.25) for scene in CLEAN]
    assert np.median(measure(pools, weights, [rule.column])) > rule.high


@pytest.mark.parametrize(
    "change", [{"exposure": 0.28}, {"exposure": 0.62}, {"white_balance": (1.15, 0.95, 0.9)}]
)
def test_exposure_and_a_red_cast_are_neither_blood_nor_smoke(weights, clean, change):
    changed = measure([replace(s, camera=replace(s.camera, **change)) for s in CLEAN], weights)
    assert (changed < HIGH).all()
    assert (np.abs(changed - clean).mean(0) < HIGH / 4).all()


def test_blank_frames_give_values_from_zero_to_one(weights):
    batch = batch_of([np.full((90, 160, 3), level, np.uint8) for level in (0, 255)])
    black, white = obscuration_extractor(weights, 0.5).run(batch)
    assert not black.any()
    assert ((white >= 0) & (white <= 1)).all()
    assert white[OBSCURATION_COLUMNS.index("lit_blood")] == 0


@pytest.mark.parametrize("change", [{"name": "resnet18"}, {"fine": True}])
def test_another_backbone_is_refused(weights, change):
    with pytest.raises(ModelError, match=SHIPPED_BACKBONE):
        obscuration_extractor(replace(weights, **change), 0.5)


def test_the_network_that_ships_was_made_on_this_backbone(weights):
    with safe_open(OBSCURATION_FILE, "pt") as file:
        assert file.metadata() == {"backbone": weights.identity}


def test_a_seed_decides_the_network_and_the_network_decides_the_identity(weights, tmp_path):
    identities, generator_state = [], torch.get_rng_state()
    for index, seed in enumerate((0, 0, 1)):
        path = tmp_path / f"{index}.safetensors"
        make_obscuration_network(path, weights, seed=seed, scenes=2, steps=4)
        identities.append(obscuration_extractor(weights, 0.5, path).spec.identity)
    assert identities[0] == identities[1] != identities[2]
    assert torch.equal(torch.get_rng_state(), generator_state)
