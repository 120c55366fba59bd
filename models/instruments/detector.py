"""Finds instruments' masks and tips with the network that ships, which needs no site's data."""

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from models.errors import ModelError
from models.features.backbone import SHIPPED_BACKBONE, Weights
from models.features.batch import Batch
from models.instruments.adapted import AdaptedDetector
from models.instruments.detector_network import (
    MOST_TIPS,
    PIXELS_PER_PATCH,
    DetectorNetwork,
    Maps,
    bearing_vectors,
)

DETECTOR_FILE = Path(__file__).with_name("detector.safetensors")
LEAST_CONFIDENCE = 0.1
LEAST_CONTRAST = 0.01  # the network never learned from a blank frame, and may see anything in one
SUPPORT_WINDOW = 11  # cells of the tip map
FULL_SUPPORT = 0.11  # of that window; a tip with less instrument around it loses confidence


@dataclass(frozen=True)
class Detections:
    """The instruments in N frames. Places are shares of the crop's width and height.

    Each frame has `MOST_TIPS` rows of tips, the surest first. An unused row has confidence 0 and
    NaN for its place and direction.
    """

    masks: Tensor  # N x 1 x side x side probabilities: 96 a side, unless the weights are fine
    tips: Tensor  # N x MOST_TIPS x 2: x and y
    directions: Tensor  # N x MOST_TIPS x 2: unit vectors from each tip towards its port
    confidences: Tensor  # N x MOST_TIPS


@torch.no_grad()
def detect_instruments(
    batch: Batch, weights: Weights, adapted: AdaptedDetector | None = None
) -> Detections:
    """Shares the backbone's pass with every other extractor that is given the same `weights`."""
    if weights.name != SHIPPED_BACKBONE:
        raise ModelError(
            f"Instruments are found with {SHIPPED_BACKBONE}, not with {weights.identity}."
        )
    patches = batch.embedding(weights)[1]
    side = PIXELS_PER_PATCH * patches.shape[-1]
    images = functional.interpolate(
        batch.cropped if weights.fine else batch.half, side, mode="bilinear"
    )
    network = adapted.on(images.device) if adapted else shipped_network(images.device)
    masks, tips = network(patches, images)
    shows_anything = images.std((2, 3), keepdim=True).amax(1, keepdim=True) > LEAST_CONTRAST
    visible = shows_anything & batch.uncovered(masks)  # an inset has been painted over
    return decode(Maps(masks.where(visible, -torch.inf), tips))


@cache
def detector_digest() -> str:
    """Names the weights that ship, for the identity of every signal that is made with them."""
    return hashlib.sha256(DETECTOR_FILE.read_bytes()).hexdigest()[:12]


@cache
def shipped_network(device: torch.device) -> DetectorNetwork:
    with torch.device("meta"):  # random initial weights would draw on the caller's generator
        network = DetectorNetwork()
    network.load_state_dict(load_file(DETECTOR_FILE), assign=True)
    network.to(device, torch.float32, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return network.eval()


def decode(maps: Maps) -> Detections:
    """Takes the peaks of the tip maps that lie on an instrument."""
    masks, heat = maps.masks.sigmoid(), maps.tips.sigmoid()
    side = heat.shape[-1]
    smoothed = _around(heat)
    highest = functional.max_pool2d(smoothed, 5, 1, 2)
    is_peak = smoothed == torch.stack(_with_next_bearings(highest)).amax(0)
    coverage = functional.adaptive_avg_pool2d(masks, side)
    on_instrument = functional.max_pool2d(coverage, 3, 1, 1)
    # A glint or a clip can look like a tip, but has no shaft behind it.
    nearby = functional.avg_pool2d(coverage, SUPPORT_WINDOW, 1, SUPPORT_WINDOW // 2)
    support = on_instrument * (nearby / FULL_SUPPORT).clamp(max=1)
    confidences, peaks = (smoothed * is_peak * support).flatten(1).topk(MOST_TIPS)

    # A weighted mean over the neighbouring cells and bearings is finer than either is.
    centres = (torch.arange(side, device=heat.device) + 0.5) / side
    across, down = bearing_vectors(heat.device)[..., None, None]
    total = _around(heat**2).flatten(1).gather(1, peaks)
    means = [
        _around(values * heat**2).flatten(1).gather(1, peaks) / total
        for values in (centres, centres[:, None], across, down)
    ]
    found = confidences >= LEAST_CONFIDENCE
    tips, directions = torch.where(found[..., None], torch.stack(means, 2), torch.nan).split(2, 2)
    return Detections(masks, tips, functional.normalize(directions, dim=2), confidences * found)


def _around(maps: Tensor) -> Tensor:
    """Returns the mean over each cell's neighbours, summed with that of the next bearings."""
    return torch.stack(_with_next_bearings(functional.avg_pool2d(maps, 3, 1, 1))).sum(0)


def _with_next_bearings(maps: Tensor) -> list[Tensor]:
    return [maps.roll(-1, 1), maps, maps.roll(1, 1)]
