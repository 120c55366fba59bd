"""What an admin may choose for a training run."""

from typing import Literal

from pydantic import Field

from app.core.schemas import Input
from app.procedures.schemas import PathName


class TrainingOptions(Input):
    learn: Literal["skill", "events", "tools"] = Field(
        default="skill",
        description="`events` needs no ratings, and `tools` no labels at all; neither gives a GRS.",
    )
    segmenter: Literal["keep", "train", "cues"] = Field(
        default="keep",
        description="What finds instruments: the active model's segmenter, or else the site's "
        "adapted detector or the default; a new segmenter; or the rule of colour and location.",
    )
    fine_masks: bool = Field(
        default=False,
        description="A new segmenter takes a larger backbone pass: better masks, slower jobs.",
    )
    kinematics: bool = Field(
        default=False, description="Learn from attached kinematics. Every case then needs them."
    )
    paths: list[PathName] | None = Field(
        default=None,
        min_length=1,
        max_length=6,
        description="Defaults to the procedure's; for open surgery, to `behaviour` and `economy`.",
    )
    compare: bool = Field(
        default=True, description="For open surgery: cross-validate the other paths too."
    )
    seed: int = Field(default=0, ge=0, lt=2**31)


class AdaptationOptions(Input):
    cases: int  # that the site had when the job was ordered
