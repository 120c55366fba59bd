"""Runs the small network that finds text. It loads no PyTorch, so that playback starts quickly."""

from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import cv2
import numpy as np
from safetensors.numpy import load_file

from models.arrays import Array
from models.hardware.openvino import import_openvino

TEXT_FILE = Path(__file__).with_name("text_finder.safetensors")
CELL = 8  # pixels a side, for each of the network's answers
INPUT_CHANNELS = 6


class Layer(NamedTuple):
    """A convolution. All but the last are followed by a ReLU."""

    channels: int
    side: int = 3
    stride: int = 1
    dilation: int = 1
    padding: int = 1


LAYERS = (
    Layer(24, stride=2, padding=0),  # its input comes padded
    Layer(24),
    Layer(32, stride=2),
    Layer(32),
    Layer(32, dilation=2, padding=2),
    Layer(32, dilation=2, padding=2),
    Layer(1, side=1, padding=0),
)


def network_input(luma: Array, blue: Array, red: Array) -> Array:
    """Returns the planes of YUV 4:2:0 as six channels: four pixels of luma, and the two chromas.

    The edges are repeated outwards, by one step and then to a whole number of cells.
    """
    rows, columns = blue.shape
    luma = luma[: 2 * rows, : 2 * columns]
    planes = [luma[y::2, x::2] for y in (0, 1) for x in (0, 1)] + [blue, red]
    below, right = -rows % (CELL // 2), -columns % (CELL // 2)
    return np.stack(
        [cv2.copyMakeBorder(plane, 1, below, 1, right, cv2.BORDER_REPLICATE) for plane in planes]
    )


class TextFinder:
    """Finds lines of text from about 7 to 40 pixels tall."""

    def __init__(self, path: Path = TEXT_FILE) -> None:
        openvino = import_openvino()
        model = _model(openvino, load_file(path))
        settings = {"INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}
        self._request = openvino.Core().compile_model(model, "CPU", settings).create_infer_request()
        self._in_use = Lock()

    def __call__(self, luma: Array, blue: Array, red: Array) -> Array:
        """Returns, for each cell of a YUV 4:2:0 picture, the probability that it holds text."""
        pixels = network_input(luma, blue, red)[None]
        with self._in_use:
            probabilities: Array = self._request.infer([pixels])[0][0, 0]
        return probabilities


def _model(openvino: Any, weights: dict[str, Array]) -> Any:
    ops = openvino.opset13
    pixels = ops.parameter([1, INPUT_CHANNELS, -1, -1], np.uint8)
    node = ops.subtract(ops.convert(pixels, np.float32), np.float32(128))
    for number, layer in enumerate(LAYERS):
        weight, bias = (weights[f"{number}.{n}"].astype(np.float32) for n in ("weight", "bias"))
        pads = [layer.padding] * 2
        node = ops.convolution(node, weight, [layer.stride] * 2, pads, pads, [layer.dilation] * 2)
        node = ops.add(node, bias.reshape(1, -1, 1, 1))
        node = ops.relu(node) if number < len(LAYERS) - 1 else ops.sigmoid(node)
    return openvino.Model([node], [pixels])


@cache
def text_finder() -> TextFinder:
    """Returns the finder that ships, which is loaded once."""
    return TextFinder()
