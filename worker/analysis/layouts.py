"""Gives each sampled picture its layout, found from the pictures around it.

Samples are taken in blocks that their numbers alone decide. So neither the size of a batch nor the
place at which an extraction resumes can change a layout.
"""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, field

import torch

from models.arrays import Array
from models.features.batch import Batch
from models.features.extractor import Extractor
from models.features.layout.choice import Judge
from models.features.layout.finding import Evidence, find_layouts
from models.features.layout.geometry import Layout
from models.features.runtime import Runtime
from worker.video.picture import Picture

BLOCK = 48  # samples
CONTEXT = 4  # samples on each side of a block that are also looked at


@dataclass(frozen=True)
class LaidOutPicture(Picture):
    layout: Layout = field(kw_only=True)


def first_sample_needed(sample: int) -> int:
    """Returns the first sample that has a say in the layout of this one."""
    return sample // BLOCK * BLOCK - CONTEXT


def judge_by(view: Extractor, runtime: Runtime) -> Judge:
    """Returns a judge that asks the extractor of the `view` signal."""

    @torch.no_grad()
    def not_outside(image: Array) -> float:
        batch = Batch(torch.from_numpy(image)[None].to(runtime.device), runtime)
        return 1 - float(view.run(batch)[0, view.spec.columns.index("outside")])

    return not_outside


def with_layouts(
    pictures: Generator[Picture, None, None], first_sample: int = 0, judge: Judge | None = None
) -> Generator[Picture, None, None]:
    """Yields the pictures of `FRAME_SIZE`, from the one that shows `first_sample`, with layouts."""
    held: list[tuple[Picture, Evidence]] = []
    next_sample = first_sample

    def waiting() -> int | None:
        """Returns the start of the first block that has a picture still to be yielded."""
        places = (_place(picture) for picture, _ in held if _place(picture) >= next_sample)
        return next((place // BLOCK * BLOCK for place in places), None)

    def release(start: int) -> Iterator[Picture]:
        nonlocal held, next_sample
        stop = start + BLOCK
        near = [each for each in held if start - CONTEXT <= _place(each[0]) < stop + CONTEXT]
        layouts = find_layouts([evidence for _, evidence in near], judge)
        for (picture, _), layout in zip(near, layouts, strict=True):
            if next_sample <= _place(picture) < stop:
                yield LaidOutPicture(**vars(picture), layout=layout)
        held, next_sample = [each for each in held if _place(each[0]) >= stop - CONTEXT], stop

    with closing(pictures):
        for picture in pictures:
            held.append((picture, Evidence.of(torch.as_tensor(picture.image).cpu().numpy())))
            while (start := waiting()) is not None and _place(picture) >= start + BLOCK + CONTEXT:
                yield from release(start)
    while (start := waiting()) is not None:
        yield from release(start)


def _place(picture: Picture) -> int:
    """A picture that shows several samples belongs to the block of the last."""
    return picture.samples[-1]
