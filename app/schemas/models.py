from datetime import datetime
from typing import Literal
from uuid import UUID

from pydantic import Field

from app.schemas.cases import JobOut
from app.schemas.common import Input, Name, Output
from app.schemas.procedures import PathName, Procedure


class TrainingOptions(Input):
    learn: Literal["skill", "events", "tools"] = Field(
        default="skill",
        description="`events` needs no ratings, and `tools` no labels at all; neither gives a GRS.",
    )
    segmenter: Literal["keep", "train", "cues"] = Field(
        default="keep",
        description="Keep the active model's tool segmenter, train a new one, or use none.",
    )
    fine_masks: bool = Field(
        default=False,
        description="A new segmenter takes a larger backbone pass: better masks, slower jobs.",
    )
    kinematics: bool = Field(
        default=False, description="Learn from attached kinematics. Every case then needs them."
    )
    paths: list[PathName] | None = Field(
        default=None,
        min_length=1,
        max_length=5,
        description="Defaults to the procedure's; for open surgery, to `behaviour` alone.",
    )
    compare: bool = Field(
        default=True, description="For open surgery: cross-validate the other paths too."
    )
    seed: int = Field(default=0, ge=0, lt=2**31)


class NewTrainingRun(TrainingOptions):
    procedure: Name


class Estimate(Output):
    """A figure with its 95% confidence interval, from resampling surgeons."""

    value: float
    low: float
    high: float


class Accuracy(Output):
    spearman: Estimate = Field(description="Pooled over all held-out predictions.")
    mean_absolute_error: Estimate = Field(description="In GRS points.")


class SurgeonError(Output):
    surgeon: str
    cases: int
    mean_absolute_error: float
    bias: float = Field(description="Positive where the model scores above the raters.")


class HeldOutPrediction(Output):
    case_id: UUID
    rating: float
    prediction: float


class RaterAgreement(Output):
    """No model can agree with the raters better than they agree with each other."""

    cases: int
    intraclass_correlation: float = Field(description="ICC(1,1).")
    mean_absolute_difference: float


class CrossValidation(Accuracy):
    """Every prediction comes from a model that never saw that case's surgeon."""

    folds: int
    mean_fold_spearman: float
    interval_half_width: float
    baselines: dict[str, Accuracy]
    paths: dict[PathName, Accuracy]
    surgeons: list[SurgeonError]
    predictions: list[HeldOutPrediction]


class EventFigures(Output):
    """From detectors that did not see the labels of the case in question."""

    cases: list[UUID]
    mean_average_precision: float
    accuracy: float = Field(description="Labelled samples whose likeliest event is a true one.")


class MetricFigures(Output):
    share: float = Field(description="Of the model's weight on all the metrics.")
    spearman: Estimate = Field(description="Of the metric itself, with the ratings.")


class ModelCard(Output):
    procedure: str
    definition: Procedure = Field(description="Of the procedure that it was trained for.")
    backbone: str
    extractors: dict[str, str]
    paths: list[PathName] = []
    uses_kinematics: bool = False
    synthetic: bool
    beats_baselines: bool = False
    cross_validation: CrossValidation | None = None
    rater_agreement: RaterAgreement | None = None
    events: EventFigures | None = None
    metrics: dict[str, MetricFigures] = {}
    notes: list[str] = Field(default=[], description="Cases and paths left out, and why.")


class ModelOut(ModelCard):
    id: UUID
    created_at: datetime
    active: bool


class TrainingRun(JobOut):
    options: TrainingOptions
    model_id: UUID | None = None


class ModelJob(Output):
    model_id: UUID
    job_id: UUID = Field(description="The job that checks the model, or rescores with it.")


class Readiness(Output):
    ready: bool
    message: str | None = Field(description="What is still needed for a skill model.")
    rated_cases: int
    surgeons: int
    cases_with_events: int
