"""Trains a procedure's model from examples. The service and the evaluation both call this."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from app.schemas.procedures import Procedure
from app.training import missing_labels
from models.errors import ModelError
from models.event_training import train_detector
from models.events import EventDetector
from models.recipe import PATHS, Example, Recipe
from models.skill import SkillModel
from models.training import HeldOut, train_skill
from worker.stages import Stages


@dataclass
class Learned:
    detector: EventDetector | None = None
    skill: SkillModel | None = None
    held_out: HeldOut | None = None
    rated: list[Example] = field(default_factory=list)
    labelled: list[Example] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def recipe_for(procedure: Procedure, paths: Sequence[str] | None = None, seed: int = 0) -> Recipe:
    offered = procedure.paths.model_dump(exclude_none=True)
    return Recipe(
        paths=tuple(path for path in PATHS if path in offered and path in (paths or PATHS)),
        proxy=procedure.paths.proxy or "clearness",
        seed=seed,
    )


def learn_events(
    learned: Learned, procedure: Procedure, recipe: Recipe, device: str, stages: Stages
) -> None:
    with stages.stage("learning events", 0.2, 0.6) as advance:
        learned.detector = train_detector(
            learned.labelled,
            procedure.events,
            kinematics=recipe.kinematics,
            seed=recipe.seed,
            device=device,
            on_progress=advance,
        )


def learn_skill(learned: Learned, recipe: Recipe, device: str, stages: Stages) -> None:
    detector = learned.detector
    if not detector and "event" in recipe.paths:
        recipe = replace(recipe, paths=tuple(path for path in recipe.paths if path != "event"))
        learned.notes.append(
            f"The event path was left out. {missing_labels(len(learned.labelled))}"
        )
    if not recipe.paths:
        raise ModelError(learned.notes[-1])
    with stages.stage("learning skill", 0.6, 0.99) as advance:
        events = [
            detector.probabilities(e.recording, e.id) if detector else None for e in learned.rated
        ]
        learned.skill, learned.held_out = train_skill(
            learned.rated, events, recipe, device, advance
        )
