"""An assessment and its sequences, as they are stored and served."""

from datetime import datetime
from typing import Literal
from uuid import UUID

from pydantic import Field

from app.core.schemas import Output
from app.procedures.schemas import PathName


class Interval(Output):
    """A score with its 90% interval."""

    value: float
    low: float
    high: float


class PathScore(Output):
    score: float = Field(description="The sum of the path's weighted sequence, on the GRS scale.")
    share: float = Field(description="The GRS is the sum of `share` times `score` over the paths.")


class Stretch(Output):
    start: float
    end: float


class Quantity(Output):
    value: float
    unit: str
    moments: list[Stretch] = Field(
        default=[], description="Up to three stretches that add most to it, the greatest first."
    )


class MeasureOut(Quantity):
    percentile: float | None = Field(
        default=None,
        description="Among the site's other cases of the procedure, if it has five. "
        "A case with the same value counts half.",
    )
    higher_than: float | None = Field(
        default=None, description="The percentage of those cases whose value is lower."
    )
    same_as: float | None = Field(
        default=None, description="The percentage of those cases whose value is the same."
    )
    title: str | None = None
    explanation: str | None = Field(default=None, description="What it measures, in plain words.")


class Phase(Output):
    """All the stretches of one phase, or of another event, with the measures of just those."""

    event: str
    stretches: list[Stretch]
    unsure_seconds: float = Field(description="Of its time, how much is the model's best guess.")
    measures: dict[str, Quantity]


class Episode(Stretch):
    kind: Literal["blood", "smoke"]
    peak_time: float


class DetectedEvent(Stretch):
    event: str
    confidence: float


class Moment(Stretch):
    time: float
    path: PathName
    event: str | None
    effect: float = Field(description="GRS points that this stretch adds to the case, or takes.")
    reason: str | None = Field(default=None, description="What counted here, in plain words.")


class Moments(Output):
    strongest: list[Moment] = []
    weakest: list[Moment] = []


class Box(Output):
    """A rectangle of the upright frame, in shares of its width and height."""

    left: float
    top: float
    right: float
    bottom: float


class LayoutOut(Stretch):
    """How the recorder arranged its frame for a stretch of the case."""

    picture: Box = Field(description="Holds the endoscope's picture.")
    insets: list[Box] = Field(description="Other pictures and panels that lie over `picture`.")


class Coverage(Output):
    duration_seconds: float
    sample_rate: float
    samples: int
    usable_samples: int = Field(description="Decoded, lit and, where that applies, in the body.")
    missing: list[Stretch] = Field(description="Stretches that could not be decoded.")
    out_of_body: list[Stretch] = Field(description="Stretches outside the body, or unlit.")
    through_trocar: list[Stretch] = Field(
        default=[], description="Stretches seen through a trocar. They count towards no measure."
    )
    layouts: list[LayoutOut] = Field(default=[], description="Inside a body, in order of time.")


class ModelUsed(Output):
    id: UUID
    backbone: str
    paths: list[PathName]
    synthetic: bool = Field(description="Learned from generated video; says nothing of real skill.")
    beats_baselines: bool
    held_out: bool = Field(
        description="Its surgeon is one that the model learned from, so only the part that never "
        "saw that surgeon scored it."
    )
    adds_to_duration: bool | None = None


class MetricEffect(Output):
    effect: float = Field(description="Points that the metric adds to `baseline`, or takes.")
    share: float = Field(description="This metric's share of the model's weight on all metrics.")
    correlation: float = Field(
        description="Spearman's correlation with the training cases' ratings."
    )


class BehaviourOut(Output):
    """How the metrics in `measures` came about."""

    geometry: Literal["3d", "2d", "head_mounted"]
    unit: str
    kind: str | None = Field(
        default=None,
        description="The poses' geometry, unit and size, in words. A model learns from one kind "
        "and scores only that. Null for a case that 0.1.0 analysed.",
    )
    dominant_hand: Literal["left", "right"] = Field(description="The hand that pulls the thread.")
    cycles: list[Stretch] = Field(description="The start and end of each stitch.")
    given: list[str] = Field(
        description="Which of `dominant_hand` and `cycles` came from the case's set-up."
    )
    seen: dict[str, float] = Field(
        description="The share of the time in which each hand and the body were seen."
    )
    reprojection_error: float | None = Field(
        description="The hands' median reprojection error, in pixels."
    )
    bone_variation: float | None = Field(
        description="In 3D: the median hand bone's standard deviation over its mean length."
    )
    shortfall: str | None = Field(description="Why no model can score the case or learn from it.")
    baseline: float | None = Field(
        default=None, description="With the effects, it adds up to the behaviour path's score."
    )
    metrics: dict[str, MetricEffect] = {}


class Findings(Output):
    """What the pipeline concludes about one case under one model."""

    procedure: str
    version: str | None = Field(
        default=None, description="The release of Surgiscore that made it. Null if 0.1.0 did."
    )
    grs: Interval | None = None
    unscored_reason: str | None = None
    warnings: list[str] = Field(default=[], description="To be shown wherever the GRS is.")
    items: dict[str, float] = Field(
        default={}, description="Only those that the model can score for surgeons new to it."
    )
    item_intervals: dict[str, Interval] = Field(
        default={}, description="The same, with their intervals. Empty under a model from 0.1.0."
    )
    paths: dict[str, PathScore] = {}
    moments: Moments = Moments()
    measures: dict[str, MeasureOut]
    episodes: list[Episode] = Field(default=[], description="Of blood and smoke, in order of time.")
    phases: list[Phase] = Field(
        default=[],
        description="In order of first start: a person's labels if the case has any, "
        "and otherwise the detected `events`.",
    )
    phases_by: Literal["person", "model"] | None = None
    events: list[DetectedEvent] = []
    unsure: list[Stretch] = Field(
        default=[],
        description="Stretches in which the model cannot tell what happens. "
        "Any of `events` there is only its best guess.",
    )
    coverage: Coverage
    model: ModelUsed | None = None
    behaviour: BehaviourOut | None = None


class AssessmentOut(Findings):
    id: UUID
    case_id: UUID
    created_at: datetime


class PathSequences(Output):
    share: float
    score: list[float | None] = Field(description="On the GRS scale; null where not usable.")
    weight: list[float] = Field(description="Sums to 1 over time.")
    weighted: list[float] = Field(description="`score` times `weight`.")


class Sequences(Output):
    """A case's values at each sample.

    The GRS is the sum over paths of `share` times the sum of `weighted`.
    """

    complete: bool = Field(
        default=True, description="False if thinned by `points`. The sums then no longer hold."
    )
    time: list[float] = Field(description="Seconds from the first picture.")
    usable: list[bool]
    playable: list[bool] | None = Field(
        default=None,
        description="Whether each sample is known to show nothing from outside the body. "
        "Null in an assessment from 0.1.0, and where no view classifier ran.",
    )
    clearness: list[float | None]
    tool_motion: list[float | None]
    blood: list[float | None] | None = Field(
        default=None, description="From 0 to 1, if it was measured. Dark liver can raise it too."
    )
    smoke: list[float | None] | None = Field(
        default=None, description="From 0 to 1, if it was measured. A fogged lens raises it too."
    )
    rates: dict[str, list[float | None]] = Field(
        default={},
        description="For each measure that adds up over time, what it gains in a second: "
        "a speed for a travel, and 1 or 0 for a time. Null where not usable.",
    )
    paths: dict[str, PathSequences] = {}
    tracks: dict[str, list[list[float] | None]] = Field(
        default={}, description="For open surgery: each hand's centre and the neck, cleaned."
    )
