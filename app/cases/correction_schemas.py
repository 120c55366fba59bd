"""Requests and answers about corrections of where the camera is."""

from datetime import datetime
from typing import Literal, Self
from uuid import UUID

from pydantic import Field, model_validator

from app.core.schemas import Input, Output, Seconds

View = Literal["inside", "trocar", "outside"]


class NewCorrection(Input):
    start: Seconds
    end: Seconds
    view: View = Field(description="Where the camera is. Only `inside` counts towards a score.")

    @model_validator(mode="after")
    def _has_length(self) -> Self:
        if self.end <= self.start:
            raise ValueError("end must be after start")
        return self


class CorrectionOut(Output):
    id: UUID
    created_at: datetime
    author: str
    start: float
    end: float
    view: View


class AcceptedCorrection(Output):
    id: UUID
    job_id: UUID = Field(description="The job that assesses the case again.")
