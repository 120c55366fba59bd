from dataclasses import replace

import cv2
import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file

from models.errors import ModelError
from models.features.backbone import Backbone, find_weights
from models.features.batch import Batch
from models.features.flow import flow_grid
from models.features.runtime import Runtime, load_backbone
from models.instruments.cues import cue_masks
from models.instruments.extractors import grid_histograms
from models.scene.clearness import CLEARNESS_CUES, Clearness
from models.scene.cues import field_of_stills
from models.scene.visibility import shows_operation

FLOAT32 = Runtime(torch.device("cpu"), "float32")


def tissue(seed=0):
    random = np.random.default_rng(seed)
    shade = sum(cv2.resize(random.random((n, n)), (400, 224)) for n in (6, 25, 90))
    return (0.35 + 0.3 * shade)[..., None] * (200, 115, 95)


def batch_of(*images):
    return Batch(torch.tensor(np.clip(images, 0, 255).astype(np.uint8)), FLOAT32)


def clearness(image):
    return Clearness()(field_of_stills(batch_of(image)).select(CLEARNESS_CUES))[0]


def bordered(image, level=0):
    framed = np.full_like(image, level)
    framed[:, 60:340] = cv2.resize(image, (280, 224), interpolation=cv2.INTER_AREA)
    return framed


@pytest.mark.parametrize("level", [0, 20])
def test_the_border_is_cropped_despite_burnt_in_text(level):
    image = bordered(tissue(), level)
    image[8:20, 4:50] = 255
    assert batch_of(image).boxes[0].tolist() == pytest.approx([0.15, 0, 0.85, 1], abs=0.01)


def test_a_picture_with_no_border_is_kept_whole():
    assert batch_of(tissue(), tissue() * 0).boxes.tolist() == [[0, 0, 1, 1]] * 2


def test_an_instrument_is_found_and_a_glint_is_not():
    shaft = cv2.line(np.zeros((224, 400), np.uint8), (399, 200), (230, 110), 1, 34) > 0
    image = tissue()
    image[shaft], image[60:80, 100:130] = (90, 92, 96), 250
    mask = cue_masks(batch_of(image), in_body=True)[0, 0].numpy() > 0.5
    truth = cv2.resize(shaft.astype(float), mask.shape, interpolation=cv2.INTER_AREA) > 0.5
    assert (mask & truth).sum() / (mask | truth).sum() > 0.8
    assert not mask[:25, :25].any()


def test_histograms_are_the_share_of_each_cell():
    mask = torch.zeros(1, 1, 60, 60)
    mask[..., :20, 40:] = 1
    three, four, five = grid_histograms(mask)[0].split([9, 16, 25])
    assert three.tolist() == [0, 0, 1, 0, 0, 0, 0, 0, 0]
    assert four[:8].tolist() == pytest.approx([0, 0, 1 / 3, 1, 0, 0, 1 / 9, 1 / 3])
    assert five.mean() == pytest.approx(1 / 9)


def bloodied(image):
    return cv2.ellipse(image.copy(), (200, 112), (100, 60), 0, 0, 360, (140, 8, 12), -1)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda image: image * 0.7 + 55,
        lambda image: cv2.GaussianBlur(image, (0, 0), 4),
        lambda image: cv2.GaussianBlur(image, (0, 0), 2) * 0.8 + 40,
        bloodied,
    ],
    ids=["smoke", "blur", "fogged lens", "blood"],
)
def test_clearness_falls(spoil):
    assert clearness(spoil(tissue())) < clearness(tissue()) - 0.08


@pytest.mark.parametrize(
    "change", [lambda image: image * 0.55, bordered], ids=["exposure", "border"]
)
def test_clearness_holds(change):
    assert clearness(change(tissue())) == pytest.approx(clearness(tissue()), abs=0.03)


def test_clearness_learns_what_a_sites_raters_mind():
    blood = list(CLEARNESS_CUES).index("blood")
    fields = [np.tile([-2.9, -2.65, 0.57, 0], (30, 1)) for _ in range(8)]
    ratings = np.linspace(0.9, 0.1, 8)
    for field, rating in zip(fields, ratings, strict=True):
        field[:, blood] = (0.9 - rating) / 4

    def error(model):
        return np.abs([model(field).mean() for field in fields] - ratings).mean()

    assert error(Clearness().fitted(fields, list(ratings))) < error(Clearness()) / 3


def test_drapes_darkness_and_a_hand_between_them_are_not_the_operation():
    drape = tissue()[..., ::-1]
    frames = [*[tissue()] * 6, drape, tissue(), tissue() * 0, *[tissue()] * 6]
    field, decoded = field_of_stills(batch_of(*frames)), np.ones(15, bool)
    field = replace(field, spec=replace(field.spec, rate=0.5))
    assert np.flatnonzero(~shows_operation(field, decoded, in_body=True)).tolist() == [6, 7, 8]
    assert np.flatnonzero(~shows_operation(field, decoded, in_body=False)).tolist() == [8]


def test_flow_recovers_a_known_shift():
    flow = flow_grid(batch_of(tissue(), np.roll(tissue(), (-4, 10), (0, 1)))).view(2, 3, 4, 4)
    assert flow[0].abs().max() < 1e-5
    assert (400 * flow[1, :2, 1:3, 1:3].mean((1, 2))).tolist() == pytest.approx([10, -4], rel=0.3)


def test_resnet101_loads_from_a_folder_and_folding_keeps_its_features(tmp_path):
    """The architecture and the loading, with generated weights: the hub's may be out of reach."""
    torch.manual_seed(0)
    original = timm.create_model("resnet101", zero_init_last=False)
    images = torch.rand(2, 3, 224, 224)
    with torch.no_grad():
        original(torch.randn(2, 3, 64, 64))  # gives the batch norms statistics worth folding
    (tmp_path / "resnet101.tv_in1k").mkdir()
    save_file(original.state_dict(), tmp_path / "resnet101.tv_in1k/model.safetensors")
    weights = find_weights("resnet101", tmp_path)
    plain = Backbone(weights)
    with torch.no_grad():
        expected = original.eval().forward_features((images - plain.mean) / plain.deviation)
        vectors, _ = load_backbone(weights, FLOAT32)(images)
    assert vectors.shape == (2, 2048)
    assert (vectors - expected.mean((2, 3))).norm() / vectors.norm() < 1e-4


def test_weights_that_cannot_be_loaded_are_an_error(tmp_path):
    with pytest.raises(ModelError, match="are missing"):
        find_weights("resnet18", tmp_path)
    (tmp_path / "resnet18.a1_in1k").mkdir()
    save_file({"other": torch.zeros(1)}, tmp_path / "resnet18.a1_in1k/model.safetensors")
    with pytest.raises(ModelError, match="does not hold weights"):
        Backbone(find_weights("resnet18", tmp_path))
    with pytest.raises(ModelError, match="Unknown backbone"):
        find_weights("vgg")
