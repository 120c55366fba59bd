"""The pipeline for endoscopic video: every extractor runs on the sampled frames."""

from dataclasses import replace
from functools import cached_property
from uuid import UUID

import numpy as np

from app.assessments.schemas import Findings, Sequences
from app.cases.kinematics import COLUMNS, Kinematics
from models.errors import ModelError
from models.extractors import build_extractors
from models.features.backbone import SHIPPED_BACKBONE, Weights, find_weights
from models.features.extractor import Extractor
from models.features.layout.signals import counterpart, is_of_picture, is_plain
from models.features.recording import Recording
from models.features.signal import Signal, SignalSpec
from models.progress import Progress, ignore_progress
from models.scene.visibility import endoscopic_recording
from models.skill.model import SkillResult
from worker.analysis.case import CaseInput
from worker.analysis.endoscopy.findings import add_measures, is_released, measuring_method
from worker.analysis.endoscopy.layouts import layouts_out
from worker.analysis.endoscopy.moments import add_moments
from worker.analysis.extraction import extract
from worker.analysis.keeping import Checkpoints, Extracted
from worker.analysis.pipeline import Pipeline
from worker.analysis.runtime import runtime_for
from worker.video.source import Source


class EndoscopyPipeline(Pipeline[Recording]):
    @cached_property
    def extractors(self) -> list[Extractor]:
        return build_extractors(
            self._weights,
            self.segmenter,
            rate=self.procedure.sample_rate,
            in_body=self.procedure.in_body,
            with_flow=self.procedure.paths.motion is not None,
            pinned=self.pinned,
            view_weights=self._view_weights() if self.procedure.in_body else None,
        )

    def _view_weights(self) -> Weights | None:
        """Returns None at a site that has only another backbone. Its cases then do not play."""
        try:
            return find_weights(SHIPPED_BACKBONE, self.settings.weights_dir)
        except ModelError:
            if self.backbone == SHIPPED_BACKBONE:
                raise
            return None

    @property
    def _selects_by_colour(self) -> bool:
        """Whether the model learned from samples that the rule of colour chose, as in 0.1.0."""
        return bool(self.model and "view" not in self.model.bundle.extractors)

    @property
    def identities(self) -> dict[str, str]:
        return {each.spec.name: each.spec.identity for each in self.extractors}

    def recording(self, case: CaseInput, on_progress: Progress = ignore_progress) -> Recording:
        def run(
            video: list[Source], specs: list[SignalSpec], checkpoints: Checkpoints
        ) -> Extracted:
            return extract(
                video,
                [extractor for extractor in self.extractors if extractor.spec in specs],
                runtime_for(self.settings, self._weights),
                on_progress,
                checkpoints,
                max_hours=self.settings.max_case_hours,
                view=next((each for each in self.extractors if each.spec.name == "view"), None),
            )

        optional = self.identities.keys() - self.needs - {"field"}
        if not self._selects_by_colour and not case.video_removed:
            optional.discard("view")
        specs = [each.spec for each in self.extractors]
        signals = case.signals(specs, run, optional=optional, stand_ins=_stand_ins(case, specs))
        if "kinematics" in self.needs and (kinematics := case.read_kinematics()):
            signals["kinematics"] = _as_signal(kinematics)
        recording = endoscopic_recording(
            signals, self.procedure.in_body, case.corrections, self._selects_by_colour
        )
        return replace(recording, difficulty=case.difficulty)

    def describe(self, recording: Recording, findings: Findings, sequences: Sequences) -> None:
        add_measures(recording, self.procedure, findings, sequences, self.model)
        if layout := recording.signals.get("layout"):
            findings.coverage.layouts = layouts_out(layout, recording.playable)

    def explain(self, result: SkillResult, recording: Recording, findings: Findings) -> None:
        add_moments(result, recording, self.procedure, findings, is_released(self.model))

    def measured_by(self, recording: Recording, case_id: UUID) -> str:
        view = "" if self._selects_by_colour else self.identities.get("view", "")
        return measuring_method(self.identities, recording, self.model) + view


def _stand_ins(case: CaseInput, specs: list[SignalSpec]) -> dict[str, SignalSpec]:
    """Returns the stored signals that will do if they differ from those wanted only in cleaning.

    Where no frame needed cleaning, the two are equal. A case that has lost its video can never be
    cleaned, so it keeps what was measured on its frames as they were recorded.
    """
    layout = next((case.store.read(spec) for spec in specs if spec.name == "layout"), None)
    if layout and is_plain(layout):
        return {spec.name: counterpart(spec) for spec in specs}
    if case.video_removed:
        return {spec.name: counterpart(spec) for spec in specs if is_of_picture(spec.identity)}
    return {}


def _as_signal(kinematics: Kinematics) -> Signal:
    spec = SignalSpec("kinematics", "kinematics-v1", kinematics.rate, COLUMNS)
    rows = len(kinematics.values)
    return Signal(spec, kinematics.values, np.ones(rows, bool), rows / kinematics.rate)
