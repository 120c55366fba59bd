"""The kinds of event detector, and which of them a procedure gets.

An operation inside the body may be recorded in part, and gets a `PhaseDetector`. A bench trial is
always whole, and gets a `WholeCaseDetector`, which makes use of that.
"""

from collections.abc import Sequence

from models.events.detector import EventDetector
from models.events.phases import PhaseDetector
from models.events.phases_training import phase_inputs, train_phase_detector
from models.events.whole_case import WholeCaseDetector
from models.events.whole_case_training import train_whole_case_detector, whole_case_inputs
from models.learning.example import Example
from models.learning.stored import Description, StoredArrays
from models.progress import Progress, ignore_progress

KINDS: dict[str, type[EventDetector]] = {
    PhaseDetector.kind: PhaseDetector,
    WholeCaseDetector.kind: WholeCaseDetector,
}


def detector_inputs(*, in_body: bool, with_flow: bool, kinematics: bool) -> list[str]:
    """Returns the signals that `train_detector` reads, given which optional ones the cases have."""
    return phase_inputs(kinematics) if in_body else whole_case_inputs(with_flow, kinematics)


def train_detector(
    examples: Sequence[Example],
    classes: Sequence[str],
    *,
    in_body: bool,
    kinematics: bool = False,
    also_for: Sequence[Example] = (),
    seed: int = 0,
    device: str = "cpu",
    on_progress: Progress = ignore_progress,
) -> EventDetector:
    """Returns the kind of detector that suits the procedure, trained on the labelled cases.

    It reads the `instruments` signal only if they, and the cases that it is `also_for`, have one.
    """
    if in_body:
        instruments = all("instruments" in e.recording.signals for e in (*examples, *also_for))
        return train_phase_detector(
            examples,
            classes,
            kinematics=kinematics,
            instruments=instruments,
            seed=seed,
            on_progress=on_progress,
        )
    return train_whole_case_detector(
        examples, classes, kinematics=kinematics, seed=seed, device=device, on_progress=on_progress
    )


def store_detector(detector: EventDetector, arrays: StoredArrays) -> Description:
    """Keeps the detector's arrays, and returns the rest of it with its kind."""
    return {"kind": detector.kind, **detector.store(arrays)}


def restore_detector(described: Description, arrays: StoredArrays) -> EventDetector:
    """Returns the detector that `store_detector` kept."""
    fields = dict(described)
    kind = fields.pop("kind", WholeCaseDetector.kind)  # a bundle of format 1 names none
    return KINDS[kind].restore(fields, arrays)
