"""The weights that ship, on rendered scenes that they have not seen."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from safetensors import safe_open

from models.errors import ModelError
from models.features.backbone import SHIPPED_BACKBONE, find_weights
from models.features.batch import Batch
from models.features.framing import FRAME_SIZE
from models.features.runtime import Runtime
from models.instruments.detector import DETECTOR_FILE, decode, detect_instruments
from models.instruments.detector_network import BEARINGS, Maps
from models.instruments.detector_training import SCENES_PER_SEED, make_detector
from models.rendering.random_scene import random_scene
from models.rendering.render import render
from models.rendering.scene import Border

UNSEEN = range(SCENES_PER_SEED, SCENES_PER_SEED + 24)


def batch_of(pictures):
    frames = np.stack([cv2.resize(each, FRAME_SIZE) for each in pictures])
    return Batch(torch.from_numpy(frames), Runtime(torch.device("cpu"), "float32"))


def detect(scenes):
    """Each scene's truth, what was found in it, and its crop in the rendering's pixels."""
    renderings = [render(scene) for scene in scenes]
    batch = batch_of([each.pixels for each in renderings])
    sizes = np.array([each.field.shape[::-1] * 2 for each in renderings])
    boxes = (batch.boxes.numpy() * sizes).round().astype(int)
    return renderings, detect_instruments(batch, find_weights(SHIPPED_BACKBONE)), boxes


@pytest.fixture(scope="module")
def unseen():
    return detect([random_scene(seed) for seed in UNSEEN])


def test_masks_overlap_the_truth(unseen):
    renderings, detections, boxes = unseen
    overlaps = []
    for rendering, mask, box in zip(renderings, detections.masks, boxes, strict=True):
        left, top, right, bottom = box
        true = rendering.mask[top:bottom, left:right]
        if true.any():
            found = cv2.resize(mask[0].numpy(), true.shape[::-1]) > 0.5
            overlaps.append((found & true).sum() / (found | true).sum())
    assert np.mean(overlaps) > 0.6


def test_tips_are_found_and_point_to_their_ports(unseen):
    renderings, detections, boxes = unseen
    near, aligned = [], []
    for index, (rendering, box) in enumerate(zip(renderings, boxes, strict=True)):
        size = box[2:] - box[:2]
        tips = box[:2] + detections.tips[index].numpy() * size
        for truth in (each for each in rendering.instruments if each.tip):
            distances = np.nan_to_num(np.linalg.norm(tips - truth.tip, axis=1), nan=np.inf)
            near.append(distances.min() < 0.06 * size[0])
            if near[-1]:
                x, y = detections.directions[index, distances.argmin()].numpy() * size
                aligned.append(math.cos(math.atan2(y, x) - truth.direction) > 0.8)
    assert np.mean(near) > 0.6
    assert np.mean(aligned) > 0.8


def test_tissue_alone_is_seldom_marked():
    scenes = [replace(random_scene(seed), instruments=(), border=Border()) for seed in UNSEEN[:12]]
    _, detections, _ = detect(scenes)
    assert (detections.masks > 0.5).float().mean() < 0.005
    assert (detections.confidences > 0).sum() <= 3


def test_a_blank_frame_holds_no_instrument():
    blanks = [np.full((8, 8, 3), level, np.uint8) for level in (0, 20, 128, 255)]
    detections = detect_instruments(batch_of(blanks), find_weights(SHIPPED_BACKBONE))
    assert detections.masks.max() < 0.5
    assert detections.tips.isnan().all()
    assert not detections.confidences.any()


def test_a_tip_is_placed_between_cells_and_only_on_an_instrument():
    masks, tips = torch.full((1, 1, 96, 96), -9.0), torch.full((1, BEARINGS, 24, 24), -9.0)
    masks[..., 16:40, 40:] = 9
    tips[:, 0, 5:8, 11:13] = tips[:, 0, 18:21, 3:5] = 2
    tips[:, 0, 6, 13] = -4  # or two cells would tie for the peak
    tips[:, (-1, 1), 5:8, 11:13] = 0
    detections = decode(Maps(masks, tips))
    assert (detections.confidences[0] > 0).tolist() == [True, False, False, False]
    assert detections.tips[0, 0].tolist() == pytest.approx([12 / 24, 6.5 / 24], abs=0.003)
    assert detections.directions[0, 0].tolist() == pytest.approx([1, 0], abs=1e-4)


def test_tips_that_touch_are_told_apart_by_their_shafts():
    masks, tips = torch.full((1, 1, 96, 96), -9.0), torch.full((1, BEARINGS, 24, 24), -9.0)
    masks[..., 40:56, :] = 9
    for bearing, column in ((0, 12), (BEARINGS // 2, 11)):
        tips[:, bearing, 11:14, column - 1 : column + 2] = 0
        tips[:, (bearing - 1, bearing + 1), 12, column] = -1
    detections = decode(Maps(masks, tips))
    assert (detections.confidences[0] > 0).tolist() == [True, True, False, False]
    assert sorted(detections.directions[0, :2, 0].tolist()) == pytest.approx([-1, 1], abs=1e-3)


def test_another_backbone_is_refused():
    other = replace(find_weights(SHIPPED_BACKBONE), name="resnet18")
    with pytest.raises(ModelError, match=SHIPPED_BACKBONE):
        detect_instruments(batch_of([np.zeros((8, 8, 3), np.uint8)]), other)


def test_the_weights_are_small_and_made_for_this_backbone():
    assert DETECTOR_FILE.stat().st_size < 1_000_000
    with safe_open(DETECTOR_FILE, "pt") as file:
        assert file.metadata()["backbone"] == find_weights(SHIPPED_BACKBONE).identity


def test_a_seed_makes_the_same_weights_again(tmp_path):
    made = []
    for seed in (0, 0, 1):
        make_detector(
            tmp_path / "made", find_weights(SHIPPED_BACKBONE), seed=seed, scenes=2, steps=2
        )
        made.append((tmp_path / "made").read_bytes())
    assert made[0] == made[1] != made[2]
