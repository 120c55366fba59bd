"""Describes a trained model: what it learned from, and how it did on what it had not seen."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any
from uuid import UUID

import numpy as np

from app.procedures.schemas import Scale
from app.training.card import (
    Accuracy,
    CrossValidation,
    EventMetrics,
    HeldOutPrediction,
    ModelCard,
    MoreData,
    RaterAgreement,
    SurgeonError,
)
from models.bundle import Bundle, signals_read
from models.skill.model import SkillModel
from models.validation.held_out import Predictions
from models.validation.metrics import (
    event_accuracy,
    mean_average_precision,
    rater_agreement,
    spearman,
)
from worker.analysis.learning import TrainedModel
from worker.analysis.pipeline import SELECTING_SIGNALS, Pipeline

LEAST_DOUBLE_RATED = 3  # cases with several raters, for their agreement to be reported


def package_model(
    trained: TrainedModel,
    pipeline: Pipeline[Any],
    ratings: Sequence[Sequence[float]] = (),
    notes: Sequence[str] = (),
) -> tuple[ModelCard, Bundle]:
    """Returns the model's card, and its bundle, whose copy of the card names no surgeon.

    `ratings` holds each case's GRS by each of its raters. `notes` go before those of the training.
    """
    detector, skill = trained.detector, trained.skill
    scale = pipeline.procedure.scale
    signals = signals_read(detector, skill, pipeline.segmenter)
    card = ModelCard(
        procedure=pipeline.procedure.name,
        definition=pipeline.procedure,
        backbone=pipeline.backbone,
        extractors={
            name: made_by
            for name, made_by in pipeline.identities.items()
            if name in signals or name in SELECTING_SIGNALS
        },
        paths=list(skill.scorer.recipe.paths) if skill else [],
        uses_kinematics="kinematics" in signals,
        synthetic=pipeline.procedure.synthetic,
        beats_baselines=bool(trained.held_out and trained.held_out.beats_baselines),
        adds_to_duration=trained.held_out.adds_to_duration if trained.held_out else None,
        shares=_shares(skill) if skill else {},
        items=_item_margins(skill, scale) if skill else {},
        cross_validation=_cross_validation(trained, scale),
        rater_agreement=_rater_agreement(ratings),
        events=_event_metrics(trained),
        metrics=pipeline.metric_summaries(skill, trained.cases.rated) if skill else {},
        notes=[*notes, *trained.cases.notes, *trained.notes],
    )
    anonymous = _without_names(card).model_dump(mode="json")
    return card, Bundle(
        card.backbone, card.extractors, detector, skill, anonymous, pipeline.segmenter
    )


def _shares(skill: SkillModel) -> dict[str, float]:
    return dict(zip(skill.scorer.recipe.paths, skill.shares.mean(1).tolist(), strict=True))


def _item_margins(skill: SkillModel, scale: Scale) -> dict[str, float]:
    return {
        name: margin * scale.span / len(scale.items) for name, margin in skill.item_margins.items()
    }


def _rater_agreement(ratings: Sequence[Sequence[float]]) -> RaterAgreement | None:
    several = [case for case in ratings if len(case) > 1]
    if len(several) < LEAST_DOUBLE_RATED:
        return None
    correlation, difference = rater_agreement(several)
    return RaterAgreement(
        cases=len(several), intraclass_correlation=correlation, mean_absolute_difference=difference
    )


def _without_names(card: ModelCard) -> ModelCard:
    """Returns a copy with the surgeons numbered, as a bundle may travel to another site."""
    card = card.model_copy(deep=True)
    if card.cross_validation:
        for number, entry in enumerate(card.cross_validation.surgeons, 1):
            entry.surgeon = f"surgeon {number}"
    return card


def _cross_validation(trained: TrainedModel, scale: Scale) -> CrossValidation | None:
    if not (trained.skill and trained.held_out):
        return None
    held_out, skill = trained.held_out, trained.skill
    surgeons = [example.surgeon or "" for example in trained.cases.rated]
    folds = np.array([skill.unseen_by[example.id] for example in trained.cases.rated])
    ratings, predictions = scale.points(held_out.ratings), scale.points(held_out.model.scores)

    def accuracy(predicted: Predictions) -> Accuracy:
        error = asdict(held_out.mean_error(predicted))
        return Accuracy(
            spearman=held_out.pooled(predicted),
            mean_absolute_error={part: min(1, value) * scale.span for part, value in error.items()},
            ranking=held_out.ranking(predicted),
        )

    errors = {
        name: (predictions - ratings)[np.equal(surgeons, name)] for name in sorted(set(surgeons))
    }
    per_fold = [spearman(predictions[folds == fold], ratings[folds == fold]) for fold in set(folds)]
    wanted = held_out.surgeons_wanted
    return CrossValidation(
        **dict(accuracy(held_out.model)),
        folds=len(per_fold),
        mean_fold_spearman=np.mean(per_fold),
        interval_half_width=skill.margin * scale.span,
        baselines={
            "duration_only": accuracy(held_out.by_duration),
            "mean_rating": accuracy(held_out.by_mean),
        },
        paths={name: accuracy(values) for name, values in held_out.paths.items()},
        surgeons=[
            SurgeonError(
                surgeon=name, cases=len(e), mean_absolute_error=abs(e).mean(), bias=e.mean()
            )
            for name, e in errors.items()
        ],
        predictions=[
            HeldOutPrediction(case_id=UUID(example.id), rating=rating, prediction=prediction)
            for example, rating, prediction in zip(
                trained.cases.rated, ratings, predictions, strict=True
            )
        ],
        more_data=MoreData(surgeons=wanted, ratings=round(wanted * len(surgeons) / len(errors))),
    )


def _event_metrics(trained: TrainedModel) -> EventMetrics | None:
    if not trained.detector:
        return None
    cases = trained.cases.labelled
    probabilities = np.vstack([trained.detector.probabilities(e.recording, e.id) for e in cases])
    targets = np.vstack([e.events for e in cases if e.events is not None])
    return EventMetrics(
        cases=[UUID(example.id) for example in cases],
        mean_average_precision=mean_average_precision(probabilities, targets),
        accuracy=event_accuracy(probabilities, targets),
    )
