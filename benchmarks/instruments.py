"""Measures instrument masks and tips on real footage: `python -m benchmarks.instruments DATASETS`.

Each set of pictures is halved by operation. Designs and thresholds are chosen on the development
half alone. The other half and the tracking clips are measured only with `--held-out`.
With `--adapt`, the detector first adapts to the pictures of the SAGES half that is not measured.
"""

import csv
import hashlib
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np
import torch
import typer
from scipy.optimize import linear_sum_assignment

from models.arrays import Array
from models.features.backbone import ARCHITECTURES, SHIPPED_BACKBONE, Weights, find_weights
from models.features.batch import Batch
from models.features.framing import FRAME_SIZE
from models.features.runtime import choose_runtime
from models.instruments.adaptation import Adapter
from models.instruments.adapted import AdaptedDetector
from models.instruments.cues import cue_masks
from models.instruments.shipped import ShippedDetector

BATCH = 8
RUNTIME = choose_runtime(ARCHITECTURES[SHIPPED_BACKBONE], "cpu")
SMALLEST_FALSE_MASK = 0.005  # of the frame
NEAR = 0.05  # of the frame's width


@dataclass(frozen=True)
class Found:
    """In the pixels of the original picture."""

    mask: Array
    colour_rule: Array
    tips: Array


def half_of(folder: Path, held_out: bool) -> list[Path]:
    """Operations are put in the order of their names' hashes, and every second one is held out."""
    paths = sorted((folder / "images").iterdir())
    names = {_operation(path) for path in paths}
    ordered = sorted(names, key=lambda name: hashlib.sha256(name.encode()).digest())
    chosen = set(ordered[1::2] if held_out else ordered[::2])
    return [path for path in paths if _operation(path) in chosen]


def _operation(path: Path) -> str:
    return path.name.split("_")[0]


def _read(paths: Sequence[Path]) -> list[Array]:
    return [cv2.imread(str(path), cv2.IMREAD_COLOR_RGB) for path in paths]


def _batch(images: Sequence[Array]) -> Batch:
    frames = [cv2.resize(each, FRAME_SIZE, interpolation=cv2.INTER_AREA) for each in images]
    return Batch(torch.from_numpy(np.stack(frames)), RUNTIME)


def find(images: Sequence[Array], detector: ShippedDetector) -> Iterator[Found]:
    for start in range(0, len(images), BATCH):
        batch = _batch(images[start : start + BATCH])
        detections, cues = detector(batch), cue_masks(batch, True)
        for index, image in enumerate(images[start : start + BATCH]):
            box = batch.boxes[index].numpy() * np.tile(image.shape[1::-1], 2)
            tips = detections.tips[index][detections.confidences[index] > 0].numpy()
            yield Found(
                _uncropped(detections.masks[index, 0].numpy(), box, image),
                _uncropped(cues[index, 0].numpy(), box, image),
                box[:2] + tips * (box[2:] - box[:2]),
            )


def _uncropped(probabilities: Array, box: Array, image: Array) -> Array:
    left, top, right, bottom = box.round().astype(int)
    mask = np.zeros(image.shape[:2], bool)
    mask[top:bottom, left:right] = cv2.resize(probabilities, (right - left, bottom - top)) > 0.5
    return mask


def masks(folder: Path, held_out: bool, detector: ShippedDetector) -> None:
    paths = half_of(folder, held_out)
    truths = [cv2.imread(str(folder / "masks" / f"{path.stem}.png"), 0) > 0 for path in paths]
    found = list(find(_read(paths), detector))
    for name, marked in (
        ("network", [each.mask for each in found]),
        ("colour rule", [each.colour_rule for each in found]),
    ):
        pairs = list(zip(marked, truths, strict=True))
        overlaps = [(mask & true).sum() / (mask | true).sum() for mask, true in pairs if true.any()]
        false = [mask.mean() > SMALLEST_FALSE_MASK for mask, true in pairs if not true.any()]
        print(
            f"{folder.name}, {name}: IoU {np.mean(overlaps):.3f} on {len(overlaps)} frames; "
            f"marks a tool in {sum(false)} of {len(false)} frames with none",
            flush=True,
        )


def _labels(path: Path, key: str, columns: Sequence[str]) -> dict[str, Array]:
    rows = defaultdict(list)
    with path.open() as file:
        for row in csv.DictReader(file):
            rows[row[key]].append([float(row[column]) for column in columns])
    return {name: np.array(values) for name, values in rows.items()}


