from datetime import date, datetime
from typing import Any
from uuid import UUID

from pydantic import Field

from app.queue import JobKind, JobStatus
from app.schemas.assessments import Interval, ModelUsed
from app.schemas.common import Input, Name, Output
from app.schemas.setup import Setup, SetupOrJson


class CaseDetails(Input):
    surgeon: Name | None = Field(
        default=None, description="A stable code for the surgeon. Training needs it."
    )
    reference: Name | None = Field(
        default=None, description="The hospital's own name for the case. Sheets use it."
    )
    performed_on: date | None = None


class NewCase(CaseDetails):
    procedure: Name = "laparoscopy"
    setup: SetupOrJson = Field(default=None, description="For open surgery. In a query, as JSON.")


class CaseFromUploads(NewCase):
    uploads: list[UUID] = Field(min_length=1, description="Complete, held uploads, in order.")


class AcceptedCase(Output):
    id: UUID
    job_id: UUID
    duplicate: bool = Field(default=False, description="It had been sent before.")


class UploadOut(Output):
    id: UUID
    length: int
    offset: int
    expires_at: datetime
    case_id: UUID | None
    job_id: UUID | None = None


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
    files: list[StoredFile]
    setup: Setup | None
    video_removed_at: datetime | None = Field(description="By the retention setting.")


class JobOut(Output):
    id: UUID
    kind: JobKind
    procedure: str
    case_id: UUID | None
    status: JobStatus
    stage: str | None
    progress: float = Field(description="From 0 to 1.")
    eta_seconds: float | None = Field(description="Time left, once it can be estimated.")
    error: str | None
    cancel_requested: bool
    interruptions: int = Field(description="Attempts that a crash, hang or lost worker cut short.")
    stage_seconds: dict[str, float]
    details: dict[str, Any] = Field(description="What ran: decoder, device and precision.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class ScoreSummary(Output):
    grs: Interval | None
    unscored_reason: str | None
    warnings: list[str]
    model: ModelUsed | None


class CaseSummary(CaseOut):
    job: JobOut
    score: ScoreSummary | None = Field(description="Null until the case has an assessment.")
    rated_by_me: bool
