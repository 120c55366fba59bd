"""Decodes a case once and runs every extractor on it, with decoding and inference overlapped."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from models.cores import usable_cores
from models.errors import ModelError
from models.extract.batch import Batch
from models.extract.extractors import Extractor
from models.extract.framing import FRAME_SIZE
from models.extract.runtime import Runtime
from models.features import Array, Track
from worker.concurrency import results_in_order
from worker.video.nvdec import NvdecError
from worker.video.nvdec_check import trusted_nvdec
from worker.video.picture import Picture
from worker.video.sampler import Sampler
from worker.video.source import MAX_HOURS, Source, VideoError

CPU_BATCH = 4  # small batches stay in the processor's cache, and share short clips among cores
GPU_BATCH = 128

_Rows = dict[str, Array]


@dataclass
class Extracted:
    tracks: dict[str, Track]
    details: dict[str, object] = field(default_factory=dict)


class _Inference:
    def __init__(self, extractors: Sequence[Extractor], runtime: Runtime) -> None:
        self._extractors = extractors
        self._runtime = runtime
        self.batch_size = GPU_BATCH if runtime.device.type == "cuda" else CPU_BATCH

    def submit(
        self, pool: ThreadPoolExecutor, pictures: Iterable[Picture]
    ) -> Iterator[Future[tuple[list[range], _Rows]]]:
        pictures, before = iter(pictures), None
        while batch := list(islice(pictures, self.batch_size)):
            yield pool.submit(self._run, batch, before)
            before = batch[-1]

    def _run(self, pictures: list[Picture], before: Picture | None) -> tuple[list[range], _Rows]:
        return [picture.samples for picture in pictures], self._rows(pictures, before)

    def _rows(self, pictures: list[Picture], before: Picture | None) -> _Rows:
        try:
            with torch.inference_mode():
                frames = torch.stack([self._on_device(picture) for picture in pictures])
                batch = Batch(frames, self._runtime, before and self._on_device(before))
                return {each.name: each.run(batch).cpu().numpy() for each in self._extractors}
        except torch.OutOfMemoryError:
            if len(pictures) == 1:
                raise ModelError("The GPU has too little free memory for even one frame.") from None
        # Outside the handler, whose traceback would keep the failed batch's memory alive.
        frames = batch = None  # type: ignore[assignment]
        half = len(pictures) // 2
        self.batch_size = min(self.batch_size, half)
        head = self._rows(pictures[:half], before)
        tail = self._rows(pictures[half:], pictures[half - 1])
        return {name: np.concatenate([head[name], tail[name]]) for name in head}

    def _on_device(self, picture: Picture) -> Tensor:
        return torch.as_tensor(picture.image, device=self._runtime.device)


def extract(
    sources: Sequence[Source],
    extractors: Sequence[Extractor],
    rate: float,
    runtime: Runtime,
    on_progress: Callable[[float], None] = lambda share: None,
    max_hours: float = MAX_HOURS,
) -> Extracted:
    sampling = partial(Sampler, sources, rate, FRAME_SIZE, max_hours=max_hours)
    fallback = {}
    nvdec = trusted_nvdec(runtime.device) if runtime.use_nvdec else None
    if nvdec and any(map(nvdec.accepts, sources)):
        threads = nvdec.engines if all(map(nvdec.accepts, sources)) else None
        sampler = sampling(open_decoder=nvdec.open_decoder, threads=threads)
        try:
            return _extract(sampler, extractors, runtime, on_progress)
        except NvdecError as error:
            fallback = {"nvdec_failure": str(error)}
    extracted = _extract(sampling(), extractors, runtime, on_progress)
    extracted.details |= fallback
    return extracted


def _extract(
    sampler: Sampler,
    extractors: Sequence[Extractor],
    runtime: Runtime,
    on_progress: Callable[[float], None],
) -> Extracted:
    inference = _Inference(extractors, runtime)
    # On a CPU, one single-threaded batch per core: the scheduler then balances them with decoding.
    workers = 2 if runtime.device.type == "cuda" else usable_cores()
    spans: list[range] = []
    rows: list[_Rows] = []
    torch_threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with (
            closing(sampler.pictures()) as pictures,
            ThreadPoolExecutor(workers, "infer") as pool,
            closing(results_in_order(inference.submit(pool, pictures), 2 * workers)) as results,
        ):
            for batch_spans, batch_rows in results:
                spans += batch_spans
                rows.append(batch_rows)
                on_progress(min(1.0, spans[-1].stop / sampler.expected_samples))
    finally:
        torch.set_num_threads(torch_threads)
    if not spans:
        raise VideoError("No picture of the video could be decoded.")
    return Extracted(
        _assemble(spans, rows, sampler.timeline.sample_count, sampler.timeline.seconds),
        {
            "decoder": "+".join(sorted(sampler.samples_by_decoder)),
            "device": str(runtime.device),
            "precision": runtime.precision,
        },
    )


def _assemble(
    spans: list[range], rows: list[_Rows], count: int, seconds: float
) -> dict[str, Track]:
    picture_of_sample = np.full(count, -1)
    for index, span in enumerate(spans):
        picture_of_sample[span.start : span.stop] = index
    decoded = picture_of_sample >= 0
    tracks = {}
    for name in rows[0]:
        values = np.concatenate([batch[name] for batch in rows])[picture_of_sample]
        values[~decoded] = 0
        if not np.isfinite(values).all():
            raise ModelError(f"The {name} extractor overflowed. Set SURGISCORE_PRECISION=float32.")
        tracks[name] = Track(values, decoded, seconds)
    return tracks
