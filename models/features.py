"""A case's features: one row per sample from each extractor, and their stored form."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load, save

Array = NDArray[Any]


@dataclass(frozen=True)
class Track:
    """One extractor's output for a case. Rows of samples that were not decoded are zero."""

    values: Array
    decoded: Array
    seconds: float

    def to_bytes(self) -> bytes:
        seconds = np.array([self.seconds])
        return save({"values": self.values, "decoded": self.decoded, "seconds": seconds})

    @classmethod
    def from_bytes(cls, data: bytes) -> "Track":
        arrays = load(data)
        return cls(arrays["values"], arrays["decoded"], float(arrays["seconds"][0]))
