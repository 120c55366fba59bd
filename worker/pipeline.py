"""The analysis of a procedure's cases, with no database: features in, findings out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from uuid import UUID

import torch

from app.schemas.procedures import Procedure
from app.settings import Settings
from models.bundle import Bundle
from models.errors import ModelError
from models.extract.backbone import Weights, find_weights
from models.extract.batch import Batch
from models.extract.extractors import build_extractors
from models.extract.framing import FRAME_SIZE
from models.extract.runtime import Runtime, choose_runtime
from models.features import Track
from models.recording import Recording
from worker.extraction import Extracted, extract
from worker.video.nvdec_check import trusted_nvdec
from worker.video.source import Source


@dataclass(frozen=True)
class LoadedModel:
    id: UUID
    bundle: Bundle = field(compare=False)


class Pipeline:
    """With a model, uses the extractors that it learned from; without, those of the settings."""

    def __init__(
        self, settings: Settings, procedure: Procedure, model: LoadedModel | None = None
    ) -> None:
        self.settings = settings
        self.procedure = procedure
        self.model = model
        self.backbone = model.bundle.backbone if model else settings.backbone
        self._weights = find_weights(self.backbone, settings.weights_dir)
        self._extractors = build_extractors(
            self._weights,
            rate=procedure.sample_rate,
            in_body=procedure.in_body,
            with_flow=procedure.paths.motion is not None,
        )
        self.identities = {extractor.name: extractor.identity for extractor in self._extractors}
        if model and model.bundle.extractors != self.identities:
            needed = set(model.bundle.extractors.values()) - set(self.identities.values())
            raise ModelError(
                f"The model learned from features that this worker cannot make "
                f"({', '.join(sorted(needed))}). Restore its backbone's weights, or train again."
            )

    def extract(
        self,
        sources: Sequence[Source],
        stored: Mapping[str, Track],
        on_progress: Callable[[float], None],
    ) -> Extracted:
        """Runs the extractors whose features are not stored yet."""
        lacking = [extractor for extractor in self._extractors if extractor.name not in stored]
        runtime = _runtime(self.settings, self._weights)
        return extract(
            sources,
            lacking,
            self.procedure.sample_rate,
            runtime,
            on_progress,
            self.settings.max_case_hours,
        )

    def recording(self, tracks: Mapping[str, Track]) -> Recording:
        return Recording.from_tracks(tracks, self.procedure.sample_rate, self.procedure.in_body)


def _runtime(settings: Settings, weights: Weights) -> Runtime:
    return choose_runtime(
        weights.architecture, settings.device, settings.precision, settings.decoder
    )


def warm_up(settings: Settings) -> None:
    """Loads the backbone and checks the decoder, so that the first job need not."""
    weights = find_weights(settings.backbone, settings.weights_dir)
    runtime = _runtime(settings, weights)
    if runtime.use_nvdec:
        trusted_nvdec(runtime.device)
    frames = torch.zeros(1, *FRAME_SIZE[::-1], 3, dtype=torch.uint8, device=runtime.device)
    with torch.inference_mode():
        Batch(frames, runtime).embedding(weights)
