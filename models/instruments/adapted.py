"""The instrument detector that ships, after it has learned from a site's own pictures."""

from typing import Self

import torch
from safetensors.numpy import load, save

from models.instruments.detector_network import DetectorNetwork
from models.instruments.segmenter import ToolSegmenter
from models.learning.stored import Description, StoredArrays


class AdaptedDetector(ToolSegmenter):
    """It finds tips as well as masks. It holds every weight, and so outlives the one that ships."""

    kind = "adapted detector"

    @classmethod
    def restore(cls, described: Description, arrays: StoredArrays) -> Self:
        with torch.device("meta"):
            network = DetectorNetwork()
        arrays.restore_weights(network, "tools")
        return cls(network, bool(described["fine"]))

    def to_bytes(self) -> bytes:
        """Returns the weights alone, for a site to keep outside any bundle."""
        arrays = StoredArrays()
        self.store(arrays)
        return save({name: array.copy(order="C") for name, array in arrays.items()})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls.restore({"fine": False}, StoredArrays(load(data)))
