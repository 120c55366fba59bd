"""The `view` signal: the probabilities that a frame is inside a body, in a trocar or outside.

A linear classifier reads the mean of the backbone's patches. It learned from rendered pictures.
"""

import hashlib
from enum import IntEnum
from functools import cache, partial
from pathlib import Path

from safetensors.torch import load_file
from torch import Tensor, device
from torch.nn import functional

from models.features.backbone import Weights
from models.features.batch import Batch
from models.features.extractor import Extractor, sampled_spec

VIEW_FILE = Path(__file__).with_name("view.safetensors")


class View(IntEnum):
    """Where the camera is. The values number the signal's columns."""

    INSIDE = 0
    TROCAR = 1
    OUTSIDE = 2


def view_extractor(weights: Weights, rate: float, classifier_file: Path = VIEW_FILE) -> Extractor:
    """`weights` must be those of `SHIPPED_BACKBONE`, whichever backbone the site has chosen."""
    digest = hashlib.sha256(classifier_file.read_bytes()).hexdigest()
    columns = tuple(view.name.lower() for view in View)
    spec = sampled_spec("view", f"v1-{weights.identity}-{digest[:12]}", rate, columns)
    return Extractor(spec, partial(_probabilities, weights, classifier_file))


def mean_patch(batch: Batch, weights: Weights) -> Tensor:
    """Returns what the classifier reads of each frame."""
    return batch.embedding(weights)[1].float().mean((2, 3))


def _probabilities(weights: Weights, classifier_file: Path, batch: Batch) -> Tensor:
    features = mean_patch(batch, weights)
    classifier = _classifier(classifier_file, features.device)
    return functional.linear(features, classifier["weight"], classifier["bias"]).softmax(1)


@cache
def _classifier(file: Path, on: device) -> dict[str, Tensor]:
    return load_file(file, str(on))
