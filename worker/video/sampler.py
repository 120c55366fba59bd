"""Samples a case's files at a fixed rate, decoding separate runs in parallel."""

from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import pairwise

from models.hardware.cores import usable_cores
from worker.video.concurrency import results_in_order
from worker.video.cpu import CpuDecoder
from worker.video.files import VideoError, VideoFile
from worker.video.neighbours import as_pictures
from worker.video.overlap import without_overlap
from worker.video.parts import Part, inspect_parts
from worker.video.picture import DecodedFrame, Decoder, Picture, Size
from worker.video.plan import Piece, plan_pieces
from worker.video.source import MAX_HOURS, NoKeyframeError, Source
from worker.video.timeline import Keep, Timeline

OpenDecoder = Callable[[Source, Size | None], Decoder]
_Decoded = tuple[Decoder, list[DecodedFrame]]


def inspect_videos(files: Sequence[VideoFile]) -> list[Source]:
    """Describes a case's files. Raises `VideoError`, which says which file is unusable.

    Files that are pieces of one stream give one source. A file with no keyframe is a gap, as long
    as another has pictures.
    """
    parts = []
    for part in inspect_parts(files):
        if not isinstance(part.found, Source | NoKeyframeError):
            raise _refusal(part, len(files))
        parts.append(part)
    sources = [part.found for part in parts if isinstance(part.found, Source)]
    if parts and not sources:
        raise _refusal(parts[0], len(files))
    sources[1:] = [without_overlap(*pair) for pair in pairwise(sources)]
    sources = _with_one_white(sources)
    for index, (_, file, found) in enumerate(parts):
        if isinstance(found, NoKeyframeError):
            gap = replace(sources[0], file=file, claimed_seconds=found.claimed_seconds)
            sources.insert(index, replace(gap, has_pictures=False))
    return sources


def _refusal(part: Part, file_count: int) -> VideoError:
    which = f"File {part.position + 1} of {file_count}: " if file_count > 1 else ""
    return VideoError(f"{which}{part.found}")


def _with_one_white(sources: Sequence[Source]) -> list[Source]:
    """Gives HDR files the peak of the brightest, so that a dim part gets the same white."""
    peaks: defaultdict[int, float] = defaultdict(float)
    for colour in filter(None, (source.colour for source in sources)):
        peaks[colour.transfer] = max(peaks[colour.transfer], colour.peak)
    return [
        replace(source, colour=replace(source.colour, peak=peaks[source.colour.transfer]))
        if source.colour
        else source
        for source in sources
    ]


class Sampler:
    """Sample `n` is the picture on screen `n / rate` seconds after the first one appears.

    Samples that fall in a gap or on a damaged frame are absent. With `neighbours`, each comes
    with a frame about a tenth of a second away, where the video has one.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        rate: float,
        size: Size | None = None,
        *,
        keep: Keep | None = None,
        max_hours: float = MAX_HOURS,
        start: float = 0.0,
        neighbours: bool = False,
        open_decoder: OpenDecoder = CpuDecoder,
        threads: int | None = None,
    ) -> None:
        self.timeline = Timeline(sources, rate, keep, max_hours, start, neighbours)
        self.expected_samples = max(
            1, round(sum((s.claimed_seconds for s in sources), start) * rate)
        )
        self.samples_by_decoder: Counter[str] = Counter()
        self._size = size
        self._open_decoder = open_decoder
        self._threads = threads or usable_cores()
        self._idle: defaultdict[Source, list[Decoder]] = defaultdict(list)

    def pictures(self) -> Generator[Picture, None, None]:
        """Yields the sampled pictures in order of time."""
        with (
            ThreadPoolExecutor(self._threads, "decode") as pool,
            closing(results_in_order(self._submit(pool), ahead=4 * self._threads)) as results,
        ):
            yield from as_pictures(self._counted(results))

    def _counted(self, results: Iterable[_Decoded]) -> Iterator[DecodedFrame]:
        for decoder, frames in results:
            for frame in frames:
                self.samples_by_decoder[decoder.name] += len(frame.request.samples)
                yield frame

    def _submit(self, pool: ThreadPoolExecutor) -> Iterator[Future[_Decoded]]:
        previous = None
        for stretch in self.timeline.stretches():
            self._idle = defaultdict(list)  # lets the decoders of earlier files go
            for piece in plan_pieces(stretch):
                continued = None if piece.first else previous
                previous = pool.submit(self._decode, piece, continued, self._idle[piece.source])
                yield previous

    def _decode(
        self, piece: Piece, continued: Future[_Decoded] | None, idle: list[Decoder]
    ) -> _Decoded:
        """Decodes a piece with the decoder of the piece that it continues, or with an idle one."""
        if continued:
            decoder = continued.result()[0]  # submitted earlier, so it is running or done
        else:
            try:
                decoder = idle.pop()
            except IndexError:
                decoder = self._open_decoder(piece.source, self._size)
        frames = decoder.decode(piece)
        if piece.last:
            idle.append(decoder)
        return decoder, frames
