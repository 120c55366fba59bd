"""An extractor makes one signal from video, a row for each frame.

Raise the version in its identity whenever its numbers change. Signals are stored under their
identity, and a model refuses any but those that it learned from.
"""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor

from models.features.batch import Batch
from models.features.signal import SignalSpec


@dataclass(frozen=True)
class Extractor:
    """A signal's spec, and the function that gives its row for each frame of a batch."""

    spec: SignalSpec
    run: Callable[[Batch], Tensor]
    reads_neighbours: bool = False  # `Batch.neighbours` is there only if some extractor asks
    reads_layout: bool = False  # if some extractor does, a batch holds only the endoscope's picture


def sampled_spec(
    name: str,
    version: str,
    rate: float,
    columns: tuple[str, ...] = (),
    measures_change: bool = False,
) -> SignalSpec:
    """Returns the spec of a signal sampled from video. `version` names all else that decides it."""
    return SignalSpec(name, f"{name}-{version}-{rate:g}fps", rate, columns, measures_change)
