"""The workers of one machine: one for each queue, and for analysis one for each GPU."""

import logging
import os
import shutil
import subprocess
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from app.settings import Settings
from worker.child import spawn
from worker.supervisor import run_worker

log = logging.getLogger(__name__)

STOP_SECONDS = 15


def visible_gpus() -> list[str]:
    """Asked of the driver's tool, as importing PyTorch would cost seconds and a gigabyte."""
    if (chosen := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [gpu for gpu in chosen.split(",") if gpu]
    if not shutil.which("nvidia-smi"):
        return []
    command = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    listing = subprocess.run(command, capture_output=True, text=True, check=False)
    return [] if listing.returncode else listing.stdout.split()


@contextmanager
def running_workers(settings: Settings, queues: Sequence[str]) -> Iterator[None]:
    """Starts the workers, replaces any that dies, and stops them all on leaving."""
    gpus = visible_gpus() if settings.device in ("auto", "cuda") else []
    places: list[tuple[str, str | None]] = []
    for queue in queues:
        places += (
            [(queue, gpu) for gpu in gpus] if gpus and queue == "analysis" else [(queue, None)]
        )
    workers = {place: spawn(run_worker, settings, *place) for place in places}
    stopping = threading.Event()

    def replace_the_dead() -> None:
        while not stopping.wait(2):
            for place, worker in workers.items():
                if not worker.is_alive():
                    log.warning(
                        "The %s worker ended (%s); starting another.", place[0], worker.exitcode
                    )
                    workers[place] = spawn(run_worker, settings, *place)

    keeper = threading.Thread(target=replace_the_dead, daemon=True)
    keeper.start()
    try:
        yield
    finally:
        stopping.set()
        keeper.join()
        for worker in workers.values():
            worker.terminate()
        for worker in workers.values():
            worker.join(STOP_SECONDS)
            worker.kill()
