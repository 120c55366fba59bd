"""Runs a backbone as fast as this machine's hardware allows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from models.errors import ModelError
from models.extract.backbone import Backbone, Weights

Embed = Callable[[Tensor], tuple[Tensor, Tensor]]


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    precision: str


def choose_runtime(device: str = "auto", precision: str = "auto") -> Runtime:
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    elif device != "cpu" and not (device.startswith("cuda") and torch.cuda.is_available()):
        raise ModelError(
            f"The device {device!r} is not available. Use auto, cpu, or a working GPU."
        )
    if precision == "auto":
        precision = "float16" if device != "cpu" else _fastest_on_this_processor()
    return Runtime(torch.device(device), precision)


def _fastest_on_this_processor() -> str:
    # Without these instructions, bfloat16 is emulated and slower than float32.
    features = torch.cpu.get_capabilities()
    native = any(features.get(name) for name in ("avx512_bf16", "amx_bf16"))
    return "bfloat16" if native else "float32"


@lru_cache(maxsize=3)
def load_backbone(weights: Weights, runtime: Runtime) -> Embed:
    """Cached, so a worker keeps its networks loaded between jobs."""
    backbone = Backbone(weights)
    _fold_batch_norm(backbone)
    dtype = getattr(torch, runtime.precision)
    backbone.to(runtime.device, dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def embed(images: Tensor) -> tuple[Tensor, Tensor]:
        vectors, patches = backbone(images.to(dtype, memory_format=torch.channels_last))
        return vectors.float(), patches

    return embed


def _fold_batch_norm(network: nn.Module) -> None:
    """timm registers each batch norm straight after the convolution that feeds it."""
    for parent in list(network.modules()):
        for (conv_name, conv), (norm_name, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, conv_name, fuse_conv_bn_eval(conv, norm))
                setattr(parent, norm_name, getattr(norm, "act", nn.Identity()))
