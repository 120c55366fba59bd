"""A pipeline turns a case's files into a recording, and says what the recording shows.

The service, `surgiscore analyze` and `surgiscore evaluate` all get their recordings from one.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Generic
from uuid import UUID

from app.assessments.schemas import Findings, Sequences
from app.core.settings import Settings
from app.procedures.schemas import Procedure
from app.training.card import BehaviourMetricSummary, ModelCard
from models.bundle import Bundle
from models.errors import ModelError
from models.features.backbone import Weights, find_weights
from models.features.recording import Recording, RecordingT
from models.instruments.segmenter import ToolSegmenter
from models.learning.example import Example
from models.progress import Progress, ignore_progress
from models.skill.model import SkillModel, SkillResult
from worker.analysis.case import CaseInput

ATTACHED_SIGNALS = {"kinematics"}  # sent by a user, so no extractor's version applies
SELECTING_SIGNALS = {"view"}  # no model reads them, but they decide which samples it is given
_SOURCE_OF = {"clips": "video"}  # what a user would call a signal that a case lacks


@dataclass(frozen=True)
class LoadedModel:
    id: UUID
    bundle: Bundle = field(compare=False)
    card: ModelCard = field(compare=False)


@dataclass(frozen=True, eq=False)
class Pipeline(ABC, Generic[RecordingT]):
    settings: Settings
    procedure: Procedure
    backbone: str
    segmenter: ToolSegmenter | None
    needs: frozenset[str]  # the signals that the model reads. Costly ones are made only if so.
    pinned: frozenset[str]  # identities to make in place of any newer version of the same signal
    model: LoadedModel | None = None

    @property
    def _weights(self) -> Weights:
        return find_weights(self.backbone, self.settings.weights_dir)

    @property
    @abstractmethod
    def identities(self) -> dict[str, str]:
        """The identity of each signal that it extracts, by name."""

    @abstractmethod
    def recording(self, case: CaseInput, on_progress: Progress = ignore_progress) -> RecordingT:
        """Returns the case as the models see it, decoding only for signals that are not stored."""

    @abstractmethod
    def describe(self, recording: RecordingT, findings: Findings, sequences: Sequences) -> None:
        """Adds what can be said of the case with no model."""

    @abstractmethod
    def explain(self, result: SkillResult, recording: RecordingT, findings: Findings) -> None:
        """Adds what made the model's score: the strongest and weakest moments, at the least."""

    @abstractmethod
    def measured_by(self, recording: RecordingT, case_id: UUID) -> str:
        """Returns a text that is the same for cases whose measures may be ranked together."""

    def exported_poses(self, recording: RecordingT) -> bytes | None:
        """Returns the case's poses as CSV, if it has any."""
        return None

    def metric_summaries(
        self, skill: SkillModel, rated: Sequence[Example[RecordingT]]
    ) -> dict[str, BehaviourMetricSummary]:
        """Returns, for a model's card, how each hand-made metric followed the ratings."""
        return {}

    def check_signals_match(self, bundle: Bundle) -> None:
        """Raises unless each signal that the model needs is made as it was for its training."""
        needed = bundle.signals | (SELECTING_SIGNALS & bundle.extractors.keys())
        if changed := [
            bundle.extractors.get(name, name)
            for name in sorted(needed - ATTACHED_SIGNALS)
            if name not in self.identities or self.identities[name] != bundle.extractors.get(name)
        ]:
            raise ModelError(
                "The model learned from other features than this worker makes "
                f"({', '.join(changed)}). Restore its backbone's weights, or train again."
            )


def lacking_signals(recording: Recording, needs: Collection[str]) -> str | None:
    """Returns, in a user's words, which of the needed signals a recording does not have."""
    lacking = sorted(name for name in needs if name not in recording.signals)
    return " and ".join(_SOURCE_OF.get(name, name) for name in lacking) or None
