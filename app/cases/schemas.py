"""Requests and answers about cases."""

from datetime import date, datetime, timedelta, timezone
from uuid import UUID

from pydantic import Field, ValidationInfo, field_validator

from app.assessments.schemas import Interval, ModelUsed
from app.cases.setup_schemas import Setup, SetupOrJson
from app.core.schemas import Input, Name, Output
from app.jobs.schemas import JobOut

EARLIEST_DAY = date(1980, 1, 1)  # also refuses 1970, which a clock that was never set gives
FOREMOST_ZONE = timezone(timedelta(hours=14))  # where a day begins first
STORED = "stored"  # the context in which to validate details that were accepted before


class CaseDetails(Input):
    surgeon: Name | None = Field(
        default=None, description="A stable code for the surgeon. Training needs it."
    )
    reference: Name | None = Field(
        default=None, description="The hospital's own name for the case. Sheets use it."
    )
    performed_on: date | None = Field(
        default=None, description="The day of the operation: from 1980, and not in the future."
    )
    difficulty: float | None = Field(
        default=None,
        ge=1,
        le=5,
        description="From 1 (easy) to 5 (very hard). A model may excuse a hard case its time.",
    )

    @field_validator("performed_on")
    @classmethod
    def _plausible(cls, day: date | None, info: ValidationInfo) -> date | None:
        if day is None or info.context == STORED:
            return day
        if day < EARLIEST_DAY:
            raise ValueError(f"{day} is before {EARLIEST_DAY.year}")
        if day > datetime.now(FOREMOST_ZONE).date():
            raise ValueError(f"{day} is in the future")
        return day


class CaseChanges(CaseDetails):
    procedure: Name | None = Field(default=None, description="The case is analysed again.")

    @field_validator("procedure")
    @classmethod
    def _not_cleared(cls, procedure: str | None) -> str:
        if procedure is None:
            raise ValueError("a case must have a procedure")
        return procedure


class NewCase(CaseDetails):
    procedure: Name = "laparoscopy"
    setup: SetupOrJson = Field(default=None, description="For open surgery. In a query, as JSON.")


class CaseFromUploads(NewCase):
    uploads: list[UUID] = Field(min_length=1, description="Complete, held uploads, in order.")


class AcceptedCase(Output):
    id: UUID
    job_id: UUID
    duplicate: bool = Field(
        default=False, description="The same video was sent before, and this is that case."
    )
    restored: bool = Field(
        default=False, description="Retention had removed that case's video, and it is back."
    )


class StoredFile(Output):
    size: int
    sha256: str


class CaseOut(Output):
    id: UUID
    job_id: UUID
    created_at: datetime
    procedure: str
    surgeon: str | None
    reference: str | None
    performed_on: date | None
    difficulty: float | None
    files: list[StoredFile]
    setup: Setup | None
    video_removed_at: datetime | None = Field(
        description="When the retention setting removed the video."
    )


class ScoreSummary(Output):
    grs: Interval | None
    unscored_reason: str | None
    warnings: list[str]
    model: ModelUsed | None


class CaseSummary(CaseOut):
    job: JobOut
    score: ScoreSummary | None = Field(description="Null until the case has an assessment.")
    rated_by_me: bool
