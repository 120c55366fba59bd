"""The usual ways to sample a video and run a backbone on it. Each uses every core."""

from collections.abc import Callable, Iterable, Iterator
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import timm
import torch
from torch import Tensor
from torch.nn import functional

from benchmarks.inputs import FPS

STEP = 2 * FPS  # frames between samples
SIZE, BATCH = 224, 32

Peer = Callable[[Path], Iterator[Tensor]]  # yields RGB bytes, height x width x 3


def opencv_grab(video: Path) -> Iterator[Tensor]:
    capture, index = cv2.VideoCapture(str(video)), 0
    while capture.grab():
        if index % STEP == 0:
            small = cv2.resize(capture.retrieve()[1], (SIZE, SIZE))
            yield torch.from_numpy(cv2.cvtColor(small, cv2.COLOR_BGR2RGB))
        index += 1


def decord_reader(video: Path) -> Iterator[Tensor]:
    import decord

    reader = decord.VideoReader(str(video), width=SIZE, height=SIZE)
    wanted = np.arange(0, len(reader), STEP)
    for start in range(0, len(wanted), BATCH):
        yield from torch.from_numpy(reader.get_batch(wanted[start : start + BATCH]).asnumpy())


def nvidia_simple_decoder(video: Path) -> Iterator[Tensor]:
    import PyNvVideoCodec as nvc

    decoder = nvc.SimpleDecoder(str(video), output_color_type=nvc.OutputColorType.RGB)
    wanted = list(range(0, len(decoder), STEP))
    for start in range(0, len(wanted), BATCH):
        frames = decoder.get_batch_frames_by_index(wanted[start : start + BATCH])
        images = torch.stack([torch.from_dlpack(frame) for frame in frames]).permute(0, 3, 1, 2)
        yield from functional.interpolate(images.float(), SIZE).byte().permute(0, 2, 3, 1)


def available_peers(device: torch.device) -> dict[str, Peer]:
    peers: dict[str, Peer] = {"OpenCV grab": opencv_grab}
    if find_spec("decord"):
        peers["decord"] = decord_reader
    if device.type == "cuda" and find_spec("PyNvVideoCodec"):
        peers["SimpleDecoder"] = nvidia_simple_decoder
    return peers


def plain_backbone(
    timm_name: str, size: int, blocks: int | None, device: torch.device
) -> Callable[[Iterable[Tensor]], int]:
    """In float32, at our input size and depth. Returns a function that counts what it embeds."""
    shape = {"img_size": size, "depth": blocks} if blocks else {}
    network = timm.create_model(timm_name, num_classes=0, **shape).eval().to(device)

    @torch.inference_mode()
    def embed(frames: Iterable[Tensor]) -> int:
        frames, count = iter(frames), 0
        while batch := list(islice(frames, BATCH)):
            images = torch.stack(batch).to(device).permute(0, 3, 1, 2) / 255
            count += len(network(functional.interpolate(images, size)).cpu())
        return count

    return embed
