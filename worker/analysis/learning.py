"""Trains a model from examples. The service, the evaluation and cross-validation all call this."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from app.procedures.schemas import Procedure
from app.training.requirements import missing_labels
from models.errors import ModelError
from models.events.detector import EventDetector
from models.events.kinds import detector_inputs, train_detector
from models.families import family_of
from models.progress import Stage, part_of, silent_stage
from models.skill.model import SkillModel
from models.skill.model_training import train_skill
from models.skill.recipe import Recipe
from models.validation.held_out import HeldOut
from worker.analysis.training_set import TrainingSet


@dataclass(frozen=True)
class TrainedModel:
    """The result of training, before `model_card.package_model` makes a bundle of it."""

    cases: TrainingSet
    detector: EventDetector | None = None
    skill: SkillModel | None = None
    held_out: HeldOut | None = None
    notes: tuple[str, ...] = ()  # on the paths that were left out


def recipe_for(
    procedure: Procedure,
    paths: Sequence[str] | None = None,
    seed: int = 0,
    kinematics: bool = False,
) -> Recipe:
    """Returns the usual recipe with those of the paths that the procedure offers."""
    wanted = paths or procedure.modality.default_paths
    return Recipe(
        paths=tuple(path for path in procedure.paths.offered if path in wanted),
        proxy=procedure.paths.proxy or "clearness",
        kinematics=kinematics,
        poses=procedure.paths.behaviour is not None,
        seed=seed,
    )


def signals_needed(procedure: Procedure, recipe: Recipe) -> frozenset[str]:
    """Returns the signals that `train_model` may read of a case."""
    needs = family_of(recipe).networks.signals_read(recipe)
    if procedure.events and not procedure.modality.learns_skill_only:
        inputs = detector_inputs(
            in_body=procedure.in_body,
            with_flow=bool(procedure.paths.motion),
            kinematics=recipe.kinematics,
        )
        return needs.union(inputs)
    return needs


def train_events(
    cases: TrainingSet,
    procedure: Procedure,
    recipe: Recipe,
    device: str = "cpu",
    stage: Stage = silent_stage,
) -> EventDetector | None:
    """Returns an event detector, or None if the modality has none or labels are too few."""
    if procedure.modality.learns_skill_only or missing_labels(len(cases.labelled)):
        return None
    with stage("learning events", 0.2, 0.6) as advance:
        return train_detector(
            cases.labelled,
            procedure.events,
            in_body=procedure.in_body,
            kinematics=recipe.kinematics,
            also_for=cases.rated,
            seed=recipe.seed,
            device=device,
            on_progress=advance,
        )


def train_model(
    cases: TrainingSet,
    procedure: Procedure,
    recipe: Recipe,
    device: str = "cpu",
    stage: Stage = silent_stage,
    *,
    compare: Sequence[str] = (),
    detector: EventDetector | None = None,
) -> TrainedModel:
    """Returns the event detector and the skill model. It changes none of its arguments.

    The paths to `compare` are cross-validated on the same folds, and do not enter the model. To
    try several recipes on the same cases, pass the first one's `detector` to the rest.
    """
    detector = detector or train_events(cases, procedure, recipe, device, stage)
    notes = []
    if not detector and "event" in recipe.paths:
        recipe = replace(recipe, paths=tuple(path for path in recipe.paths if path != "event"))
        notes.append(f"The event path was left out. {missing_labels(len(cases.labelled))}")
    if not recipe.paths:
        raise ModelError(notes[0])

    family = family_of(recipe)
    with stage("learning skill", 0.6, 0.65 if compare else 0.99) as advance:
        events = [
            detector.probabilities(example.recording, example.id) if detector else None
            for example in cases.rated
        ]
        skill, held_out = train_skill(family, cases.rated, events, recipe, device, advance)
    if held_out and compare:
        paths = dict(held_out.paths)
        with stage("comparing", 0.65, 0.99) as advance:
            for index, path in enumerate(compare):
                alone = replace(recipe, paths=(path,))
                progress = part_of(advance, index, len(compare))
                _, compared = train_skill(family, cases.rated, events, alone, device, progress)
                assert compared
                paths[path] = compared.model
        held_out = replace(held_out, paths=paths)
    return TrainedModel(cases, detector, skill, held_out, tuple(notes))
