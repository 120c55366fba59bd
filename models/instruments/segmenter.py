"""What every network that a site has trained to find its instruments provides."""

import hashlib
from abc import ABC, abstractmethod
from copy import deepcopy
from functools import cached_property
from typing import ClassVar, Self

import torch
from safetensors.torch import save
from torch import nn

from models.learning.stored import Description, StoredArrays


class ToolSegmenter(ABC):
    """A trained network. Unless it is `fine`, it shares the visual extractor's backbone pass."""

    kind: ClassVar[str]  # its name in a bundle
    # It reads the backbone of `visual`, and makes `tool`.
    signals = frozenset({"visual", "tool"})

    def __init__(self, network: nn.Module, fine: bool = False) -> None:
        self.fine = fine
        self.network = network.cpu().eval()
        self._copies = {torch.device("cpu"): self.network}

    @cached_property
    def digest(self) -> str:
        state = {name: tensor.contiguous() for name, tensor in self.network.state_dict().items()}
        return hashlib.sha256(save(state)).hexdigest()[:12]

    def on(self, device: torch.device) -> nn.Module:
        """Returns the network on that device."""
        if device not in self._copies:
            self._copies[device] = deepcopy(self.network).to(device)
        return self._copies[device]

    def store(self, arrays: StoredArrays) -> Description:
        arrays.keep_weights(self.network, "tools")
        return {"kind": self.kind, "fine": self.fine}

    @classmethod
    @abstractmethod
    def restore(cls, described: Description, arrays: StoredArrays) -> Self: ...
