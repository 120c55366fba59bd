"""Gives a new model its tool segmenter: the active model's, or one trained on the site's cases."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import ColumnElement, select

from app.cases.tables import Case, ToolMask
from app.core.service import Service
from app.core.storage import features_folder, mask_key, signal_key
from app.procedures.schemas import Procedure
from app.ratings.labels import IS_LABELLED, IS_RATED
from app.training.options import TrainingOptions
from models.features.backbone import find_weights
from models.features.layout.signals import recorded_identity
from models.instruments.adaptation import Adaptation
from models.instruments.extractors import cue_finder, tool_extractor
from models.instruments.segmenter import ToolSegmenter
from models.progress import Progress, Stage, part_of
from worker.analysis.endoscopy.tool_examples import MOST_FRAMES, ToolExamples
from worker.analysis.method import Method
from worker.analysis.runtime import runtime_for
from worker.store.adaptations import adapted_detector
from worker.store.cases import stored_case
from worker.store.examples import MOST_CASES as MOST_EXAMPLES
from worker.store.models import active_model
from worker.video.files import VideoError

MOST_CASES, MOST_MASKS = 40, 3000


class SegmenterChoice(NamedTuple):
    segmenter: ToolSegmenter | None
    notes: list[str]  # for the model's card
    pinned: tuple[str, ...] = ()  # the identity of the `tool` signal, if it is not the default


def choose_segmenter(
    service: Service, method: Method, options: TrainingOptions, stage: Stage
) -> SegmenterChoice:
    """Returns what is to find the instruments for the new model, as the options ask."""
    if options.segmenter == "train" or options.learn == "tools":
        return _train(service, method.procedure, options, stage)
    procedure = method.procedure
    if options.segmenter == "cues":
        tool = tool_extractor(
            cue_finder(procedure.in_body), procedure.sample_rate, procedure.in_body
        )
        return SegmenterChoice(None, [], (tool.spec.identity,))
    active = active_model(service, procedure.name)
    if not active or not active.bundle.segmenter:
        return _adapted_or_default(service, method)
    its_visual, ours = active.bundle.extractors["visual"], method.pipeline().identities["visual"]
    if recorded_identity(its_visual) != recorded_identity(ours):
        note = "The active tool segmenter belongs to another backbone, and was not kept."
        return SegmenterChoice(None, [note])
    return SegmenterChoice(active.bundle.segmenter, [])


def _adapted_or_default(service: Service, method: Method) -> SegmenterChoice:
    """Returns the site's adapted detector, unless more cases can be learned from without it.

    A case whose video is gone has only the masks that were made of it before.
    """
    if not (adapted := adapted_detector(service, method.procedure)):
        return SegmenterChoice(None, [])
    without_video = select(Case.id).where(
        Case.procedure == method.procedure.name,
        Case.video_removed_at.is_not(None),
        IS_RATED | IS_LABELLED,
    )
    with service.transaction() as session:
        case_ids = session.scalars(
            without_video.order_by(Case.id.desc()).limit(MOST_EXAMPLES)
        ).all()

    def measured_with(segmenter: ToolSegmenter | None) -> int:
        identity = method.training_pipeline((), segmenter).identities["tool"]
        keys = (signal_key(features_folder(case_id), identity) for case_id in case_ids)
        return sum(service.storage.read(key) is not None for key in keys)

    if measured_with(adapted) < measured_with(None):
        note = "The adapted detector was not used, as cases whose video is gone lack its masks."
        return SegmenterChoice(None, [note])
    return SegmenterChoice(adapted, ["It uses the detector that was adapted to the site's video."])


def adapt_to_site(service: Service, procedure: Procedure, stage: Stage) -> Adaptation:
    """Adapts the shipped detector to the procedure's newest cases, with no labels."""
    with stage("sampling frames", 0, 0.1) as advance:
        examples, _ = _gather(service, procedure, {}, False, advance)
    with stage("adapting", 0.1, 0.6) as advance:
        return examples.adapt(advance)


def _train(
    service: Service, procedure: Procedure, options: TrainingOptions, stage: Stage
) -> SegmenterChoice:
    """Learns from the newest cases, and from every case that has a mask."""
    masked: defaultdict[UUID, list[int]] = defaultdict(list)
    masks = select(ToolMask).join(Case).where(_with_video(procedure)).order_by(Case.id.desc())
    with service.transaction() as session:
        for mask in session.scalars(masks.limit(MOST_MASKS)):
            masked[mask.case_id].append(mask.sample)
    with stage("sampling frames", 0, 0.05) as advance:
        examples, notes = _gather(service, procedure, masked, options.fine_masks, advance)
    notes.append(
        f"The segmenter learned from {len(examples)} frames, {len(examples.masks)} with a mask."
    )
    with stage("learning tools", 0.05, 0.1) as advance:
        return SegmenterChoice(examples.train(options.seed, advance), notes)


def _with_video(procedure: Procedure) -> ColumnElement[bool]:
    return (Case.procedure == procedure.name) & Case.video_removed_at.is_(None)


def _gather(
    service: Service,
    procedure: Procedure,
    masked: Mapping[UUID, list[int]],
    fine: bool,
    on_progress: Progress,
) -> tuple[ToolExamples, list[str]]:
    """Returns frames of the newest cases and the `masked` samples, and notes on what failed."""
    newest = select(Case.id).where(_with_video(procedure)).order_by(Case.id.desc())
    with service.transaction() as session:
        case_ids = sorted({*session.scalars(newest.limit(MOST_CASES)), *masked})
    notes = []
    weights = find_weights(service.settings.backbone, service.settings.weights_dir)
    runtime = runtime_for(service.settings, weights)
    examples = ToolExamples(weights, runtime, procedure.in_body, fine)
    for index, case_id in enumerate(case_ids):
        pngs = {
            sample: png
            for sample in masked.get(case_id, [])
            if (png := service.storage.read(mask_key(case_id, sample)))
        }
        try:
            examples.add_video(
                stored_case(service, case_id).videos(),
                procedure.sample_rate,
                pngs,
                MOST_FRAMES // len(case_ids),
                part_of(on_progress, index, len(case_ids)),
            )
        except VideoError as error:
            notes.append(f"Case {case_id} gave the tool segmenter no frames. {error}")
    return examples, notes