def _boxes(path: Path, key: str) -> dict[str, Array]:
    return _labels(path, key, ("left", "top", "right", "bottom"))


def _frames_at(video: Path, times: Sequence[str]) -> list[Array]:
    with av.open(video) as container:
        rate = float(container.streams.video[0].average_rate)
        indices = [round(float(each) * rate) for each in times]
        frames = {
            index: frame.to_ndarray(format="rgb24")
            for index, frame in enumerate(container.decode(video=0))
            if index in indices
        }
    return [frames[index] for index in indices]


def tips_in_boxes(
    name: str, images: list[Array], boxes: list[Array], detector: ShippedDetector
) -> None:
    holding, held = [], []
    for found, corners in zip(find(images, detector), boxes, strict=True):
        inside = ((corners[:, None, :2] <= found.tips) & (found.tips <= corners[:, None, 2:])).all(
            2
        )
        holding += list(inside.any(1))
        held += list(inside.any(0))
    print(
        f"{name}: {np.mean(holding):.1%} of {len(holding)} boxes hold a tip; "
        f"{np.mean(held):.1%} of {len(held)} tips are in a box",
        flush=True,
    )


def tips_near_truth(video: Path, detector: ShippedDetector) -> None:
    truths = _labels(video.with_name(f"{video.stem}-tips.csv"), "time", ("x", "y"))
    images = _frames_at(video, list(truths))
    matched = tips = 0
    for found, true in zip(find(images, detector), truths.values(), strict=True):
        near = np.linalg.norm(true[:, None] - found.tips, axis=2) <= NEAR * found.mask.shape[1]
        matched += near[linear_sum_assignment(near, maximize=True)].sum()
        tips += len(found.tips)
    total = sum(map(len, truths.values()))
    print(
        f"{video.stem}: {matched / total:.1%} of {total} true tips have one within {NEAR:.0%} of "
        f"the width; {matched / max(tips, 1):.1%} of {tips} found tips are that near a true one",
        flush=True,
    )


def cost(images: list[Array], detector: ShippedDetector) -> None:
    def milliseconds(work: Callable[[Batch], object], batches: list[Batch]) -> float:
        start = time.process_time()
        for batch in batches:
            work(batch)
        return 1000 * (time.process_time() - start) / len(images)

    batches = [_batch(images[start : start + BATCH]) for start in range(0, len(images), BATCH)]
    milliseconds(lambda batch: batch.quarter, batches)  # cropping is charged to neither
    backbone = milliseconds(lambda batch: batch.embedding(detector.weights), batches)
    further = milliseconds(detector, batches)
    print(f"CPU time a frame: the backbone {backbone:.1f} ms, the detector {further:.1f} ms more")


def adapted_to(paths: Sequence[Path], weights: Weights) -> AdaptedDetector | None:
    crops = torch.cat([(255 * _batch(_read([path])).cropped).round().byte() for path in paths])
    adaptation = Adapter(weights, RUNTIME).adapt(crops, range(len(crops)))
    before, after = adaptation.overlap_before, adaptation.overlap_after
    print(f"The check's IoU: {before:.3f} before adapting, and {after:.3f} after", flush=True)
    return adaptation.detector if adaptation.adopted else None


def main(datasets: Path, held_out: bool = False, adapt: bool = False) -> None:
    weights = find_weights(SHIPPED_BACKBONE)
    unlabelled = half_of(datasets / "tools/sages", not held_out)
    detector = ShippedDetector(weights, adapted_to(unlabelled, weights) if adapt else None)
    for name in ("sages", "endoscapes"):
        masks(datasets / "tools" / name, held_out, detector)
    paths = half_of(datasets / "tools/m2cai16", held_out)
    boxes = _boxes(datasets / "tools/m2cai16/boxes.csv", "image")
    tips_in_boxes("m2cai16", _read(paths), [boxes[path.name] for path in paths], detector)
    if held_out:
        boxes = _boxes(datasets / "tracking/cholec80_43-boxes.csv", "time")
        frames = _frames_at(datasets / "tracking/cholec80_43.mp4", list(boxes))
        tips_in_boxes("cholec80_43", frames, list(boxes.values()), detector)
        for video in sorted(datasets.glob("tracking/endovis*.avi")):
            tips_near_truth(video, detector)
    cost(_read(paths[: 8 * BATCH]), detector)


if __name__ == "__main__":
    typer.run(main)
