"""The pipeline for open surgery: views or keypoints become poses, and poses become behaviour."""

from collections.abc import Sequence
from dataclasses import replace
from uuid import UUID

import numpy as np

from app.assessments.schemas import Findings, Sequences
from app.cases.setup_schemas import Calibration, ViewSetup
from app.sheets.keypoints import write_keypoints
from app.training.card import BehaviourMetricSummary
from models.arrays import Array
from models.behaviour.analysis import analyse
from models.behaviour.clips import ClipEncoder, frame_encoder, video_encoder
from models.behaviour.poses import Poses
from models.behaviour.recording import PoseRecording
from models.behaviour.skeletons import JOINTS
from models.behaviour.tracking.detections import as_rows
from models.behaviour.tracking.keypoints import poses_from_keypoints
from models.behaviour.tracking.triangulation import Camera
from models.behaviour.tracking.views import View, poses_from_views
from models.errors import SetupError
from models.features.signal import Signal
from models.learning.example import Example
from models.progress import Progress, ignore_progress, part_of
from models.skill.model import SkillModel, SkillResult
from worker.analysis.case import CaseInput
from worker.analysis.open_surgery.contents import Contents
from worker.analysis.open_surgery.findings import add_behaviour, explain_score, summarise_metrics
from worker.analysis.open_surgery.summary import overrides_in
from worker.analysis.open_surgery.views import clips_spec, poses_spec, view_clips, view_poses
from worker.analysis.pipeline import Pipeline
from worker.analysis.runtime import runtime_for

OFF_CENTRE = 0.15  # of the picture: no lens has its axis further from the middle


class OpenSurgeryPipeline(Pipeline[PoseRecording]):
    @property
    def _clip_encoder(self) -> ClipEncoder:
        folder = self.settings.clip_model_dir
        return video_encoder(folder) if folder else frame_encoder(self._weights)

    @property
    def identities(self) -> dict[str, str]:
        specs = [poses_spec(self.procedure.sample_rate)]
        if "clips" in self.needs:
            specs.append(clips_spec(self._clip_encoder, self.procedure.sample_rate))
        return {spec.name: spec.identity for spec in specs}

    def recording(self, case: CaseInput, on_progress: Progress = ignore_progress) -> PoseRecording:
        rate = self.procedure.sample_rate
        contents = Contents.of(case, rate, self.settings.max_case_hours)
        views = contents.views
        if contents.keypoints:
            head_mounted = any(view.head_mounted for view in case.setup.views)
            clock = contents.keypoints
            poses = poses_from_keypoints(contents.keypoints, head_mounted)
        else:
            found = [
                view_poses(case, view, rate, self.settings, part_of(on_progress, index, len(views)))
                for index, view in enumerate(views)
            ]
            clock = found[0]
            poses = _poses_of(views, found, rate)
        clips = self._clips(case, views, clock) if views and "clips" in self.needs else None
        recording = PoseRecording.of(analyse(poses, overrides_in(case.setup)), clock, clips)
        return replace(recording, difficulty=case.difficulty)

    def _clips(self, case: CaseInput, views: Sequence[ViewSetup], clock: Signal) -> Signal:
        """Returns the clips' features, with those of all the views side by side."""
        encoder = self._clip_encoder
        runtime = runtime_for(self.settings, self._weights)
        clips = [view_clips(case, view, clock, encoder, runtime, self.settings) for view in views]
        return replace(clips[0], values=np.hstack([signal.values for signal in clips]))

    def describe(self, recording: PoseRecording, findings: Findings, sequences: Sequences) -> None:
        add_behaviour(recording, findings, sequences)

    def explain(self, result: SkillResult, recording: PoseRecording, findings: Findings) -> None:
        assert self.model
        explain_score(self.model, result, recording, findings)

    def measured_by(self, recording: PoseRecording, case_id: UUID) -> str:
        alike = self.identities["poses"] + recording.kind
        # The measures of a case that falls short are not sound, so it is ranked with no other.
        return alike + str(case_id) if recording.shortfall else alike

    def exported_poses(self, recording: PoseRecording) -> bytes:
        return write_keypoints(recording.behaviour.poses.parts, JOINTS, recording.rate)

    def metric_summaries(
        self, skill: SkillModel, rated: Sequence[Example[PoseRecording]]
    ) -> dict[str, BehaviourMetricSummary]:
        return summarise_metrics(skill, rated)


def _poses_of(setups: Sequence[ViewSetup], found: Sequence[Signal], rate: float) -> Poses:
    """Returns the poses from all the views' detections, cut or padded to the first's length."""
    views = []
    samples = len(found[0].values)
    for number, (setup, signal) in enumerate(zip(setups, found, strict=True), 1):
        values = signal.values[:samples]
        view = View(as_rows(np.pad(values, ((0, samples - len(values)), (0, 0)))))
        if setup.calibration:
            size = as_rows(signal.values)["size"].max(0)
            view = replace(view, camera=_camera(setup.calibration, size, number))
        views.append(replace(view, head_mounted=setup.head_mounted))
    return poses_from_views(views, rate)


def _camera(calibration: Calibration, size: Array, number: int) -> Camera:
    camera = Camera(**{name: np.array(value, float) for name, value in calibration})
    axis = camera.matrix[:2, 2]  # the principal point
    if (np.abs(axis / size - 0.5) > OFF_CENTRE).any():
        raise SetupError(
            f"View {number} is {size[0]:.0f}x{size[1]:.0f}, and its calibration is for a picture "
            f"of about {2 * axis[0]:.0f}x{2 * axis[1]:.0f}. Calibrate at the video's size."
        )
    return camera
