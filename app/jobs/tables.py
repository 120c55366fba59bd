"""The tables of jobs and workers."""

from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from sqlalchemy import JSON, Index
from sqlalchemy.orm import Mapped, mapped_column
from typing_extensions import TypedDict  # Pydantic needs this one before Python 3.12

from app.cases.tables import case_key
from app.core.tables import Base, Record

JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]
UNFINISHED = ("queued", "running")


class JobDetails(TypedDict, total=False):
    """What a job ran on. A key that does not apply to the job is left out."""

    decoder: str
    device: str
    precision: str
    resumed_at_sample: int
    nvdec_failure: str  # why the CPU decoded what NVDEC should have
    gpu_failure: str  # why the CPU did the work on a machine with a GPU
    no_video: bool  # the case has only keypoints
    unjudged: bool  # nothing could tell which of its samples may be shown
    faces_unknown: bool  # its video must be searched for faces before it can be watched
    adopted: bool  # of an adaptation: whether its detector passed the check, and is used
    overlap_before: float  # and the IoU in that check of the detector that ships
    overlap_after: float  # and of the adapted one


class Job(Record):
    __tablename__ = "jobs"
    __table_args__ = (
        Index(None, "status", "queue", "id"),
        Index(None, "kind", "id"),
        Index(None, "reported", "id"),
    )

    kind: Mapped[str]
    queue: Mapped[str]
    procedure: Mapped[str]
    case_id: Mapped[UUID | None] = case_key(index=True)
    options: Mapped[dict[str, Any]] = mapped_column(default=dict)  # typed in `kinds.py`

    status: Mapped[str] = mapped_column(default="queued")
    attempt: Mapped[int] = mapped_column(default=0)  # only ever rises: it fences every write
    interruptions: Mapped[int] = mapped_column(default=0)
    cancel_requested: Mapped[bool] = mapped_column(default=False)
    lease_ends: Mapped[float | None]  # by the database's clock, as is `announced`
    announced: Mapped[float | None]  # when the broker was last sent a message for it

    stage: Mapped[str | None]
    progress: Mapped[float] = mapped_column(default=0.0)
    eta_seconds: Mapped[float | None]
    error: Mapped[str | None]
    stage_seconds: Mapped[dict[str, float]] = mapped_column(JSON, default=dict)
    details: Mapped[JobDetails] = mapped_column(JSON, default=dict)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]
    reported: Mapped[bool] = mapped_column(default=False)  # whether webhooks know of its end


class Worker(Base):
    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(primary_key=True)
    queue: Mapped[str]
    seen: Mapped[float]  # by the database's clock
