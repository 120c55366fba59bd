"""The definition of a procedure."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from app.core.schemas import Input, Name
from app.procedures.modalities import ENDOSCOPY, OPEN_SURGERY, Modality

PathName = Literal[
    "visual", "tool", "proxy", "event", "motion", "behaviour", "clips", "skeleton", "economy"
]


def plain_spelling(name: str) -> str:
    """Returns what stays of a name when letter case, spaces and punctuation are ignored."""
    return re.sub(r"[\W_]+", "", name).casefold()


class Scale(Input):
    """A rating scale. The GRS runs from `low` to `high`, and is the sum of its items, if any."""

    low: float = Field(ge=-1000, le=1000)
    high: float = Field(ge=-1000, le=1000)
    items: list[Name] = Field(default=[], max_length=50)

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.high <= self.low:
            raise ValueError("high must be above low")
        return self

    @property
    def span(self) -> float:
        return self.high - self.low

    def points(self, unit: Any) -> Any:
        """Converts a number or an array from the models' range of 0 to 1 into GRS points."""
        return self.low + self.span * unit

    def unit(self, points: float) -> float:
        """Converts GRS points into the models' range of 0 to 1."""
        return (points - self.low) / self.span

    @property
    def item_range(self) -> tuple[float, float]:
        """Returns the lowest and highest rating of one item."""
        return self.low / len(self.items), self.high / len(self.items)


class Paths(Input):
    """The feature that feeds each path, or null to leave the path out."""

    visual: Literal["backbone"] | None = "backbone"
    tool: Literal["tool_masks"] | None = "tool_masks"
    proxy: Literal["clearness", "completion_time"] | None = "clearness"
    event: Literal["events"] | None = "events"
    motion: Literal["optical_flow"] | None = None
    behaviour: Literal["poses"] | None = Field(
        default=None, description="For open surgery. It takes the place of the five paths above."
    )
    clips: Literal["video"] | None = Field(default=None, description="An alternative to behaviour.")
    skeleton: Literal["poses"] | None = Field(
        default=None, description="An alternative to behaviour."
    )
    economy: Literal["time_and_movement"] | None = "time_and_movement"

    @property
    def offered(self) -> list[str]:
        """The names of the paths that are not left out."""
        return [name for name, feature in self if feature]

    @model_validator(mode="after")
    def _of_one_kind(self) -> Self:
        if not self.behaviour and (self.clips or self.skeleton):
            raise ValueError("clips and skeleton need behaviour")
        if not self.behaviour:
            return self
        for path in set(ENDOSCOPY.default_paths) - set(OPEN_SURGERY.default_paths):
            if path in self.model_fields_set and getattr(self, path):
                raise ValueError(f"behaviour cannot be combined with {path}")
            setattr(self, path, None)
        return self


class Procedure(Input):
    name: Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9-]{0,62}$")]
    title: Name
    sample_rate: float = Field(default=0.5, ge=0.05, le=10, description="Samples a second.")
    scale: Scale
    events: list[Name] = Field(default=[], max_length=100)
    paths: Paths = Paths()
    in_body: bool = Field(
        default=True, description="Filmed inside a body, so that other frames are left out."
    )
    shows_people: bool = Field(
        default=False,
        description="It may show faces: played back blurred if scored by behaviour, else never.",
    )
    synthetic: bool = Field(default=False, description="Its videos are generated, not real.")

    @property
    def modality(self) -> Modality:
        return OPEN_SURGERY if self.paths.behaviour else ENDOSCOPY

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if self.paths.behaviour and (self.in_body or not self.shows_people or self.sample_rate < 5):
            raise ValueError("behaviour needs in_body false, shows_people, and 5 samples a second")
        for kind, names in (("events", self.events), ("items", self.scale.items)):
            if len({plain_spelling(name) for name in names}) < len(names):
                raise ValueError(f"two {kind} differ only in letter case or punctuation")
        if self.in_body and self.sample_rate < 0.5:
            raise ValueError("below 0.5 samples a second, time outside the body could be missed")
        if not self.paths.offered:
            raise ValueError("at least one path is needed")
        return self
