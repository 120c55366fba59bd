from datetime import date, datetime
from typing import Any
from uuid import UUID

from pydantic import Field

from app.queue import JobKind, JobStatus
from app.schemas.common import Input, Name, Output


class CaseDetails(Input):
    surgeon: Name | None = Field(
        default=None, description="A stable code for the surgeon. Training needs it."
    )
    performed_on: date | None = None


class NewCase(CaseDetails):
    procedure: Name = "laparoscopy"


class AcceptedCase(Output):
    id: UUID
    job_id: UUID


class StoredFile(Output):
    size: int
    sha256: str


class CaseOut(AcceptedCase):
    created_at: datetime
    procedure: str
    surgeon: str | None
    performed_on: date | None
    files: list[StoredFile]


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
