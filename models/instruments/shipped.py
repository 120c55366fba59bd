"""Says where the instrument detector that ships can be used, and under which identity."""

from dataclasses import dataclass

from models.features.backbone import SHIPPED_BACKBONE, Weights
from models.features.batch import Batch
from models.instruments.adapted import AdaptedDetector
from models.instruments.detector import Detections, detect_instruments, detector_digest
from models.instruments.segmenter import ToolSegmenter


@dataclass(frozen=True)
class ShippedDetector:
    """The detector as it ships, or as a site has adapted it.

    Call it through `Batch.once`, so that masks and tips come from one pass.
    """

    weights: Weights
    adapted: AdaptedDetector | None = None

    @property
    def identity(self) -> str:
        digest = self.adapted.digest if self.adapted else detector_digest()
        return f"detector{digest}-{self.weights.identity}"

    def __call__(self, batch: Batch) -> Detections:
        return detect_instruments(batch, self.weights, self.adapted)


def shipped_detector(
    weights: Weights, in_body: bool, segmenter: ToolSegmenter | None = None
) -> ShippedDetector | None:
    """Returns None on a bench, which it has not learned, and for a backbone that it cannot read."""
    if not in_body or weights.name != SHIPPED_BACKBONE:
        return None
    return ShippedDetector(weights, segmenter if isinstance(segmenter, AdaptedDetector) else None)
