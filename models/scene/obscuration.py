"""The `obscuration` signal: how much blood and smoke each frame shows, from 0 to 1.

`blood` and `smoke` follow small changes, and are the series that people see. `lit_blood` and
`opacity` are seldom high without cause, and so decide the episodes.
"""

import hashlib
from functools import cache, partial
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor

from models.errors import ModelError
from models.features.backbone import SHIPPED_BACKBONE, Weights
from models.features.batch import Batch
from models.features.extractor import Extractor, sampled_spec
from models.features.morphology import masked_mean
from models.scene.obscuration_network import ObscurationNetworks

OBSCURATION_COLUMNS = ("blood", "smoke", "lit_blood", "opacity")
OBSCURATION_FILE = Path(__file__).with_name("obscuration.safetensors")
CENTRE_SPREAD = 0.25  # of the picture's side: the deviation of the pixels' Gaussian weights
IN_SHADOW, WELL_LIT = 0.4, 0.9  # a pixel's red, as a share of the frame's mean red
GREYEST_BLOOD = 0.8  # green or blue, as a share of red


def can_measure_obscuration(weights: Weights) -> bool:
    """Returns whether this backbone gives the patches that the network was trained on."""
    return weights.name == SHIPPED_BACKBONE and not weights.fine


def obscuration_extractor(
    weights: Weights, rate: float, network_file: Path = OBSCURATION_FILE
) -> Extractor:
    """Returns the extractor, whose values mean something only inside a body.

    It shares the backbone's pass with every extractor that is given the same `weights`. Raises
    `ModelError` unless `can_measure_obscuration`.
    """
    require_backbone(weights)
    digest = hashlib.sha256(network_file.read_bytes()).hexdigest()
    version = f"v2-{weights.identity}-{digest[:12]}"
    spec = sampled_spec("obscuration", version, rate, OBSCURATION_COLUMNS)
    return Extractor(spec, partial(_measure, weights, network_file))


def require_backbone(weights: Weights) -> None:
    """Raises `ModelError` unless blood and smoke can be measured with this backbone."""
    if not can_measure_obscuration(weights):
        raise ModelError(f"Blood and smoke need {SHIPPED_BACKBONE}, not {weights.identity}.")


def mean_over_view(maps: Tensor, lit: Tensor) -> Tensor:
    """Returns the mean of each channel over the lit pixels, with most weight at the centre.

    The centre is where the surgeon works, and the rim is too dim for its colours to be trusted.
    """
    side = maps.shape[-1]
    offsets = (torch.arange(side, device=maps.device) + 0.5) / side - 0.5
    profile = torch.exp(-(offsets**2) / (2 * CENTRE_SPREAD**2))
    weight = lit * profile * profile[:, None]
    return torch.stack([masked_mean(channel, weight) for channel in maps.split(1, 1)], 1)


@torch.no_grad()
def _measure(weights: Weights, network_file: Path, batch: Batch) -> Tensor:
    images = batch.quarter
    lit = batch.lit(images)
    networks, patches = _networks(network_file, images.device), batch.embedding(weights)[1]
    probability, opacity = networks.keen(patches, images, lit).sigmoid().split(1, 1)
    second_opinion = networks.wary(patches, images, lit)[:, :1].sigmoid()
    # Squaring keeps a wide area of slight doubt, such as a liver, from adding up to a pool.
    blood = probability**2
    # Smoke lifts the darkest channel (He et al., CVPR 2009), even where it is too faint for the
    # network. So do white instruments and fascia, which the network tells from smoke.
    smoke = images.amin(1, keepdim=True) * opacity ** (1 / 3)
    lit_blood = probability * second_opinion * _shows_its_colour(images, lit) ** 2
    return mean_over_view(torch.cat([blood, smoke, lit_blood, opacity], 1), lit)


def _shows_its_colour(images: Tensor, lit: Tensor) -> Tensor:
    """Returns 1 where a pixel is red and well lit. In shadow, liver looks just like blood."""
    red = images[:, :1]
    level = masked_mean(red, lit).clamp(min=0.01)[:, None, None, None]
    is_red = images[:, 1:].amax(1, keepdim=True) < GREYEST_BLOOD * red
    return is_red * ((red / level - IN_SHADOW) / (WELL_LIT - IN_SHADOW)).clamp(0, 1)


@cache
def _networks(file: Path, device: torch.device) -> ObscurationNetworks:
    with torch.device("meta"):  # random initial weights would draw on the caller's generator
        networks = ObscurationNetworks()
    networks.load_state_dict(load_file(file), assign=True)
    return networks.to(device, torch.float32).eval()
