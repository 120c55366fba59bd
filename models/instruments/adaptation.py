"""Adapts the instrument detector to a site's pictures, with no labels.

The detector is its own teacher. It does better when it looks at a picture several times, enlarged
and mirrored, than in the one look that an analysis can afford. So it learns to give that better
answer in one look.
"""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from models.features.backbone import Weights
from models.features.runtime import Runtime, load_backbone
from models.instruments.adapted import AdaptedDetector
from models.instruments.detector import decode, shipped_network
from models.instruments.detector_network import BEARINGS, PIXELS_PER_PATCH, Maps
from models.instruments.detector_training import DROPOUT, fit
from models.instruments.rendered_examples import Examples
from models.progress import Progress, ignore_progress
from models.rendering.pasting import paste_instrument

ROWS, COLUMNS = 2, 3  # the axes of a batch of pictures
MIRRORINGS = ((), (COLUMNS,), (ROWS, COLUMNS))
PICTURES_AT_ONCE = 4
# Averaging blurs a mask and thins its narrow parts, so the teacher's is sharpened about this level.
MASK_LEVEL, MASK_SHARPNESS = 0.4, 3
STEPS, STEPS_WITH_MASKS = 400, 1200
LEARNING_RATE = 1e-3
CHECKED_SHARE = 0.15  # of the pictures, at the least, are kept out of training for the check
PASTING_SIZE = (252, 168)  # about the shape of a view, before it is squeezed to a square


@dataclass(frozen=True)
class Adaptation:
    """An adapted detector, and the mean IoU in its check before and after it learned."""

    detector: AdaptedDetector
    overlap_before: float
    overlap_after: float

    @property
    def adopted(self) -> bool:
        return self.overlap_after >= self.overlap_before


