"""Named stages that report their progress and keep their time."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

REPORT_EVERY = 0.5  # seconds

# Given the stage, the progress of the whole job, and the seconds left if they can be estimated.
Report = Callable[[str, float, float | None], None]


class Stages:
    def __init__(self, report: Report, seconds: dict[str, float] | None = None) -> None:
        self._report = report
        self.seconds = dict(seconds or {})

    @contextmanager
    def stage(self, name: str, start: float, end: float) -> Iterator[Callable[[float], None]]:
        """A stage that takes the job from `start` to `end`. Call what it yields with 0 to 1."""
        began = reported = time.perf_counter()
        first: tuple[float, float] | None = None  # loading and resuming say nothing of the pace

        def advance(share: float) -> None:
            nonlocal reported, first
            clock, progress = time.perf_counter(), start + (end - start) * share
            first = first or (clock, progress)
            if clock - reported >= REPORT_EVERY:
                reported, gained = clock, progress - first[1]
                left = (clock - first[0]) / gained * (1 - progress) if gained > 0 else None
                self._report(name, progress, left)

        self._report(name, start, None)
        yield advance
        self.seconds[name] = round(self.seconds.get(name, 0) + time.perf_counter() - began, 3)


@contextmanager
def unreported_stage(name: str, start: float, end: float) -> Iterator[Callable[[float], None]]:
    """A stage whose progress nobody follows."""
    yield lambda share: None
