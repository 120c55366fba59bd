"""Holds NVDEC against the CPU decoder on a tiny clip, before any case is trusted to it."""

import logging
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import av
import cv2
import numpy as np
import torch

from worker.video.files import VideoError
from worker.video.nvdec import Nvdec, NvdecError, count_engines
from worker.video.sampler import Sampler, inspect_videos

log = logging.getLogger(__name__)

# Reordered frames, several groups and, for HEVC, open ones: all that pruning relies on.
ENCODERS = {
    "h264": ("libx264", {"x264-params": "keyint=20:scenecut=0:bframes=3:b-adapt=0"}),
    "hevc": (
        "libx265",
        {"x265-params": "keyint=20:open-gop=1:log-level=none", "preset": "ultrafast"},
    ),
}
WIDTH, HEIGHT, FRAMES, FPS = 330, 180, 60, 25  # not multiples of 16, so cropping is checked too
RATE, SIZE = 3.5, (200, 112)
TOLERANCE = 1.5  # mean difference in levels of 255; a neighbouring frame differs by over 10


@cache
def trusted_nvdec(device: torch.device) -> Nvdec | None:
    try:
        nvdec = Nvdec(device, count_engines(device))
    except Exception as error:  # not installed, or the driver lacks its video library
        log.warning("NVDEC is not available, so the CPU will decode: %s", error)
        return None
    return checked(nvdec)


def checked(nvdec: Nvdec) -> Nvdec:
    """Limited to the codecs for which it gives the CPU's pictures."""
    with tempfile.TemporaryDirectory() as scratch:
        clips = {codec: _write_clip(Path(scratch, f"{codec}.mp4"), codec) for codec in nvdec.codecs}
        return replace(nvdec, codecs=tuple(c for c, clip in clips.items() if _agrees(nvdec, clip)))


def check_cpu_decoder() -> None:
    """Raises unless every sample of each clip is decoded."""
    with tempfile.TemporaryDirectory() as scratch:
        for codec in ENCODERS:
            sampler = Sampler(inspect_videos([_write_clip(Path(scratch, "clip.mp4"), codec)]), RATE)
            if len(list(sampler.pictures())) != sampler.timeline.sample_count:
                raise VideoError(f"The CPU decoder loses frames of {codec}.")


def _agrees(nvdec: Nvdec, clip: Path) -> bool:
    sources = inspect_videos([clip])
    expected = {p.samples: p.image for p in Sampler(sources, RATE, SIZE).pictures()}
    try:  # on one session, so that reusing it after a flush is checked as well
        sampler = Sampler(sources, RATE, SIZE, open_decoder=nvdec.open_decoder, threads=1)
        got = {p.samples: p.image.cpu().numpy().astype(int) for p in sampler.pictures()}
        if got.keys() != expected.keys() or any(
            np.abs(got[samples] - image).mean() > TOLERANCE for samples, image in expected.items()
        ):
            raise NvdecError("its pictures differ from the CPU's")
    except NvdecError as error:
        log.warning("NVDEC failed its %s check, so the CPU will decode that: %s", clip.stem, error)
        return False
    return True


def _write_clip(path: Path, codec: str) -> Path:
    colours = np.random.default_rng(0).integers(30, 225, (9, 16, 3), np.uint8)
    scene = cv2.resize(colours, (WIDTH, HEIGHT))
    with av.open(path, "w") as container:
        stream = container.add_stream(ENCODERS[codec][0], FPS, ENCODERS[codec][1])
        assert isinstance(stream, av.VideoStream)
        stream.width, stream.height = WIDTH, HEIGHT
        for index in range(FRAMES):
            image = np.roll(scene, 5 * index, 1).astype(np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image)))
        container.mux(stream.encode())
    return path
