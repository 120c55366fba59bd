"""Runs a convolutional backbone in 8-bit integers with OpenVINO."""

import io
import logging
import tempfile
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor

from models.arrays import Array
from models.features.backbone import Backbone, Weights
from models.hardware.cores import usable_cores
from models.hardware.openvino import import_openvino

CALIBRATION_IMAGES = 32
RECIPE = 1  # raise it when the calibration changes, so that cached networks are made again


def load_int8(weights: Weights) -> Callable[[Tensor], tuple[Tensor, Tensor]]:
    """Quantises once, and keeps the result beside the downloaded weights."""
    from huggingface_hub import cached_assets_path

    openvino = import_openvino()
    version = openvino.__version__.split("-")[0]
    folder = cached_assets_path("surgiscore") / f"{weights.identity}-int8-{RECIPE}-{version}"
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            made = Path(scratch, "made")
            openvino.save_model(_quantise(weights), made / "network.xml", compress_to_fp16=False)
            with suppress(OSError):  # another worker was first
                made.rename(folder)
    # One single-threaded stream for each core, as frames arrive from that many threads.
    options = {
        "PERFORMANCE_HINT": "THROUGHPUT",
        "NUM_STREAMS": usable_cores(),
        "ENABLE_CPU_PINNING": False,
        # For the layers that are not quantised, as measured. Some processors would use 16 bits.
        "INFERENCE_PRECISION_HINT": "f32",
    }
    network = openvino.Core().compile_model(folder / "network.xml", "CPU", options)

    def embed(images: Tensor) -> tuple[Tensor, Tensor]:
        request = network.create_infer_request()
        outputs = []
        for image in images.contiguous().numpy():
            request.start_async([image[None]])
            request.wait()
            outputs.append([torch.tensor(output.data) for output in request.output_tensors])
        vectors, patches = zip(*outputs, strict=True)
        return torch.cat(vectors), torch.cat(patches)

    # OpenVINO's bindings set up their NumPy types on first use, and deadlock if two threads do.
    embed(torch.zeros(1, 3, *[weights.architecture.input_size] * 2))
    return embed


def _quantise(weights: Weights) -> Any:
    openvino = import_openvino()
    import nncf

    nncf.set_log_level(logging.ERROR)
    size = weights.architecture.input_size
    random = np.random.default_rng(0)
    images = [_calibration_image(random, size) for _ in range(CALIBRATION_IMAGES)]
    # NNCF draws progress bars on standard output, which may be carrying JSON.
    with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()):
        network = openvino.convert_model(
            Backbone(weights), example_input=torch.zeros(1, 3, size, size), input=[1, 3, size, size]
        )
        return nncf.quantize(
            network,
            nncf.Dataset(images),
            subset_size=len(images),
            # 7-bit weights: processors without VNNI overflow on 8.
            advanced_parameters=nncf.AdvancedQuantizationParameters(
                overflow_fix=nncf.OverflowFix.ENABLE
            ),
        )


def _calibration_image(random: np.random.Generator, size: int) -> Array:
    """Shaded shapes of every size, mostly tissue-coloured, so no real frame need be shipped."""
    image = np.zeros((2 * size, 2 * size, 3), np.float32)
    tint = np.array([1, 0.55, 0.5] if random.random() < 0.7 else [1, 1, 1])
    for radius in np.sort(2 * size / random.uniform(1, 11, random.integers(20, 400)) ** 2)[::-1]:
        colour = random.random() * (tint if random.random() < 0.8 else 1) + random.normal(
            0, 0.06, 3
        )
        axes = (int(radius), int(radius * random.uniform(0.08, 1)) + 1)
        centre = random.integers(2 * size, size=2).tolist()
        cv2.ellipse(image, centre, axes, random.uniform(0, 180), 0, 360, colour.tolist(), -1)
    blurred = cv2.GaussianBlur(image, (0, 0), random.uniform(0.7, 3))[::2, ::2]
    shade = sum(cv2.resize(random.random((n, n)), (size, size)) / 2 for n in (3, 12, 60))
    shaded = blurred * (0.25 + np.asarray(shade))[..., None]
    return shaded.clip(0, 1).transpose(2, 0, 1)[None].astype(np.float32)
