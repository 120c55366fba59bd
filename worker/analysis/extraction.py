"""Decodes a case once, and runs every extractor on it."""

from collections.abc import Sequence
from contextlib import closing

import numpy as np

from models.arrays import Array
from models.errors import ModelError
from models.features.batch import Batch
from models.features.extractor import Extractor
from models.features.framing import FRAME_SIZE
from models.features.runtime import Runtime
from models.features.signal import Signal
from models.progress import Progress, ignore_progress
from worker.analysis.inference import Inference
from worker.analysis.keeping import Checkpoints, Extracted, ExtractionDetails, Piece
from worker.analysis.layouts import first_sample_needed, judge_by, with_layouts
from worker.video.decoder_choice import DecoderChoice, with_best_decoder
from worker.video.files import VideoError
from worker.video.picture import Size
from worker.video.sampler import Sampler
from worker.video.source import MAX_HOURS, Source

# For each picture, the samples that it shows; and for each signal, a row for each picture.
_Measured = tuple[list[range], dict[str, Array]]


def extract(
    sources: Sequence[Source],
    extractors: Sequence[Extractor],
    runtime: Runtime,
    on_progress: Progress = ignore_progress,
    checkpoints: Checkpoints = Checkpoints(),  # noqa: B008  (it has no state)
    *,
    max_hours: float = MAX_HOURS,
    size: Size = FRAME_SIZE,
    start: float = 0.0,
    view: Extractor | None = None,
) -> Extracted:
    """Returns each extractor's signal, going on from where the checkpoints end.

    The extractors must share one rate. `start` is the time of the first picture. `view`, the
    extractor of that signal, tells the endoscope from a room where a frame shows both.
    """
    (rate,) = {extractor.spec.rate for extractor in extractors}
    neighbours = any(extractor.reads_neighbours for extractor in extractors)
    layouts = any(extractor.reads_layout for extractor in extractors)
    judge = judge_by(view, runtime) if view else None

    def measure(batch: Batch) -> dict[str, Array]:
        return {extractor.spec.name: extractor.run(batch).cpu().numpy() for extractor in extractors}

    def run(decoder: DecoderChoice) -> Extracted:
        earlier = checkpoints.read()
        resumed_at = saved_samples = sum(len(piece.decoded) for piece in earlier)
        # The last finished picture is decoded again, as motion is measured from it.
        first_measured = resumed_at - 1
        first_decoded = first_sample_needed(first_measured) if layouts else first_measured
        sampler = Sampler(
            sources,
            rate,
            size,
            keep=lambda samples: samples[-1] >= first_decoded,
            max_hours=max_hours,
            start=start,
            neighbours=neighbours,
            open_decoder=decoder.open_decoder,
            threads=decoder.threads,
        )
        pictures = sampler.pictures()
        if layouts:
            pictures = with_layouts(pictures, first_measured, judge)
        batches: list[_Measured] = []
        saved_batches = 0
        with closing(Inference(measure, runtime, neighbours).over(pictures)) as results:
            for spans, rows in results:
                batches.append((spans, rows))
                reached = spans[-1].stop
                on_progress(min(1.0, reached / sampler.expected_samples))
                if checkpoints.is_due() and reached > saved_samples and not decoder.provisional:
                    piece = _piece(batches[saved_batches:], saved_samples, reached)
                    checkpoints.append(saved_samples, piece)
                    saved_batches, saved_samples = len(batches), reached
        if not batches:
            raise VideoError("No picture of the video could be decoded.")

        pieces = [*earlier, _piece(batches, resumed_at, sampler.timeline.sample_count)]
        details = ExtractionDetails(
            decoder="+".join(sorted(sampler.samples_by_decoder)),
            device=str(runtime.device),
            precision=runtime.precision,
            resumed_at_sample=resumed_at,
            nvdec_failure=decoder.nvdec_failure,
            gpu_failure=runtime.gpu_failure,
        )
        return Extracted(_joined(pieces, extractors, sampler.timeline.seconds), details)

    return with_best_decoder(run, sources, runtime)


def _piece(batches: Sequence[_Measured], first: int, stop: int) -> Piece:
    """Gives each sample from `first` to `stop` the row of its picture, or zeros if it has none."""
    picture_of_sample = np.full(stop - first, -1)
    for picture, span in enumerate(span for spans, _ in batches for span in spans):
        picture_of_sample[max(0, span.start - first) : max(0, span.stop - first)] = picture
    decoded = picture_of_sample >= 0
    values = {}
    for name in batches[0][1]:
        values[name] = np.concatenate([rows[name] for _, rows in batches])[picture_of_sample]
        values[name][~decoded] = 0
        if not np.isfinite(values[name]).all():
            raise ModelError(f"The {name} features overflowed. Set SURGISCORE_PRECISION=float32.")
    return Piece(values, decoded)


def _joined(
    pieces: Sequence[Piece], extractors: Sequence[Extractor], seconds: float
) -> dict[str, Signal]:
    decoded = np.concatenate([piece.decoded for piece in pieces])
    signals = {}
    for spec in (extractor.spec for extractor in extractors):
        values = np.concatenate([piece.values[spec.name] for piece in pieces])
        signals[spec.name] = Signal(spec, values, decoded, seconds)
    return signals
