"""The `instruments` signal: what the instruments in each frame look like.

Patients differ far more than instruments do, and each phase has its own instruments. So this tells
phases apart in a new patient better than the whole picture does.
"""

from torch import Tensor
from torch.nn import functional

from models.features.batch import Batch
from models.features.extractor import Extractor, sampled_spec
from models.instruments.shipped import ShippedDetector

SMALLEST_AREA = 0.3  # in patches; a mask much smaller than this gives about zero


def appearance_extractor(detector: ShippedDetector, rate: float) -> Extractor:
    """Each row is the mean of the backbone's patches under the instruments' mask."""

    def measure(batch: Batch) -> Tensor:
        patches = batch.embedding(detector.weights)[1].float()
        shares = functional.adaptive_avg_pool2d(batch.once(detector).masks, patches.shape[-1])
        return ((patches * shares).sum((2, 3)) / (shares.sum((2, 3)) + SMALLEST_AREA)).half()

    return Extractor(sampled_spec("instruments", f"v1-{detector.identity}", rate), measure)
