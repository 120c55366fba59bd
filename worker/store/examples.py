"""Loads a site's rated and labelled cases as examples."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from sqlalchemy import select

from app.cases.tables import Case
from app.core.service import Service
from app.ratings.labels import HAS_LABEL_PAST_THE_END, IS_LABELLED, IS_RATED, IS_SELF_RATING
from app.ratings.schemas import NewRating
from app.ratings.tables import EventLabel, Rating
from models.errors import SetupError
from models.events.detector import Span
from models.learning.example import Example
from models.progress import Progress, part_of
from worker.analysis.pipeline import Pipeline
from worker.analysis.training_set import left_out, make_example
from worker.store.cases import stored_case
from worker.video.files import VideoError

MOST_CASES = 500  # the newest; all their signals are held in memory


@dataclass(frozen=True)
class SiteExamples:
    examples: list[Example]
    totals: list[list[float]]  # each case's GRS by each of its raters
    notes: list[str]  # on the cases that could not be loaded


def load_examples(
    service: Service, pipeline: Pipeline[Any], labelled_only: bool, on_progress: Progress
) -> SiteExamples:
    """Returns the procedure's cases, oldest first. Signals that they lack are extracted."""
    procedure = pipeline.procedure
    wanted = IS_LABELLED if labelled_only else IS_RATED | IS_LABELLED
    query = select(Case).where(Case.procedure == procedure.name, wanted).order_by(Case.id.desc())
    ratings: defaultdict[UUID, list[NewRating]] = defaultdict(list)
    events: defaultdict[UUID, list[Span]] = defaultdict(list)
    with service.transaction() as session:
        cases = session.scalars(query.limit(MOST_CASES)).all()[::-1]
        ids = [case.id for case in cases]
        by_others = select(Rating).join(Case).where(Case.id.in_(ids), ~IS_SELF_RATING)
        for rating in session.scalars(by_others.order_by(Rating.id)):
            ratings[rating.case_id].append(NewRating.model_validate(rating, from_attributes=True))
        mistimed = session.scalars(
            select(Case.id).where(Case.procedure == procedure.name, HAS_LABEL_PAST_THE_END)
        ).all()
        # Everybody's labels count, and time that several of one event share counts once.
        sound = EventLabel.case_id.in_(set(ids) - set(mistimed))
        for label in session.scalars(select(EventLabel).where(sound)):
            events[label.case_id].append((label.event, label.start, label.end))

    examples = []
    notes = [
        f"The event labels of case {case_id} were not used. One of them ends after the video."
        for case_id in mistimed
    ]
    if len(cases) == MOST_CASES:
        notes.append(f"Only the newest {MOST_CASES} rated or labelled cases were used.")
    for index, case in enumerate(cases):
        progress = part_of(on_progress, index, len(cases))
        try:
            recording = pipeline.recording(stored_case(service, case.id, "for_needed"), progress)
        except (VideoError, SetupError) as error:
            notes.append(left_out(case.id, error))
        else:
            examples.append(
                make_example(
                    str(case.id),
                    recording,
                    procedure,
                    case.surgeon,
                    ratings[case.id],
                    events[case.id],
                )
            )
        progress(1)
    totals = [
        [rating.grs for rating in of_case if rating.grs is not None] for of_case in ratings.values()
    ]
    return SiteExamples(examples, totals, notes)
