"""A segmenter that learns from nothing but a site's frames, for where no detector ships."""

from dataclasses import dataclass, fields, replace
from typing import Self

import torch
from torch import Tensor

from models.features.backbone import Weights
from models.features.batch import Batch
from models.instruments.cues import cue_masks
from models.instruments.network import SegmenterNetwork
from models.instruments.segmenter import ToolSegmenter
from models.learning.stored import Description, StoredArrays


@dataclass(frozen=True)
class ToolFrames:
    """The segmenter's inputs for some frames: patch features, images, cue masks and lit areas."""

    patches: Tensor
    images: Tensor
    cues: Tensor
    lit: Tensor

    @classmethod
    def of(cls, batch: Batch, weights: Weights, in_body: bool, fine: bool) -> "ToolFrames":
        patches = batch.embedding(replace(weights, fine=fine))[1].half()
        return cls(patches, batch.quarter, cue_masks(batch, in_body), batch.lit(batch.quarter))

    @classmethod
    def joined(cls, parts: "list[ToolFrames]") -> "ToolFrames":
        return cls(*(torch.cat([getattr(part, f.name) for part in parts]) for f in fields(cls)))

    def __getitem__(self, index: Tensor | slice) -> "ToolFrames":
        return ToolFrames(*(getattr(self, field.name)[index] for field in fields(self)))

    def __len__(self) -> int:
        return len(self.images)


class CueSegmenter(ToolSegmenter):
    """Refines the rule of colour. Every segmenter from 0.1.0 is of this kind."""

    kind = "cues"

    def masks(self, frames: ToolFrames) -> Tensor:
        """Returns the probability that each pixel of the quarter-size crop shows an instrument."""
        return self.on(frames.images.device)(frames.patches, frames.images, frames.cues).sigmoid()

    def store(self, arrays: StoredArrays) -> Description:
        return {**super().store(arrays), "patch_channels": self.network.patch_channels}

    @classmethod
    def restore(cls, described: Description, arrays: StoredArrays) -> Self:
        with torch.device("meta"):
            network = SegmenterNetwork(described["patch_channels"])
        arrays.restore_weights(network, "tools")
        return cls(network, bool(described["fine"]))
