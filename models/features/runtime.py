"""Chooses a device and a precision, and runs a backbone with them."""

import logging
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from models.errors import ModelError
from models.features.backbone import Architecture, Backbone, Weights
from models.hardware.gpu import NoGpuError, UnusableGpuError, prepare_gpu

log = logging.getLogger(__name__)

Embed = Callable[[Tensor], tuple[Tensor, Tensor]]
_LOADING = threading.Lock()


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    precision: str
    use_nvdec: bool = False
    gpu_failure: str | None = None  # why the CPU works on a machine that has a GPU


def choose_device(name: str = "auto") -> torch.device:
    """Returns the named device, or raises `ModelError`. `auto` is a working GPU, or the CPU."""
    device, _ = _device_and_gpu_failure(name)
    return device


def choose_runtime(
    architecture: Architecture, device: str = "auto", precision: str = "auto", decoder: str = "auto"
) -> Runtime:
    """Resolves each `auto` for this machine. Raises `ModelError` for a choice that cannot run."""
    chosen, gpu_failure = _device_and_gpu_failure(device)
    on_gpu = chosen.type == "cuda"
    if precision == "auto":
        fast = ["float16"] if on_gpu else _fast_precisions_of_this_processor()
        precision = next((p for p in fast if p in architecture.verified_precisions), "float32")
    elif precision == "int8" and (on_gpu or architecture.blocks):
        raise ModelError("int8 is for convolutional backbones on a CPU.")
    return Runtime(chosen, precision, on_gpu and decoder == "auto", gpu_failure)


def _device_and_gpu_failure(name: str) -> tuple[torch.device, str | None]:
    cpu = torch.device("cpu")
    if name == "cpu":
        return cpu, None
    if not re.fullmatch(r"auto|cuda(:(0|[1-9][0-9]?))?", name):
        raise ModelError(f"The device {name!r} is not available. Use auto, cpu or cuda.")
    gpu = torch.device("cuda" if name == "auto" else name)
    try:
        prepare_gpu(gpu)
    except UnusableGpuError as error:
        if name != "auto":
            raise ModelError(
                f"The device {name!r} is not available. {error} "
                "To work without it, set SURGISCORE_DEVICE to auto or cpu."
            ) from None
        if isinstance(error, NoGpuError):
            return cpu, None
        _warn_once(str(error))
        return cpu, str(error)
    return gpu, None


@cache
def _warn_once(gpu_failure: str) -> None:
    log.warning("The CPU works in place of the GPU. %s", gpu_failure)


def _fast_precisions_of_this_processor() -> list[str]:
    """Returns those that are faster than float32 here, the fastest first."""
    instructions = torch.cpu.get_capabilities()
    precisions = []
    if instructions.get("avx2"):
        precisions.append("int8")
    # Without these instructions, bfloat16 is emulated and slower than float32.
    if instructions.get("avx512_bf16") or instructions.get("amx_bf16"):
        precisions.append("bfloat16")
    return precisions


def load_backbone(weights: Weights, runtime: Runtime) -> Embed:
    """Returns the backbone as a function. It is cached, so it stays loaded between jobs."""
    precision = runtime.precision
    if precision == "int8" and weights.architecture.blocks:
        precision = "float32"  # a transformer that runs beside a site's convolutional backbone
    with _LOADING:  # the first batches arrive together
        return _load_backbone(weights, runtime.device, precision)


@lru_cache(maxsize=3)
def _load_backbone(weights: Weights, device: torch.device, precision: str) -> Embed:
    if precision == "int8":
        from models.features.int8 import load_int8

        return load_int8(weights)
    backbone = Backbone(weights)
    _fold_batch_norm(backbone)
    dtype = getattr(torch, precision)
    backbone.to(device, dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def embed(images: Tensor) -> tuple[Tensor, Tensor]:
        vectors, patches = backbone(images.to(dtype, memory_format=torch.channels_last))
        return vectors.float(), patches

    return embed


def _fold_batch_norm(network: nn.Module) -> None:
    """Merges each batch norm into its convolution, which timm registers just before it."""
    for parent in list(network.modules()):
        for (conv_name, conv), (norm_name, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, conv_name, fuse_conv_bn_eval(conv, norm))
                setattr(parent, norm_name, getattr(norm, "act", nn.Identity()))
