"""Makes a copy of a case for people to watch: pictures only, and only of the operation."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from math import ceil, floor
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.frame import PictureType
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from worker.video.people import PeopleBlur
from worker.video.picture import viewing_size as viewing_size
from worker.video.sampler import Sampler
from worker.video.source import Source

MARGIN_SECONDS = 5.0  # blanked on both sides of a sample that does not count
HEIGHT, FASTEST_FPS, KEYFRAME_SECONDS = 480, 30.5, 2
ENCODING = {"preset": "veryfast", "crf": "26"}


@dataclass(frozen=True)
class Censor:
    """Decides which pictures may be shown, and hides the parts of them that may not."""

    usable: Sequence[bool]  # for each sample, whether it shows the operation
    rate: float  # samples a second
    regions: Sequence[Mapping[str, float]]  # to black out, as fractions of the picture
    people: PeopleBlur | None = None

    @cached_property
    def _unusable_before(self) -> NDArray[Any]:
        return np.concatenate([[0], np.cumsum(np.logical_not(self.usable))])

    def allows(self, start: float, end: float) -> bool:
        """Whether a picture on screen for that time may be shown."""
        first = max(0, ceil((start - MARGIN_SECONDS) * self.rate))
        stop = min(len(self.usable), floor((end + MARGIN_SECONDS) * self.rate) + 1)
        return bool(first < stop and self._unusable_before[stop] == self._unusable_before[first])

    def cover(self, image: NDArray[np.uint8], seconds: float) -> NDArray[np.uint8]:
        """Returns the image with people blurred and regions black. It may change `image` itself."""
        if self.people:
            image = self.people(image, round(seconds * self.rate))
        height, width = image.shape[:2]
        for region in self.regions:
            rows = slice(floor(region["top"] * height), ceil(region["bottom"] * height))
            image[rows, floor(region["left"] * width) : ceil(region["right"] * width)] = 0
        return image


def write_playback(
    sources: Sequence[Source],
    censor: Censor,
    path: Path,
    on_progress: Callable[[float], None],
    max_hours: float,
) -> None:
    """Writes the censored case to `path` as one MP4.

    It is encoded anew from pixels, so no sound, tag or header of the original can come along.
    """
    fastest = max(source.frame_rate for source in sources)
    fps = Fraction(max(1, fastest / ceil(fastest / FASTEST_FPS))).limit_denominator(1001)
    rate, size = float(fps), viewing_size(sources[0], HEIGHT)
    sampler = Sampler(
        sources,
        rate,
        size,
        keep=lambda s: censor.allows(s.start / rate, s.stop / rate),
        max_hours=max_hours,
    )
    with av.open(path, "w", "mp4", options={"movflags": "faststart"}) as container:
        stream = container.add_stream("libx264", fps, ENCODING)
        stream.width, stream.height = size
        stream.codec_context.colorspace = 6  # BT.601, which the conversion below uses
        reformatter, written, next_key = VideoReformatter(), 0, 0

        def hold(image: NDArray[np.uint8], until: int) -> None:
            """Shows an image up to frame `until`, repeated each second to keep seeking quick."""
            nonlocal written, next_key
            while written < until:
                frame = reformatter.reformat(
                    av.VideoFrame.from_ndarray(image), format="yuv420p", threads=1
                )
                frame.pts, frame.time_base = written, 1 / fps
                if written >= next_key:
                    frame.pict_type = PictureType.I
                    next_key = written + round(KEYFRAME_SECONDS * rate)
                container.mux(stream.encode(frame))
                written = min(until, written + round(rate))
                on_progress(min(1, written / sampler.expected_samples))

        blank = np.zeros((size[1], size[0], 3), np.uint8)
        for picture in sampler.pictures():
            hold(blank, picture.samples.start)
            hold(censor.cover(picture.image, picture.samples.start / rate), picture.samples.stop)
        hold(blank, sampler.timeline.sample_count)
        hold(blank, written + 1)  # so that the last picture lasts its full time
        container.mux(stream.encode())
