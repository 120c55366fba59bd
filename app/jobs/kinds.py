"""The kinds of job. To add one, list it here and write its steps in `worker/jobs/`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal
from uuid import UUID

from app.core.schemas import Input
from app.training.options import AdaptationOptions, TrainingOptions

# Separate queues, so that short work never waits behind a video or a training run.
QUEUES = ("quick", "analysis", "training", "playback")


class AnalysisOptions(Input):
    """An analysis has no options: it reads all that it needs from its case."""


class RescoringOptions(Input):
    reached: UUID | None = None  # the last case of the job's previous turn


class ImportOptions(Input):
    model_id: UUID


class PlaybackOptions(Input):
    version: str  # of what was hidden when the copy was ordered


class FacesOptions(Input):
    """Finding faces has no options. It is for a video that was scored from a tracker's file."""


@dataclass(frozen=True)
class JobKind:
    """What one kind of job takes as options, and the steps that it runs."""

    options: type[Input]
    # For each queue that the job passes through, in order, the module of `worker.jobs` that runs.
    steps: Mapping[str, str]
    sends_webhooks: bool = True

    @property
    def first_queue(self) -> str:
        return next(iter(self.steps))


JOB_KINDS = {
    "analysis": JobKind(AnalysisOptions, {"quick": "inspection", "analysis": "analysis"}),
    "training": JobKind(TrainingOptions, {"training": "training"}),
    "adaptation": JobKind(AdaptationOptions, {"training": "adaptation"}, sends_webhooks=False),
    "rescoring": JobKind(RescoringOptions, {"quick": "rescoring"}),
    "import": JobKind(ImportOptions, {"quick": "importing"}),
    "playback": JobKind(PlaybackOptions, {"playback": "playback"}, sends_webhooks=False),
    "faces": JobKind(FacesOptions, {"playback": "faces"}, sends_webhooks=False),
}

if TYPE_CHECKING:  # a type checker cannot follow a Literal that is computed
    JobKindName = str
else:
    JobKindName = Literal[*JOB_KINDS]


def kind_of(options: Input) -> str:
    """Returns the name of the kind of job that takes these options."""
    return next(name for name, kind in JOB_KINDS.items() if type(options) is kind.options)
