"""Scales NV12 frames and converts them to RGB with PyTorch, as FFmpeg does on the CPU."""

import torch
from torch import Tensor

from worker.video.picture import Size, size_before_turning
from worker.video.source import Source

FULL_RANGE = 2
# The luma weights of red and blue, by FFmpeg's colour space. Like FFmpeg, assume BT.601.
LUMA_WEIGHTS = {1: (0.2126, 0.0722), 7: (0.212, 0.087), 9: (0.2627, 0.0593), 10: (0.2627, 0.0593)}
BT601 = (0.299, 0.114)


def _resampling(inputs: int, outputs: int, shift: float = 0) -> Tensor:
    """Outputs x inputs: the mean over each output's area, or interpolation when enlarging."""
    centres = (torch.arange(outputs)[:, None] + 0.5) * inputs / outputs + shift
    reach = max(inputs / outputs, 1) / 2
    weights = (reach + 0.5 - (torch.arange(inputs) + 0.5 - centres).abs()).clamp(0, 1)
    return weights / weights.sum(1, keepdim=True)


class Nv12Converter:
    def __init__(self, source: Source, size: Size | None, device: torch.device) -> None:
        self._source = source
        width, height = size_before_turning(source, source.width, source.height, size)
        red, blue = LUMA_WEIGHTS.get(source.colorspace, BT601)
        green = 1 - red - blue
        to_rgb = [
            [1, 0, 2 * (1 - red)],
            [1, -2 * blue * (1 - blue) / green, -2 * red * (1 - red) / green],
            [1, 2 * (1 - blue), 0],
        ]
        full = source.color_range == FULL_RANGE or source.pixel_format == "yuvj420p"
        gains = torch.tensor([1.0, 1, 1] if full else [255 / 219, 255 / 224, 255 / 224])
        self._zero = torch.tensor([0.0 if full else 16, 128, 128], device=device)
        self._matrix = (torch.tensor(to_rgb) * gains).T.to(device)
        self._luma_rows = _resampling(source.height, height).to(device)
        self._luma_columns = _resampling(source.width, width).T.to(device)
        self._chroma_rows = _resampling(source.height // 2, height).to(device)
        # Chroma sits on the left one of its two luma columns.
        self._chroma_columns = _resampling(source.width // 2, width, 0.25).T.to(device)

    def __call__(self, nv12: Tensor) -> Tensor:
        width, height = self._source.width, self._source.height
        planes = nv12.reshape(height * 3 // 2, width).float()
        luma = self._luma_rows @ planes[:height] @ self._luma_columns
        chroma = (self._chroma_rows @ planes[height:]).unflatten(1, (-1, 2)).permute(2, 0, 1)
        yuv = torch.cat([luma[None], chroma @ self._chroma_columns]).permute(1, 2, 0)
        rgb = ((yuv - self._zero) @ self._matrix).round_().clamp_(0, 255).byte()
        return rgb.rot90(self._source.quarter_turns)
