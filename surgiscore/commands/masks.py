"""Segments the instruments in a folder of pictures."""

import sys
from collections.abc import Generator, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from app.core.errors import Refusal
from app.core.settings import Settings
from models.arrays import Array
from models.features.backbone import find_weights
from models.features.batch import Batch
from models.features.framing import FRAME_SIZE
from models.instruments.extractors import mask_finder
from models.instruments.segmenter import ToolSegmenter
from models.instruments.segmenter_training import LEAST_FRAMES
from surgiscore.output.terminal import progress_bar
from worker.analysis.endoscopy.tool_examples import MOST_FRAMES, ToolExamples
from worker.analysis.inference import Inference
from worker.analysis.runtime import runtime_for
from worker.video.picture import Picture

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp")


def write_masks(
    settings: Settings,
    folder: Path,
    out: Path,
    labelled: tuple[Path, Path] | None,
    train: bool,
    fine: bool = True,
) -> None:
    """The segmenter first trains on the pictures themselves, if there are enough."""
    images = _images_in(folder)
    if out.resolve() == folder.resolve():
        raise Refusal("--out must be another folder, or the masks could replace the pictures.")
    weights = find_weights(settings.backbone, settings.weights_dir)
    runtime = runtime_for(settings, weights)
    segmenter = (
        _train(ToolExamples(weights, runtime, in_body=True, fine=fine), images, labelled)
        if train
        else None
    )

    # Without a segmenter, `fine` enlarges the pictures for the detector that ships.
    finder = mask_finder(replace(weights, fine=train and fine), segmenter, in_body=True)

    def segment(batch: Batch) -> tuple[Array, Array]:
        return finder.find(batch)[:, 0].cpu().numpy(), batch.boxes.cpu().numpy()

    out.mkdir(parents=True, exist_ok=True)
    with progress_bar("Segmenting") as advance:
        for spans, (masks, boxes) in Inference(segment, runtime).over(_pictures(images)):
            for span, mask, box in zip(spans, masks, boxes, strict=True):
                image = images[span.start]
                whole = _uncropped(mask, box, _read(image).shape[:2])
                (out / f"{image.stem}.png").write_bytes(cv2.imencode(".png", whole)[1].tobytes())
            advance(spans[-1].stop / len(images))


def _train(
    examples: ToolExamples, images: list[Path], labelled: tuple[Path, Path] | None
) -> ToolSegmenter | None:
    masks = {}
    chosen = images[:: -(-len(images) // MOST_FRAMES)]
    if labelled:
        by_stem = {mask.stem: mask for mask in _images_in(labelled[1])}
        if not (paired := [image for image in _images_in(labelled[0]) if image.stem in by_stem]):
            raise Refusal("No picture to learn from has a mask of the same name.")
        masks = {index: by_stem[image.stem].read_bytes() for index, image in enumerate(paired)}
        chosen = paired + chosen
    with progress_bar("Reading") as advance:
        examples.add(_pictures(chosen), masks, lambda done: advance(done / len(chosen)))
    if len(examples) < LEAST_FRAMES and not labelled:
        return None
    with progress_bar("Training") as advance:
        if labelled or not examples.adapts_detector:
            return examples.train(0, advance)
        adaptation = examples.adapt(advance)
    overlaps = f"{adaptation.overlap_before:.3f} to {adaptation.overlap_after:.3f}"
    verdict = "is used" if adaptation.adopted else "is not used"
    print(
        f"Adapting took the check's IoU from {overlaps}, so the result {verdict}.", file=sys.stderr
    )
    return adaptation.detector if adaptation.adopted else None


def _images_in(folder: Path) -> list[Path]:
    images = sorted(
        p for p in folder.iterdir() if p.suffix.lower() in SUFFIXES and p.name[0] != "."
    )
    if not images:
        raise Refusal(f"{folder} holds no picture ({', '.join(SUFFIXES)}).")
    if len({image.stem for image in images}) < len(images):
        raise Refusal(
            f"Two pictures in {folder} differ only in their ending, so their masks would collide."
        )
    return images


def _read(path: Path) -> Array:
    data = np.fromfile(path, np.uint8)
    if not len(data) or (image := cv2.imdecode(data, cv2.IMREAD_COLOR_RGB)) is None:
        raise Refusal(f"{path} is not a readable picture.")
    return image


def _pictures(images: Sequence[Path]) -> Generator[Picture, None, None]:
    for index, path in enumerate(images):
        image = _read(path)
        scaled = cv2.resize(image, FRAME_SIZE, interpolation=cv2.INTER_AREA)
        yield Picture(range(index, index + 1), scaled, (image.shape[1], image.shape[0]))


def _uncropped(mask: Array, box: Array, shape: tuple[int, ...]) -> Array:
    height, width = shape
    left, top, right, bottom = np.round(box * [width, height, width, height]).astype(int)
    whole = np.zeros(shape, np.uint8)
    if right > left and bottom > top:
        whole[top:bottom, left:right] = 255 * (cv2.resize(mask, (right - left, bottom - top)) > 0.5)
    return whole
