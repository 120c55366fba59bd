"""Runs work on batches of sampled pictures, overlapped with their decoding."""

from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import islice
from typing import Generic, TypeVar

import torch
from torch import Tensor

from models.errors import ModelError
from models.features.batch import Batch, Neighbours
from models.features.runtime import Runtime
from models.hardware.cores import usable_cores
from worker.analysis.layouts import LaidOutPicture
from worker.video.concurrency import results_in_order
from worker.video.picture import Image, Neighbour, Picture

T = TypeVar("T")

CPU_BATCH = 4  # small batches stay in the processor's cache, and share short clips among cores
GPU_BATCH = 128

_Done = list[tuple[list[range], T]]


class Inference(Generic[T]):
    """Calls `work` on batches of pictures. Batches shrink if the GPU runs out of memory.

    Pictures that come `with_layouts` are cleaned of all but the endoscope's picture.
    """

    def __init__(
        self, work: Callable[[Batch], T], runtime: Runtime, neighbours: bool = False
    ) -> None:
        self._with_neighbours = neighbours
        self._work = work
        self._runtime = runtime
        on_gpu = runtime.device.type == "cuda"
        self._batch_size = GPU_BATCH if on_gpu else CPU_BATCH
        # On a CPU, one batch per core: the scheduler then balances them against the decoders.
        self._workers = 2 if on_gpu else usable_cores()

    def over(
        self, pictures: Generator[Picture, None, None]
    ) -> Generator[tuple[list[range], T], None, None]:
        """Yields each batch's samples and result, in order."""
        with (
            closing(pictures),
            ThreadPoolExecutor(self._workers, "infer") as pool,
            closing(results_in_order(self._submit(pool, pictures), 2 * self._workers)) as results,
        ):
            for done in results:
                yield from done

    def _submit(
        self, pool: ThreadPoolExecutor, pictures: Iterable[Picture]
    ) -> Iterator[Future[_Done[T]]]:
        before = None
        while batch := list(islice(pictures, self._batch_size)):
            yield pool.submit(self._run, batch, before)
            before = batch[-1]

    def _run(self, pictures: list[Picture], before: Picture | None) -> _Done[T]:
        try:
            return [([picture.samples for picture in pictures], self._attempt(pictures, before))]
        except torch.OutOfMemoryError:
            if len(pictures) == 1:
                raise ModelError("The GPU has too little free memory for even one frame.") from None
        # Outside the handler, whose traceback would keep the failed batch's memory alive.
        half = len(pictures) // 2
        self._batch_size = min(self._batch_size, half)
        return self._run(pictures[:half], before) + self._run(pictures[half:], pictures[half - 1])

    @torch.no_grad()
    def _attempt(self, pictures: list[Picture], before: Picture | None) -> T:
        frames = self._stacked([picture.image for picture in pictures])
        earlier = self._stacked([before.image])[0] if before else None
        neighbours = self._neighbours(pictures) if self._with_neighbours else None
        batch = Batch(frames, self._runtime, earlier, neighbours)
        led = [before or pictures[0], *pictures]
        if layouts := [picture.layout for picture in led if isinstance(picture, LaidOutPicture)]:
            batch = batch.laid_out(layouts[1:], before=layouts[0])
        return self._work(batch)

    def _neighbours(self, pictures: list[Picture]) -> Neighbours:
        others = [picture.neighbour or Neighbour(picture.image, gap=0) for picture in pictures]
        on_device = partial(torch.tensor, dtype=torch.float32, device=self._runtime.device)
        return Neighbours(
            self._stacked([other.image for other in others]),
            on_device([other.gap for other in others]),
            on_device([picture.original_size for picture in pictures]),
        )

    def _stacked(self, images: list[Image]) -> Tensor:
        return torch.stack(
            [torch.as_tensor(image, device=self._runtime.device) for image in images]
        )
