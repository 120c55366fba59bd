"""Answers about jobs and workers."""

from datetime import datetime
from uuid import UUID

from pydantic import Field

from app.core.schemas import Output
from app.jobs.kinds import JobKindName
from app.jobs.tables import JobDetails, JobStatus


class WorkerOut(Output):
    name: str
    queue: str
    seconds_since_heartbeat: float


class JobOut(Output):
    id: UUID
    kind: JobKindName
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
    details: JobDetails = Field(description="What ran: decoder, device and precision.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class ListedJob(JobOut):
    reference: str | None = Field(description="Of its case.")
    replaced: bool = Field(description="A newer job does its work, or that is no longer wanted.")
