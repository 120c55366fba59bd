"""The workers of one machine: one for each queue, and for analysis one for each usable GPU.

The playback queue also gets streamers, which make what viewers are waiting for.
"""

import logging
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

from app.core.settings import Settings
from models.hardware.cores import usable_cores, visible_gpus
from worker.runtime.child import kept_running, spawn
from worker.runtime.supervisor import run_worker

log = logging.getLogger(__name__)

GPU_QUEUES = ("analysis", "training")
STOP_SECONDS = 15
GPU_CHECK_SECONDS = 120
CORES_PER_STREAMER, MOST_STREAMERS = 4, 4


def running_workers(settings: Settings, queues: Sequence[str]) -> AbstractContextManager[None]:
    """Returns a context in which the workers of these queues run, and are replaced if they die."""
    calls: dict[str, tuple[Any, ...]] = {
        f"{queue} worker {gpu or ''}".strip(): (run_worker, settings, queue, gpu)
        for queue, gpu in place_workers(settings, queues)
    }
    if "playback" in queues:
        streamers = max(1, min(usable_cores() // CORES_PER_STREAMER, MOST_STREAMERS))
        calls |= {
            f"streamer {number + 1}": (_stream, settings, True) for number in range(streamers)
        }
        # One stays free, so that a seek or a preview never waits for a segment that is made ahead.
        calls["spare streamer"] = (_stream, settings, False)
    return kept_running(calls, STOP_SECONDS)


def _stream(settings: Settings, works_ahead: bool) -> None:
    """Runs a streamer. It is imported here, so that its parent loads no video library for it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # its parent stops it
    from worker.runtime.streamer import run_streamer

    run_streamer(settings, works_ahead)


def place_workers(settings: Settings, queues: Sequence[str]) -> list[tuple[str, str | None]]:
    """Returns each worker's queue, and the GPU that it is confined to, if any."""
    gpus = []
    if settings.device in ("auto", "cuda") and any(queue in GPU_QUEUES for queue in queues):
        gpus = visible_gpus()
    # A worker on a GPU that cannot be used would take jobs from the others, and fail them or crawl.
    # If none can be used, each queue gets one worker, which says why.
    if len(gpus) > 1:
        gpus = _usable(gpus)
    places: list[tuple[str, str | None]] = []
    for queue in queues:
        if gpus and queue == "analysis":
            places += [(queue, gpu) for gpu in gpus]
        elif gpus and queue in GPU_QUEUES:
            places.append((queue, gpus[0]))
        else:
            places.append((queue, None))
    return places


def _usable(gpus: list[str]) -> list[str]:
    """Tries each GPU in a process of its own, which keeps PyTorch and CUDA out of this one."""
    checks = {gpu: spawn(_exit_unless_usable, gpu) for gpu in gpus}
    usable = []
    for gpu, check in checks.items():
        check.join(GPU_CHECK_SECONDS)
        if check.exitcode == 0:
            usable.append(gpu)
        else:
            check.kill()
            log.warning("GPU %s gets no worker of its own, as it failed its check.", gpu)
    return usable


def _exit_unless_usable(gpu: str) -> None:
    os.environ["CUDA_VISIBLE_DEVICES"] = gpu
    import torch

    from models.hardware.gpu import UnusableGpuError, prepare_gpu

    try:
        prepare_gpu(torch.device("cuda"))
    except UnusableGpuError as error:
        log.warning("GPU %s: %s", gpu, error)
        sys.exit(1)
