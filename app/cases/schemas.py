"""Requests and answers about cases."""

from datetime import date, datetime
from uuid import UUID

from pydantic import Field

from app.assessments.schemas import Interval, ModelUsed
from app.cases.setup_schemas import Setup, SetupOrJson
from app.core.schemas import Input, Name, Output
from app.jobs.schemas import JobOut


class CaseDetails(Input):
    surgeon: Name | None = Field(
        default=None, description="A stable code for the surgeon. Training needs it."
    )
    reference: Name | None = Field(
        default=None, description="The hospital's own name for the case. Sheets use it."
    )
    performed_on: date | None = None
    difficulty: float | None = Field(
        default=None,
        ge=1,
        le=5,
        description="From 1 (easy) to 5 (very hard). A model may excuse a hard case its time.",
    )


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
