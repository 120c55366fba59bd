"""A batch of frames, with the work that extractors share done once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.nn import functional

from models.features.backbone import Weights
from models.features.framing import black_level, content_boxes, crop
from models.features.layout.cleaning import cleaned, covered
from models.features.layout.geometry import Layout
from models.features.runtime import Runtime, load_backbone

CROP_SIZE = 224

T = TypeVar("T")


@dataclass(frozen=True)
class Neighbours:
    """For each frame of a batch, another from just before or after it."""

    frames: Tensor
    gaps: Tensor  # seconds to each, negative if it comes first, and 0 where there is none
    original_sizes: Tensor  # N x 2: the video's width and height, in which movement is given


class Batch:
    def __init__(
        self,
        frames: Tensor,
        runtime: Runtime,
        before: Tensor | None = None,
        neighbours: Neighbours | None = None,
    ) -> None:
        """`frames` are RGB bytes, N x height x width x 3; `before` is the frame that led them."""
        self.frames = frames
        self.before = frames[0] if before is None else before
        self.neighbours = neighbours
        self.layouts: Sequence[Layout] = ()  # of each frame, once they are known
        self._recorded: Batch | None = None
        self._runtime = runtime
        self._embeddings: dict[Weights, tuple[Tensor, Tensor]] = {}
        self._results: dict[object, Any] = {}

    def laid_out(self, layouts: Sequence[Layout], before: Layout) -> "Batch":
        """Returns the batch with only the endoscope's picture left in each frame.

        `before` is the layout of the frame that led them.
        """
        batch = self
        if not all(layout.plain for layout in (*layouts, before)):
            neighbours = self.neighbours
            if neighbours:
                neighbours = replace(neighbours, frames=cleaned(neighbours.frames, layouts))
            earlier = cleaned(self.before[None], [before])[0]
            batch = Batch(cleaned(self.frames, layouts), self._runtime, earlier, neighbours)
            batch._recorded = self
        batch.layouts = layouts
        return batch

    @property
    def as_recorded(self) -> "Batch":
        """The frames with all that the recorder added. Where that is nothing, work is shared."""
        return self._recorded or self

    def once(self, work: Callable[["Batch"], T]) -> T:
        """Returns the result of `work` on this batch, computing it only the first time."""
        if work not in self._results:
            self._results[work] = work(self)
        return self._results[work]

    @cached_property
    def whole(self) -> Tensor:
        return self.frames.permute(0, 3, 1, 2).contiguous() / 255

    @cached_property
    def boxes(self) -> Tensor:
        return content_boxes(self.whole)

    @cached_property
    def cropped(self) -> Tensor:
        return crop(self.whole, self.boxes, CROP_SIZE)

    @cached_property
    def half(self) -> Tensor:
        return functional.avg_pool2d(self.cropped, 2)

    @cached_property
    def quarter(self) -> Tensor:
        return functional.avg_pool2d(self.half, 2)

    @cached_property
    def _black(self) -> Tensor:
        return black_level(self.whole)[:, None, None, None]

    @cached_property
    def _covered(self) -> Tensor | None:
        """For each pixel of each whole frame, 1 where an inset has been painted over."""
        if not any(layout.insets for layout in self.layouts):
            return None
        return covered(self.frames, self.layouts)

    def lit(self, images: Tensor) -> Tensor:
        """Which pixels of these square crops are neither border, deep shadow nor under an inset."""
        lit = images.amax(1, keepdim=True) > self._black
        if self._covered is None:
            return lit
        return lit & self.uncovered(images)

    def uncovered(self, maps: Tensor) -> Tensor:
        """Which pixels of these square maps of the crops lie under no inset."""
        if self._covered is None:
            return torch.ones_like(maps[:, :1], dtype=torch.bool)
        return crop(self._covered, self.boxes, maps.shape[3]) < 0.5

    def lit_in_frame(self, stride: int) -> Tensor:
        """As `lit`, but for every `stride`-th pixel of the whole frames."""
        lit = self.whole[:, :, ::stride, ::stride].amax(1, keepdim=True) > self._black
        return (
            lit if self._covered is None else lit & (self._covered[:, :, ::stride, ::stride] == 0)
        )

    def embedding(self, weights: Weights) -> tuple[Tensor, Tensor]:
        if weights not in self._embeddings:
            images, size = self.cropped, weights.architecture.input_size
            if size != CROP_SIZE:
                images = functional.interpolate(images, size, mode="bilinear", antialias=True)
            self._embeddings[weights] = load_backbone(weights, self._runtime)(images)
        return self._embeddings[weights]
