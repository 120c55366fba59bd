"""Gathers frames and masks for the tool segmenter, and trains it."""

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from models.errors import ModelError
from models.features.backbone import Weights
from models.features.batch import CROP_SIZE, Batch
from models.features.framing import FRAME_SIZE, crop
from models.features.runtime import Runtime
from models.instruments.adaptation import Adaptation, Adapter
from models.instruments.cue_segmenter import ToolFrames
from models.instruments.segmenter import ToolSegmenter
from models.instruments.segmenter_training import LEAST_FRAMES, train_segmenter
from models.instruments.shipped import shipped_detector
from models.progress import Progress
from models.scene.colour_rule import LEAST_LIT, looks_elsewhere
from models.scene.cues import field_of_stills
from models.scene.view import View, view_extractor
from worker.analysis.inference import Inference
from worker.analysis.layouts import with_layouts
from worker.video.picture import Picture
from worker.video.sampler import Sampler
from worker.video.source import Source

MOST_FRAMES = 800  # without masks; they are held in memory


def read_mask(png: bytes) -> Tensor:
    """Returns a PNG as a mask of 1 x 1 x height x width.

    Any pixel but a black one is instrument.
    """
    image = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR)
    if image is None:
        raise ModelError("A mask is not a readable image.")
    marked = np.asarray(image.any(2), np.float32)
    resized = cv2.resize(marked, FRAME_SIZE, interpolation=cv2.INTER_AREA)
    return torch.from_numpy(resized)[None, None]


class ToolExamples:
    """The frames and masks that have been gathered, in memory, to train a segmenter on.

    Where the shipped detector applies, the segmenter is that detector, adapted.
    """

    def __init__(self, weights: Weights, runtime: Runtime, in_body: bool, fine: bool) -> None:
        self._fine = fine
        self._weights, self._runtime, self._in_body = weights, runtime, in_body
        self.adapts_detector = shipped_detector(weights, in_body) is not None
        self._parts: list[Any] = []  # a crop for the detector, and else `ToolFrames`
        self._cases: list[int] = []  # for each frame, a number that only its own case has
        self.masks: dict[int, Tensor] = {}

    def __len__(self) -> int:
        return len(self._parts)

    def add(
        self,
        pictures: Generator[Picture, None, None],
        masks: Mapping[int, bytes],
        on_sample: Callable[[int], None],
    ) -> None:
        """Adds the pictures as frames, each with its mask if `masks` has one for its sample.

        Frames outside the body are left out unless they have a mask.
        """
        case = len(self)
        with closing(Inference(self._measure, self._runtime).over(pictures)) as batches:
            for spans, (frames, boxes, usable) in batches:
                for index, span in enumerate(spans):
                    one = slice(index, index + 1)
                    if png := next((masks[sample] for sample in span if sample in masks), None):
                        cropped = crop(read_mask(png).to(boxes), boxes[one], CROP_SIZE)
                        self.masks[len(self)] = functional.avg_pool2d(cropped, 2)[0]
                    if png or usable[index]:
                        self._parts.append(frames[one])
                        self._cases.append(case)
                on_sample(spans[-1].stop)

    def add_video(
        self,
        sources: Sequence[Source],
        rate: float,
        masks: Mapping[int, bytes],
        frames: int,
        on_progress: Progress,
    ) -> None:
        """Adds each sample that has a mask, and about so many `frames` besides."""
        in_a_row = 1 if self.adapts_detector else 2  # the other segmenter compares neighbours
        expected = max(1, round(sum(source.claimed_seconds for source in sources) * rate))
        stride = max(in_a_row, in_a_row * expected // max(frames, in_a_row))

        def chosen(samples: range) -> bool:
            return any(sample % stride < in_a_row or sample in masks for sample in samples)

        pictures = Sampler(sources, rate, FRAME_SIZE, keep=chosen).pictures()
        if self._in_body:
            pictures = with_layouts(pictures)
        self.add(pictures, masks, lambda sample: on_progress(min(1, sample / expected)))

    def _measure(self, batch: Batch) -> tuple[ToolFrames | Tensor, Tensor, list[bool]]:
        field = field_of_stills(batch)
        if self.adapts_detector:
            views = view_extractor(self._weights, rate=1).run(batch).argmax(1).cpu().numpy()
            usable = (views == View.INSIDE) & (field.column("lit") >= LEAST_LIT)
            return (255 * batch.cropped).round().byte().cpu(), batch.boxes, usable.tolist()
        usable = ~looks_elsewhere(field, self._in_body)
        frames = ToolFrames.of(batch, self._weights, self._in_body, self._fine)
        return frames, batch.boxes, usable.tolist()

    def train(self, seed: int, on_progress: Progress) -> ToolSegmenter:
        """Returns the segmenter that was asked for, with no check that it is better."""
        self._require_enough()
        if self.adapts_detector:
            return self._adapter(seed).learn(torch.cat(self._parts), self.masks, on_progress)
        masks = {index: functional.avg_pool2d(mask, 2) for index, mask in self.masks.items()}
        return train_segmenter(ToolFrames.joined(self._parts), masks, self._fine, seed, on_progress)

    def adapt(self, on_progress: Progress) -> Adaptation:
        """Adapts the shipped detector, and checks it on the frames that were added first."""
        self._require_enough()
        return self._adapter(0).adapt(torch.cat(self._parts), self._cases, on_progress)

    def _adapter(self, seed: int) -> Adapter:
        return Adapter(self._weights, self._runtime, self._fine, seed)

    def _require_enough(self) -> None:
        if len(self) < LEAST_FRAMES:
            raise ModelError(
                f"The tool segmenter needs {LEAST_FRAMES} usable frames, and has {len(self)}."
            )
