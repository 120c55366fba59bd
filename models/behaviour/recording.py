"""A case of a procedure that is scored from poses, as the models see it."""

from dataclasses import dataclass

import numpy as np

from models.behaviour.analysis import Behaviour
from models.features.recording import Recording
from models.features.signal import Signal

GEOMETRIES = {"3d": "3D", "2d": "2D", "head_mounted": "head-mounted"}


@dataclass(frozen=True, eq=False)
class PoseRecording(Recording):
    """A recording that also holds the behaviour that was measured from its poses."""

    behaviour: Behaviour

    @classmethod
    def of(cls, behaviour: Behaviour, poses: Signal, clips: Signal | None) -> "PoseRecording":
        """Returns the recording of a case, on the clock of its `poses` signal.

        That signal is the tracker's keypoints, or the first view's detections.
        """
        signals = {"poses": poses, "clips": clips} if clips else {"poses": poses}
        seen, rate = poses.decoded, poses.spec.rate
        return cls(signals, seen, seen, rate, poses.seconds, behaviour, playable=seen)

    @property
    def clip_width(self) -> int | None:
        """The number of features of a clip, which grows with the number of views."""
        return self.signals["clips"].values.shape[1] if "clips" in self.signals else None

    @property
    def comparable_as(self) -> str:
        return f"{self.kind} and {self.clip_width} clip features" if self.clip_width else self.kind

    @property
    def optional_metrics(self) -> frozenset[str]:
        return frozenset(self.behaviour.values)

    @property
    def shortfall(self) -> str | None:
        return self.behaviour.shortfall or super().shortfall

    @property
    def kind(self) -> str:
        """The poses' geometry and unit, in a user's words.

        Metrics compare only within a kind. A palm's size tells metres from millimetres.
        """
        poses = self.behaviour.poses
        kind = f"{GEOMETRIES[poses.geometry]} poses in {poses.unit}"
        if poses.palm and poses.unit != "palm lengths":
            kind += f", with palms of the order of {10.0 ** round(np.log10(poses.palm)):g}"
        return kind
