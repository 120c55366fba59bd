"""The ways in which an operation is filmed, and what each allows.

Callers ask a modality what it allows, and never which one it is. How each is analysed is listed in
`worker/analysis/methods.py`.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Modality:
    """A way of filming operations, described by what it allows."""

    default_paths: tuple[str, ...]  # trained unless a run names others
    compares_paths: bool  # a run may cross-validate the paths that it does not train
    learns_skill_only: bool  # it has no event detector, tool segmenter or kinematics
    takes_setup: bool  # a case may say how its files form views
    takes_keypoints: bool  # one of a case's files may be a tracker's sheet
    blurs_people: bool  # playback can hide faces, so video that shows them may be watched


ENDOSCOPY = Modality(
    default_paths=("visual", "tool", "proxy", "event", "motion", "economy"),
    compares_paths=False,
    learns_skill_only=False,
    takes_setup=False,
    takes_keypoints=False,
    blurs_people=False,
)
OPEN_SURGERY = Modality(
    default_paths=("behaviour", "economy"),
    compares_paths=True,
    learns_skill_only=True,
    takes_setup=True,
    takes_keypoints=True,
    blurs_people=True,
)
