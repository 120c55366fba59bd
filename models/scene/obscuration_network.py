"""The small network that maps blood and smoke, from a frame's colours and its backbone patches."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.features.morphology import masked_mean

PATCH_CHANNELS = 384
PIXEL_WIDTH = 16
CONTEXT_WIDTH = 24
CONTEXT_STRIDE = 4  # pixels
PATCH_DROPOUT = 0.3


class ObscurationNetwork(nn.Module):
    """Gives two logits for each pixel: that it shows blood, and the opacity of smoke over it.

    Colour draws the outlines. The patches supply what colour cannot: liver in shadow is as red as
    blood, and pale tissue is as grey as smoke.
    """

    patch_mean: Tensor
    patch_scale: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("patch_mean", torch.zeros(PATCH_CHANNELS, 1, 1))
        self.register_buffer("patch_scale", torch.ones(PATCH_CHANNELS, 1, 1))
        self.from_pixels = nn.Conv2d(6, PIXEL_WIDTH, 1)
        self.from_frame = nn.Conv2d(6, PIXEL_WIDTH, 1)
        self.from_patches = nn.Sequential(
            nn.Dropout2d(PATCH_DROPOUT), nn.Conv2d(PATCH_CHANNELS, CONTEXT_WIDTH, 1)
        )
        self.downsample = nn.Conv2d(PIXEL_WIDTH, CONTEXT_WIDTH, CONTEXT_STRIDE, CONTEXT_STRIDE)
        self.context = nn.Sequential(
            nn.ReLU(),
            nn.Conv2d(CONTEXT_WIDTH, CONTEXT_WIDTH, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(CONTEXT_WIDTH, CONTEXT_WIDTH, 3, padding=2, dilation=2),
            nn.ReLU(),
            nn.Conv2d(CONTEXT_WIDTH, PIXEL_WIDTH, 1),
        )
        self.output = nn.Linear(PIXEL_WIDTH, 2)

    def forward(self, patches: Tensor, images: Tensor, lit: Tensor) -> Tensor:
        """Returns N x 2 x height x width logits, for RGB `images` in 0..1 and their lit pixels."""
        colours = _opponent_colours(images, lit)
        mean = _channel_means(colours, lit)
        deviation = _channel_means((colours - mean) ** 2, lit).sqrt()
        # A colour less the frame's mean is nearly free of the camera's white balance.
        inputs = torch.cat([colours - mean, colours], 1) * lit
        pixels = self.from_pixels(inputs.contiguous(memory_format=torch.channels_last))
        pixels = pixels + self.from_frame(torch.cat([mean, deviation], 1))
        coarse = self.downsample(pixels.relu())
        projected = self.from_patches((patches.float() - self.patch_mean) / self.patch_scale)
        context = self.context(coarse + _resized(projected, coarse))
        features = (pixels + _resized(context, pixels)).relu()
        logits: Tensor = self.output(features.permute(0, 2, 3, 1))
        return logits.permute(0, 3, 1, 2)


class ObscurationNetworks(nn.Module):
    """The two networks that ship. They differ in the scenes that they learned from."""

    def __init__(self) -> None:
        super().__init__()
        self.keen = ObscurationNetwork()  # follows small amounts better, and gives the series
        self.wary = ObscurationNetwork()  # knows liver better, and must agree to an episode


def _opponent_colours(images: Tensor, lit: Tensor) -> Tensor:
    """Returns the logs of red, red over green and green over blue, free of the exposure."""
    level = masked_mean(images.mean(1, keepdim=True), lit).clamp(min=0.01)
    red, green, blue = torch.log(images / level[:, None, None, None] + 0.05).split(1, 1)
    # The factors give the three channels a like spread in tissue.
    return torch.cat([red, 2 * (red - green), 3 * (green - blue)], 1)


def _channel_means(maps: Tensor, mask: Tensor) -> Tensor:
    return (maps * mask).sum((2, 3), keepdim=True) / mask.sum((2, 3), keepdim=True).clamp(min=1)


def _resized(maps: Tensor, like: Tensor) -> Tensor:
    return functional.interpolate(maps, like.shape[2:], mode="bilinear")
