"""What a model is to learn, from what, and how."""

from dataclasses import dataclass, replace
from typing import Literal

from models.skill.network import Weighting

PAPER_PATHS = ("visual", "tool", "proxy", "event")


@dataclass(frozen=True)
class Recipe:
    """The paths, the ensemble and the training settings of a skill model."""

    paths: tuple[str, ...] = (*PAPER_PATHS, "motion", "economy")
    proxy: Literal["clearness", "completion_time"] = "clearness"
    kinematics: bool = False  # feeds the tool and motion paths, and the event detector
    poses: bool = False  # the cases are of open surgery
    seed: int = 0

    members: int = 5
    # Each member leaves some surgeons out, and a regression joins the paths. Otherwise every member
    # learns from every case, and the paths count equally.
    cross_validate: bool = True
    epochs: int = 40
    # The steps that a case of the usual length gives to a batch. They are means of its consecutive
    # samples if it is `pooled`, and otherwise an excerpt.
    window: int = 128
    pooled: bool = True
    batch: int = 4
    learning_rate: float = 3e-3
    weight_decay: float = 1e-5
    contrast: float = 1e-4  # weight of the contrastive loss
    weighting: Weighting = "all_paths"

    def as_in_the_paper(self) -> "Recipe":
        """Returns this recipe with the paper's settings: its paths, and no cross-validation.

        Excerpts and several members stand in for the paper's ten crops and sampling phases.
        """
        return replace(
            self,
            paths=tuple(path for path in self.paths if path in PAPER_PATHS),
            members=4,
            cross_validate=False,
            epochs=700,
            window=96,
            pooled=False,
            learning_rate=1e-3,
        )
