"""The `layout` signal, and the identities of signals that are measured on the cleaned picture."""

from dataclasses import replace
from functools import reduce

import torch
from torch import Tensor

from models.arrays import Array
from models.features.batch import Batch
from models.features.extractor import Extractor, sampled_spec
from models.features.layout.geometry import Box, Layout
from models.features.signal import Signal, SignalSpec

# Raise it whenever a layout, or what cleaning leaves of a frame, would change.
VERSION = "v1"
OF_PICTURE = f"-picture-{VERSION}"  # ends the identity of a signal of the cleaned picture
MOST_INSETS = 6  # any more are stored as one box around them all
COLUMNS = (
    "plain",
    *(
        f"{name}_{side}"
        for name in ("picture", *(f"inset{n}" for n in range(1, MOST_INSETS + 1)))
        for side in Box._fields
    ),
)


def layout_extractor(rate: float) -> Extractor:
    """Boxes are in the pixels of a frame of `FRAME_SIZE`. An inset that is not there is all 0."""

    def rows(batch: Batch) -> Tensor:
        return torch.tensor([layout_row(layout) for layout in batch.layouts], dtype=torch.int16)

    return Extractor(sampled_spec("layout", VERSION, rate, COLUMNS), rows, reads_layout=True)


def layout_row(layout: Layout) -> list[int]:
    insets = list(layout.insets[: MOST_INSETS - 1])
    if rest := layout.insets[MOST_INSETS - 1 :]:
        insets.append(reduce(Box.union, rest))
    row = [int(layout.plain), *(side for box in (layout.picture, *insets) for side in box)]
    return row + [0] * (len(COLUMNS) - len(row))


def layout_of_row(row: Array) -> Layout:
    """Returns the boxes that a row holds. The colours of a border are not stored."""
    picture, *insets = (Box(*sides) for sides in row[1:].astype(int).reshape(-1, 4).tolist())
    return Layout(picture, tuple(box for box in insets if box.area), plain=bool(row[0]))


def is_plain(layout: Signal) -> bool:
    """Returns whether no frame of the case needed cleaning."""
    return bool(layout.column("plain")[layout.decoded].all())


def of_picture(extractor: Extractor) -> Extractor:
    """Returns the extractor as it runs on the endoscope's picture alone, under a new identity."""
    return replace(extractor, spec=counterpart(extractor.spec), reads_layout=True)


def is_of_picture(identity: str) -> bool:
    return identity.endswith(OF_PICTURE)


def recorded_identity(identity: str) -> str:
    """Returns the identity that the same extractor has on frames as they were recorded."""
    return identity.removesuffix(OF_PICTURE)


def counterpart(spec: SignalSpec) -> SignalSpec:
    """Returns the spec for frames as recorded, given that for the picture; and the reverse."""
    if is_of_picture(spec.identity):
        return replace(spec, identity=recorded_identity(spec.identity))
    return replace(spec, identity=spec.identity + OF_PICTURE)