@dataclass(frozen=True)
class Adapter:
    """Its `crops` are square RGB bytes, N x 3 x side x side, as `Batch.cropped` frames them."""

    weights: Weights
    runtime: Runtime
    fine: bool = False
    seed: int = 0

    def adapt(
        self, crops: Tensor, cases: Sequence[int], on_progress: Progress = ignore_progress
    ) -> Adaptation:
        """Learns from most of the crops, and is checked on the first few.

        `cases` numbers the case of each crop, in order. The check takes whole cases if it can.
        """
        checked = _checked_count(cases)
        detector = self.learn(crops[checked:], {}, lambda share: on_progress(0.85 * share))
        pasted = self._pasted(crops[:checked], lambda share: on_progress(0.85 + 0.15 * share))
        device = self.runtime.device
        before, after = shipped_network(device), detector.on(device)
        return Adaptation(detector, _overlap(before, pasted), _overlap(after, pasted))

    def learn(
        self, crops: Tensor, masks: Mapping[int, Tensor], on_progress: Progress = ignore_progress
    ) -> AdaptedDetector:
        """Learns from every crop, unchecked. A mask that a person drew replaces the teacher's."""
        parts = []
        for start in range(0, len(crops), PICTURES_AT_ONCE):
            chunk = crops[start : start + PICTURES_AT_ONCE]
            drawn = [masks.get(start + index) for index in range(len(chunk))]
            parts.append(self._taught(chunk, drawn))
            on_progress(0.8 * start / len(crops))
            if rows := [index for index, mask in enumerate(drawn) if mask is not None]:
                # So that a few drawn masks are seen about as often as all the rest.
                of_drawn = torch.arange(len(parts[-1])).view(len(MIRRORINGS), -1)[:, rows]
                parts += [parts[-1][of_drawn.flatten()]] * (len(crops) // len(masks) - 1)
        network = deepcopy(shipped_network(self.runtime.device))
        network.patches[0].p = DROPOUT  # type: ignore[assignment]
        network.patches[0].train()  # the batch norms keep what they learned from rendered scenes
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(self.seed)
            fit(
                network,
                Examples.joined(parts),
                STEPS_WITH_MASKS if masks else STEPS,
                LEARNING_RATE,
                self.runtime,
                lambda share: on_progress(0.8 + 0.2 * share),
            )
        return AdaptedDetector(network, self.fine)

    @torch.no_grad()
    def _taught(self, crops: Tensor, drawn: Sequence[Tensor | None] = ()) -> Examples:
        """Returns each mirroring of the crops in turn, with the teacher's answer as its truth."""
        network = shipped_network(self.runtime.device)
        looks = [self._inputs(crops.flip(axes)) for axes in MIRRORINGS]
        usual = [
            _mirrored(_probabilities(network(*look)), axes)
            for look, axes in zip(looks, MIRRORINGS, strict=True)
        ]
        masks, tips = (torch.stack(each).mean(0) for each in zip(*usual, strict=True))
        enlarged = _probabilities(network(*self._inputs(crops, fine=True)))
        masks = (masks + functional.adaptive_avg_pool2d(enlarged.masks, masks.shape[-1])) / 2
        tips = (tips + functional.adaptive_max_pool2d(enlarged.tips, tips.shape[2:])) / 2
        masks = (0.5 + MASK_SHARPNESS * (masks - MASK_LEVEL)).clamp(0, 1)
        for index, mask in enumerate(drawn):
            if mask is not None:
                masks[index] = functional.adaptive_avg_pool2d(mask, masks.shape[-1])

        parts = []
        for (patches, images), axes in zip(looks, MIRRORINGS, strict=True):
            found = decode(Maps(*map(torch.logit, _mirrored(Maps(masks, tips), axes))))
            pixels, truth = ((255 * each).round().byte() for each in (images, found.masks))
            parts.append(Examples(patches, pixels, truth, found.tips, found.directions))
        return Examples.joined(parts)

    @torch.no_grad()
    def _pasted(self, crops: Tensor, on_progress: Progress) -> list[Examples]:
        """Returns the check's pictures: the crops, each with a rendered instrument laid over it.

        The truth is that instrument with the teacher's answer. No training has seen such a picture.
        """
        random, parts = np.random.default_rng(self.seed), []
        for chunk in crops.split(PICTURES_AT_ONCE):
            taught = self._taught(chunk)[torch.arange(len(chunk))]
            pictures = (cv2.resize(each, PASTING_SIZE) for each in chunk.movedim(1, 3).numpy())
            pasted = [paste_instrument(picture, random) for picture in pictures]
            pixels, covers = (torch.tensor(np.stack(each)) for each in zip(*pasted, strict=True))
            patches, images = self._inputs(pixels.movedim(3, 1))
            added = functional.adaptive_avg_pool2d(covers[:, None], images.shape[-1]).to(images)
            masks = taught.masks.maximum(255 * added)
            parts.append(replace(taught, patches=patches, images=255 * images, masks=masks))
            on_progress(len(parts) * PICTURES_AT_ONCE / (len(crops) + PICTURES_AT_ONCE))
        return parts

    def _inputs(self, crops: Tensor, fine: bool = False) -> tuple[Tensor, Tensor]:
        """Returns the patches and the images that the detector's network takes."""
        weights = replace(self.weights, fine=fine)
        pictures = crops.to(self.runtime.device) / 255

        def resized(side: int) -> Tensor:
            return functional.interpolate(pictures, side, mode="bilinear", antialias=True)

        embed = load_backbone(weights, self.runtime)
        patches = embed(resized(weights.architecture.input_size))[1].half()
        return patches, resized(PIXELS_PER_PATCH * patches.shape[-1])


def _checked_count(cases: Sequence[int]) -> int:
    """Returns how many of the first crops to check on: up to the end of a case, if that is near."""
    least = max(1, round(CHECKED_SHARE * len(cases)))
    case_end = sum(case <= cases[least - 1] for case in cases)
    return case_end if case_end <= len(cases) / 2 else least


def _probabilities(maps: Maps) -> Maps:
    return Maps(*map(torch.sigmoid, maps))


def _mirrored(maps: Maps, axes: tuple[int, ...]) -> Maps:
    """Returns the maps of the mirrored pictures, in which every shaft has another bearing."""
    bearings = torch.arange(BEARINGS)
    if COLUMNS in axes:
        bearings = BEARINGS // 2 - bearings
    if ROWS in axes:
        bearings = -bearings
    return Maps(maps.masks.flip(axes), maps.tips.flip(axes)[:, bearings % BEARINGS])


@torch.no_grad()
def _overlap(network: torch.nn.Module, parts: Sequence[Examples]) -> float:
    overlaps = []
    for part in parts:
        found, true = network(part.patches, part.images / 255).masks > 0, part.masks > 127
        overlaps.append(((found & true).sum((1, 2, 3)) + 1) / ((found | true).sum((1, 2, 3)) + 1))
    return torch.cat(overlaps).mean().item()
