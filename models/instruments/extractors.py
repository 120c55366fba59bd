"""The signals that are made from instrument masks: `tool` for models, and `masks` for viewing."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional

from models.features.backbone import Weights
from models.features.batch import Batch
from models.features.extractor import Extractor, sampled_spec
from models.instruments.cue_segmenter import CueSegmenter, ToolFrames
from models.instruments.cues import cue_masks
from models.instruments.segmenter import ToolSegmenter
from models.instruments.shipped import shipped_detector

GRIDS = (3, 4, 5)
OVERLAY_SIDE = 56  # pixels; a long operation's masks go to the browser in one answer


@dataclass(frozen=True)
class MaskFinder:
    identity: str
    # Gives, for each pixel of each frame's crop, the probability that it shows an instrument.
    find: Callable[[Batch], Tensor]


def cue_finder(in_body: bool) -> MaskFinder:
    """Returns the rule of colour and location. Released models read it, so it must not change."""
    return MaskFinder("cues", lambda batch: cue_masks(batch, in_body))


def mask_finder(weights: Weights, segmenter: ToolSegmenter | None, in_body: bool) -> MaskFinder:
    """Returns the site's own segmenter, or else the shipped detector, or else the colour rule."""
    if isinstance(segmenter, CueSegmenter):
        return MaskFinder(
            f"{segmenter.digest}-{weights.identity}",
            lambda batch: segmenter.masks(ToolFrames.of(batch, weights, in_body, segmenter.fine)),
        )
    if segmenter:
        weights = replace(weights, fine=segmenter.fine)
    if detector := shipped_detector(weights, in_body, segmenter):
        return MaskFinder(detector.identity, lambda batch: batch.once(detector).masks)
    return cue_finder(in_body)


def grid_columns(side: int) -> tuple[str, ...]:
    """Returns the names of the `tool` signal's columns for the grid of so many cells a side."""
    return tuple(f"grid{side}_{row}_{column}" for row in range(side) for column in range(side))


def grid_histograms(masks: Tensor) -> Tensor:
    """The instruments' share of each cell of a 3x3, a 4x4 and a 5x5 grid, row by row."""
    return torch.cat([functional.adaptive_avg_pool2d(masks, n).flatten(1) for n in GRIDS], 1)


def tool_extractor(masks: MaskFinder, rate: float, in_body: bool) -> Extractor:
    version = f"v1-{masks.identity}-{'body' if in_body else 'bench'}"
    columns = tuple(name for side in GRIDS for name in grid_columns(side))
    spec = sampled_spec("tool", version, rate, columns)
    return Extractor(spec, lambda batch: grid_histograms(batch.once(masks.find)))


def overlay_extractor(masks: MaskFinder, rate: float) -> Extractor:
    """Each row is the crop's box in four bytes, and then one bit for each pixel of the mask."""

    def pack(batch: Batch) -> Tensor:
        coarse = functional.adaptive_avg_pool2d(batch.once(masks.find), OVERLAY_SIDE)
        bits = (coarse > 0.5).reshape(len(batch.frames), -1, 8)
        packed = (bits * 2 ** torch.arange(7, -1, -1, device=bits.device)).sum(2)
        return torch.cat([(255 * batch.boxes).round(), packed], 1).byte()

    return Extractor(sampled_spec("masks", f"v1-{masks.identity}", rate), pack)
