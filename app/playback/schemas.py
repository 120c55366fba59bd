"""Requests and answers about playback."""

from datetime import datetime
from typing import Annotated, Literal, Self
from uuid import UUID

from pydantic import Field, model_validator

from app.assessments.schemas import Box, LayoutOut, Stretch
from app.core.schemas import Input, Name, Output, Seconds

MOST_REGIONS = 20  # for the whole site, and as many again for each case

Share = Annotated[float, Field(ge=0, le=1)]
StretchKind = Literal["hidden", "reported", "released"]
Reason = Literal["outside", "missing", "untied"]


class Region(Input):
    """A rectangle of the upright picture, in shares of its width and height."""

    left: Share
    top: Share
    right: Share
    bottom: Share

    @model_validator(mode="after")
    def _has_area(self) -> Self:
        if self.right <= self.left or self.bottom <= self.top:
            raise ValueError("right must be greater than left, and bottom greater than top")
        return self


class MaskedRegions(Input):
    regions: list[Region] = Field(max_length=MOST_REGIONS)


class NewRegion(Region):
    case_id: UUID | None = Field(default=None, description="Null hides it in every case.")


class RegionOut(Box):
    id: UUID
    case_id: UUID | None


class NewStretch(Input):
    start: Seconds
    end: Seconds
    note: Name | None = Field(default=None, description="Why. Do not name the patient.")

    @model_validator(mode="after")
    def _has_length(self) -> Self:
        if self.end <= self.start:
            raise ValueError("end must be later than start")
        return self


class ManualStretchOut(Stretch):
    id: UUID
    case_id: UUID
    kind: StretchKind
    note: str | None
    author: str
    created_at: datetime
    removed_at: datetime | None
    removed_by: str | None


class HiddenStretch(Stretch):
    reasons: list[Reason] = Field(
        description="`outside`: not known to be inside the body. `missing`: not decodable. "
        "`untied`: a cut or a jump parts these frames from the samples that are inside."
    )


class CoveredArea(Stretch):
    box: Box
    reason: Literal["text", "inset"]


class HiddenParts(Output):
    """What playback hides in a case, and why."""

    automatic: list[HiddenStretch] = Field(
        description="Less what is released. `untied` is known only for segments in the cache."
    )
    manual: list[ManualStretchOut] = Field(description="Newest first, with the removed ones.")
    layouts: list[LayoutOut] = Field(description="All but each `picture` is black.")
    covered: list[CoveredArea] = Field(description="Known only for segments in the cache.")
    regions: list[RegionOut]


class PlaybackState(Output):
    status: Literal["absent", "preparing", "ready", "failed", "unavailable"]
    progress: float = 0
    reason: str | None = None


class StreamState(PlaybackState):
    version: str | None = Field(
        default=None,
        description="Changes with what is hidden. A player must then drop what it has loaded.",
    )
    hidden: list[Stretch] = Field(default=[], description="Known so far to be black, in order.")


class ToolMasks(Output):
    side: int = Field(description="A mask is this many pixels square.")
    boxes: list[list[float]] = Field(
        description="For each sample, the left, top, right and bottom of what its mask covers."
    )
    bits: str = Field(description="Base64: every sample's mask, row by row, high bit first.")
