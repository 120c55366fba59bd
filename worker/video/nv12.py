"""Scales NV12 frames and converts them to RGB with PyTorch, as FFmpeg does on the CPU.

It uses no matrix product. On a GPU those go to cuBLAS, which may round float32 to TF32, and for
which PyTorch keeps a workspace for every pair of thread and stream until the process ends.
"""

import torch
from torch import Tensor

from worker.video.picture import Size, size_before_turning
from worker.video.source import Source

FULL_RANGE = 2
# The luma weights of red and blue, by FFmpeg's colour space. Like FFmpeg, assume BT.601.
LUMA_WEIGHTS = {1: (0.2126, 0.0722), 7: (0.212, 0.087), 9: (0.2627, 0.0593), 10: (0.2627, 0.0593)}
BT601 = (0.299, 0.114)


class _Resampler:
    """Resizes along one axis: the mean over each output's area, or interpolation when enlarging."""

    def __init__(self, inputs: int, outputs: int, device: torch.device, shift: float = 0) -> None:
        centres = (torch.arange(outputs)[:, None] + 0.5) * inputs / outputs + shift
        reach = max(inputs / outputs, 1) / 2
        weights = (reach + 0.5 - (torch.arange(inputs) + 0.5 - centres).abs()).clamp(0, 1)
        weights /= weights.sum(1, keepdim=True)
        # Each output draws on a few neighbouring inputs, its taps. The rest weigh nothing.
        taps = weights.topk(int(weights.count_nonzero(1).max()))
        self._taps, self._weights = taps.indices.to(device), taps.values.to(device)

    def rows(self, image: Tensor) -> Tensor:
        """Resizes an image of height x width x channels to the new height."""
        return (image[self._taps] * self._weights[:, :, None, None]).sum(1)

    def columns(self, image: Tensor) -> Tensor:
        """Resizes an image of height x width x channels to the new width."""
        return (image[:, self._taps] * self._weights[:, :, None]).sum(2)


class Nv12Converter:
    """Turns one file's NV12 frames into upright RGB bytes, height x width x 3."""

    def __init__(self, source: Source, size: Size | None, device: torch.device) -> None:
        self._source = source
        width, height = size_before_turning(source, source.width, source.height, size)
        red, blue = LUMA_WEIGHTS.get(source.colorspace, BT601)
        green = 1 - red - blue
        yuv_to_rgb = [
            [1, 0, 2 * (1 - red)],
            [1, -2 * blue * (1 - blue) / green, -2 * red * (1 - red) / green],
            [1, 2 * (1 - blue), 0],
        ]
        if source.color_range == FULL_RANGE or source.pixel_format == "yuvj420p":
            black, gains = [0.0, 128, 128], [1.0, 1, 1]
        else:
            black, gains = [16.0, 128, 128], [255 / 219, 255 / 224, 255 / 224]
        self._black = torch.tensor(black, device=device)
        self._yuv_to_rgb = (torch.tensor(yuv_to_rgb) * torch.tensor(gains)).to(device)
        self._luma_height = _Resampler(source.height, height, device)
        self._luma_width = _Resampler(source.width, width, device)
        self._chroma_height = _Resampler(source.height // 2, height, device)
        # Chroma sits on the left one of its two luma columns.
        self._chroma_width = _Resampler(source.width // 2, width, device, shift=0.25)

    def __call__(self, nv12: Tensor) -> Tensor:
        width, height = self._source.width, self._source.height
        # NV12 is a plane of luma, then a plane of half the height in which U and V alternate.
        planes = nv12.reshape(height * 3 // 2, width)
        luma, chroma = planes[:height, :, None], planes[height:].unflatten(1, (-1, 2))
        luma = self._luma_width.columns(self._luma_height.rows(luma))
        chroma = self._chroma_width.columns(self._chroma_height.rows(chroma))
        yuv = torch.cat([luma, chroma], 2) - self._black
        rgb = (yuv[:, :, None] * self._yuv_to_rgb).sum(3)
        image = rgb.round_().clamp_(0, 255).byte()
        mirrored, quarter_turns = self._source.orientation
        return (image.flip(1) if mirrored else image).rot90(quarter_turns)
