"""A trained model as one immutable file: a zip of JSON and safetensors, and never a pickle."""

import io
import json
import zipfile
from dataclasses import dataclass

from safetensors.numpy import load, save

from models.errors import ModelError
from models.events.detector import EventDetector
from models.events.kinds import restore_detector, store_detector
from models.families import family_of
from models.instruments.adapted import AdaptedDetector
from models.instruments.cue_segmenter import CueSegmenter
from models.instruments.segmenter import ToolSegmenter
from models.learning.stored import Description, StoredArrays
from models.skill.model import SkillModel

FORMAT = 2  # names the kind of its event detector, and of its segmenter
READABLE_FORMATS = (1, FORMAT)
MAX_UNPACKED_BYTES = 200_000_000
MANIFEST, WEIGHTS = "manifest.json", "weights.safetensors"


@dataclass
class Bundle:
    """A trained model's parts, with its card and the identities of the signals that it reads."""

    backbone: str
    extractors: dict[str, str]  # the identity of each extracted signal that it learned from
    detector: EventDetector | None
    skill: SkillModel | None
    card: Description  # for people to read: nothing here depends on it
    segmenter: ToolSegmenter | None = None
    format: int = FORMAT  # that it was stored in; 1 is from 0.1.0

    @property
    def signals(self) -> frozenset[str]:
        """The signals that a case must have for this model to assess it."""
        return signals_read(self.detector, self.skill, self.segmenter)

    def to_bytes(self) -> bytes:
        arrays = StoredArrays()
        manifest = {
            "format": FORMAT,
            "backbone": self.backbone,
            "extractors": self.extractors,
            "card": self.card,
            "detector": store_detector(self.detector, arrays) if self.detector else None,
            "skill": self.skill.store(arrays) if self.skill else None,
            "segmenter": self.segmenter.store(arrays) if self.segmenter else None,
        }
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr(MANIFEST, json.dumps(manifest, allow_nan=False))
            # safetensors stores memory as it lies, so a transposed array would come back scrambled.
            archive.writestr(WEIGHTS, save({k: v.copy(order="C") for k, v in arrays.items()}))
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Bundle":
        """Returns the bundle that `to_bytes` wrote, or raises a `ModelError`.

        It reads two members of the zip by name, in memory: nothing is unpacked and nothing is run.
        """
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                    raise ModelError("The model bundle unpacks to more than any model needs.")
                manifest = json.loads(archive.read(MANIFEST))
                if manifest["format"] not in READABLE_FORMATS:
                    raise ModelError("The model bundle was written by a newer Surgiscore.")
                arrays = StoredArrays(load(archive.read(WEIGHTS)))
            detector, skill, segmenter = (
                manifest[key] for key in ("detector", "skill", "segmenter")
            )
            return cls(
                manifest["backbone"],
                manifest["extractors"],
                restore_detector(detector, arrays) if detector else None,
                SkillModel.restore(skill, arrays, family_of) if skill else None,
                manifest["card"],
                _restore_segmenter(segmenter, arrays) if segmenter else None,
                manifest["format"],
            )
        except ModelError:
            raise
        except Exception as error:
            raise ModelError("The model bundle is damaged, or is not a model bundle.") from error


def _restore_segmenter(described: Description, arrays: StoredArrays) -> ToolSegmenter:
    if described.get("kind") == AdaptedDetector.kind:
        return AdaptedDetector.restore(described, arrays)
    return CueSegmenter.restore(described, arrays)


def signals_read(*parts: EventDetector | SkillModel | ToolSegmenter | None) -> frozenset[str]:
    """Returns the names of the signals that any of a model's parts needs."""
    return frozenset(name for part in parts if part for name in part.signals)
