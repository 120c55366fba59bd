from datetime import datetime
from typing import Annotated, Literal, Self
from uuid import UUID

from pydantic import Field, StringConstraints, model_validator

from app.schemas.common import Input, Output, Seconds

Share = Annotated[float, Field(ge=0, le=1)]


class Region(Input):
    """A rectangle of the upright picture, in shares of its width and height."""

    left: Share
    top: Share
    right: Share
    bottom: Share

    @model_validator(mode="after")
    def _has_area(self) -> Self:
        if self.right <= self.left or self.bottom <= self.top:
            raise ValueError("right must be above left, and bottom above top")
        return self


class MaskedRegions(Input):
    regions: list[Region] = Field(max_length=20)


class PlaybackState(Output):
    status: Literal["absent", "preparing", "ready", "failed", "unavailable"]
    progress: float = 0
    reason: str | None = None


class ToolMasks(Output):
    side: int = Field(description="A mask is this many pixels square.")
    boxes: list[list[float]] = Field(
        description="For each sample, the left, top, right and bottom of what its mask covers."
    )
    bits: str = Field(description="Base64: every sample's mask, row by row, high bit first.")


class NewComment(Input):
    time: Seconds | None = None
    text: Annotated[
        str,
        StringConstraints(
            strip_whitespace=True, min_length=1, max_length=5000, pattern=r"^[^\x00]*$"
        ),
    ]


class CommentOut(Output):
    id: UUID
    created_at: datetime
    author: str
    time: float | None
    text: str


class WantedRating(Output):
    case_id: UUID
    reference: str | None
    surgeon: str | None
    reason: str
