"""Requests and answers about ratings and event labels."""

from datetime import datetime
from typing import Self
from uuid import UUID

from pydantic import Field, model_validator

from app.core.schemas import Input, Name, Output, Seconds

CLEARNESS_RANGE = (1, 5)
MAX_EVENT_LABELS = 20_000


class NewRating(Input):
    rater: Name | None = Field(default=None, description="Defaults to the key's name.")
    grs: float | None = Field(default=None, description="May be left out if every item is given.")
    items: dict[Name, float] = Field(default={}, max_length=50)
    clearness: float | None = Field(
        default=None,
        ge=CLEARNESS_RANGE[0],
        le=CLEARNESS_RANGE[1],
        description="How clear the operating field was overall; 5 is clearest.",
    )


class RatingOut(Output):
    id: UUID
    created_at: datetime
    case_id: UUID
    rater: str
    grs: float | None
    items: dict[str, float]
    clearness: float | None


class ListedRating(RatingOut):
    self_rating: bool = Field(description="It is by the case's own surgeon, and never counts.")


class EventSpan(Input):
    event: Name
    start: Seconds
    end: Seconds

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.end <= self.start:
            raise ValueError("end must be after start")
        return self


class EventLabels(Input):
    """All of a case's events. They may overlap; time with no label counts as having none."""

    events: list[EventSpan] = Field(max_length=MAX_EVENT_LABELS)


class LabelOut(Output):
    id: UUID
    author: str | None = Field(description="Null for a label from before authors were kept.")
    event: str
    start: float
    end: float


class ListedLabel(LabelOut):
    past_the_end: bool = Field(
        description="It came before the video's length was known, and ends after the video. "
        "While it stays, no model learns from the case's labels."
    )


class LabelList(Output):
    labels: list[ListedLabel] = Field(description="In order of time.")


class ImportResult(Output):
    dry_run: bool
    format: str
    cases: int
    imported: int = Field(description="The number of ratings or event labels.")
    ignored_columns: list[str]


class ImportedRating(NewRating):
    case_id: UUID


class RatingsImport(ImportResult):
    replaced: int = Field(description="Earlier ratings by the same raters that the import changes.")
    first: list[ImportedRating] = Field(description="The first 20, as they were understood.")


class ImportedSpan(EventSpan):
    case_id: UUID


class EventsImport(ImportResult):
    kept_labels: int = Field(
        default=0, description="Other people's labels of these cases, which an import leaves."
    )
    first: list[ImportedSpan] = Field(description="The first 20, as they were understood.")


class WantedRating(Output):
    case_id: UUID
    reference: str | None
    surgeon: str | None
    reason: str
