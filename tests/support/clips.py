"""Real video files in which every frame shows its own number."""

from fractions import Fraction

import av
import numpy as np

from worker.video.sampler import Sampler, inspect_videos

WIDTH, HEIGHT, BITS = 192, 108, 12
PATCH = (200, 50, 40)


def numbered(number):
    image = np.full((HEIGHT, WIDTH, 3), 128, np.uint8)
    image[:30, :48], image[:30, -48:] = 235, PATCH
    image[40:76] = np.repeat(45 + 180 * (number >> np.arange(BITS) & 1), WIDTH // BITS)[:, None]
    noise = np.random.default_rng(0).integers(60, 200, (24, WIDTH, 1))
    image[84:] = np.roll(noise, number, 1)  # moves, so that frames depend on each other
    return image


def number_in(image):
    height, width = image.shape[:2]
    bars = image[height * 58 // HEIGHT, (2 * np.arange(BITS) + 1) * width // (2 * BITS)].mean(1)
    return int(((bars > 135) << np.arange(BITS)).sum())


def write_clip(
    path,
    numbers=range(250),
    *,
    codec="libx264",
    options=None,
    fps=25,
    clock=0,
    draw=numbered,
    pix_fmt="yuv420p",
    container_options=None,
    prepare=lambda stream: None,
    convert=None,
):
    """Frame `n` is stamped `(n + clock) / fps`."""
    options = {"x265-params": "log-level=none"} if codec == "libx265" and not options else options
    with av.open(path, "w", options=container_options or {}) as container:
        stream = container.add_stream(codec, Fraction(fps), options or {})
        stream.height, stream.width = draw(0).shape[:2]
        stream.pix_fmt, stream.bit_rate = pix_fmt, 600_000
        prepare(stream)
        for number in numbers:
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(draw(number)))
            frame = frame.reformat(format=pix_fmt, **convert or {})
            frame.pts, frame.time_base = number + clock, 1 / Fraction(fps)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def sample(*paths, rate=0.5, **options):
    """Each sample's picture, by its index."""
    sampler = Sampler(inspect_videos(paths), rate, **options)
    return {index: each.image for each in sampler.pictures() for index in each.samples}


def sampled_numbers(*paths, **options):
    return {index: number_in(image) for index, image in sample(*paths, **options).items()}
