"""A model's card: what it learned from, and how it did on surgeons that it had not seen."""

from uuid import UUID

from pydantic import Field

from app.core.schemas import Output
from app.procedures.schemas import PathName, Procedure


class Estimate(Output):
    """A metric with its 95% confidence interval, which allows for a surgeon's cases being alike."""

    value: float
    low: float
    high: float


class Accuracy(Output):
    spearman: Estimate = Field(description="Pooled over all held-out predictions.")
    mean_absolute_error: Estimate = Field(description="In GRS points.")
    ranking: Estimate | None = Field(
        default=None,
        description="The Spearman correlation to expect among new surgeons. Leaving surgeons out "
        "pulls `spearman` down, and this is free of that. Null for a model from 0.1.0.",
    )


class SurgeonError(Output):
    surgeon: str
    cases: int
    mean_absolute_error: float
    bias: float = Field(description="Positive where the model scores above the raters.")


class HeldOutPrediction(Output):
    case_id: UUID
    rating: float = Field(description="The raters' mean, with each one's harshness taken out.")
    prediction: float


class RaterAgreement(Output):
    """How closely the raters agree with each other."""

    cases: int
    intraclass_correlation: float = Field(description="ICC(1,1).")
    mean_absolute_difference: float


class MoreData(Output):
    """About how much more data would make a card's figures firm. Both are 0 if they are."""

    surgeons: int = Field(description="Further surgeons, with as many cases each as the others.")
    ratings: int = Field(description="The rated cases that those surgeons would bring.")


class CrossValidation(Accuracy):
    """The model's accuracy, each case scored by a model that never saw its surgeon."""

    folds: int
    mean_fold_spearman: float
    interval_half_width: float
    baselines: dict[str, Accuracy]
    paths: dict[PathName, Accuracy]
    surgeons: list[SurgeonError]
    predictions: list[HeldOutPrediction]
    more_data: MoreData | None = None


class EventMetrics(Output):
    """The accuracy of event detection, each case by a detector that did not see its labels."""

    cases: list[UUID]
    mean_average_precision: float
    accuracy: float = Field(
        description="The share of labelled samples whose likeliest event is a true one."
    )


class BehaviourMetricSummary(Output):
    share: float = Field(description="This metric's share of the model's weight on all metrics.")
    spearman: Estimate = Field(description="The metric's own correlation with the ratings.")


class ModelCard(Output):
    procedure: str
    definition: Procedure = Field(description="The procedure that the model was trained for.")
    backbone: str
    extractors: dict[str, str]
    paths: list[PathName] = []
    uses_kinematics: bool = False
    synthetic: bool
    beats_baselines: bool = Field(
        default=False,
        description="Clearly better than the mean rating, and no worse than duration.",
    )
    adds_to_duration: bool | None = Field(
        default=None,
        description="Whether it clearly tells something that duration does not. Null if untested.",
    )
    shares: dict[PathName, float] = Field(default={}, description="Each path's share of the GRS.")
    items: dict[str, float] = Field(
        default={},
        description="The items that passed the same test as the GRS, and so are scored, each with "
        "half the width of its 90% interval.",
    )
    cross_validation: CrossValidation | None = None
    rater_agreement: RaterAgreement | None = None
    events: EventMetrics | None = None
    metrics: dict[str, BehaviourMetricSummary] = {}
    notes: list[str] = Field(default=[], description="Cases and paths left out, and why.")
