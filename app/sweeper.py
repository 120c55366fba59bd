"""Background upkeep in each API process. Every step is safe to run in several at once."""

import logging
import threading
from collections.abc import Callable

from app.broker import prune_embedded_broker
from app.queue import announce, take_back_expired
from app.removals import remove_abandoned_staging, remove_due
from app.service import Service

log = logging.getLogger(__name__)

Chore = Callable[[Service], None]


class Sweeper(threading.Thread):
    """Runs chores at an interval, or at once when nudged, so no request waits on the broker."""

    def __init__(self, service: Service, chores: list[Chore], seconds: float) -> None:
        super().__init__(name="sweeper", daemon=True)
        self._service = service
        self._chores = chores
        self._seconds = seconds
        self._nudged = threading.Event()
        self._stopping = False

    def nudge(self) -> None:
        self._nudged.set()

    def stop(self) -> None:
        self._stopping = True
        self.nudge()

    def run(self) -> None:
        while not self._stopping:
            self._nudged.clear()
            for chore in self._chores:
                try:
                    chore(self._service)
                except Exception:
                    log.exception("Upkeep step %s failed and will be tried again.", chore.__name__)
            self._nudged.wait(self._seconds)


def job_sweeper(service: Service) -> Sweeper:
    seconds = min(2.0, service.settings.lease_seconds / 4)
    return Sweeper(service, [take_back_expired, announce], seconds)


def storage_sweeper(service: Service) -> Sweeper:
    chores: list[Chore] = [remove_due, remove_abandoned_staging, prune_embedded_broker]
    return Sweeper(service, chores, service.settings.lease_seconds)
