"""Checks event labels against their case, and stores them under their authors' names."""

from collections import Counter
from collections.abc import Collection, Sequence
from uuid import UUID

from sqlalchemy import ColumnElement, exists, func, select
from sqlalchemy.orm import Session

from app.assessments.tables import Measure
from app.cases.length import LENGTH_MEASURE, ROUNDING_SECONDS, check_in_video, known_length
from app.cases.tables import Case
from app.core.errors import Refusal
from app.procedures.catalogue import find_procedure, match_name
from app.ratings.schemas import MAX_EVENT_LABELS, EventSpan
from app.ratings.tables import EventLabel

# Labels are often made on a copy that runs a little longer, so they may overrun by this much.
OVERRUN_SHARE = 0.01
MOST_OVERRUN_SECONDS = 30

IN_TIME_ORDER = (EventLabel.start, EventLabel.end, EventLabel.id)

# Whether a label fails `check_ends_in_video`, as one can that came before its case was analysed.
IS_PAST_THE_END: ColumnElement[bool] = exists().where(
    Measure.case_id == EventLabel.case_id,
    Measure.name == LENGTH_MEASURE,
    (EventLabel.end > Measure.value + (ROUNDING_SECONDS + OVERRUN_SHARE * Measure.value))
    | (EventLabel.end > Measure.value + MOST_OVERRUN_SECONDS),
)


def check_ends_in_video(end: float, length: float | None) -> None:
    """Refuses an event that ends after the video does.

    This catches slips of the hand, and frames, milliseconds or the time of day given as seconds.
    """
    if length is not None:
        slack = min(ROUNDING_SECONDS + OVERRUN_SHARE * length, MOST_OVERRUN_SECONDS)
        check_in_video("An event ends", end, length, slack)


def checked_spans(session: Session, case: Case, spans: Sequence[EventSpan]) -> list[EventSpan]:
    """Checks event labels, and returns them with the procedure's own spelling of each event."""
    check_ends_in_video(
        max((span.end for span in spans), default=0), known_length(session, case.id)
    )
    events = find_procedure(session, case.procedure).events
    return [
        span.model_copy(update={"event": match_name(span.event, events, "event")}) for span in spans
    ]


def stored_labels(session: Session, case_id: UUID) -> Sequence[EventLabel]:
    """Returns everybody's labels of the case, in order of time."""
    of_case = select(EventLabel).where(EventLabel.case_id == case_id)
    return session.scalars(of_case.order_by(*IN_TIME_ORDER)).all()


def count_labels_by_others(session: Session, case_ids: Collection[UUID], author: str) -> int:
    """Returns how many labels of these cases `replace_own_labels` would leave alone."""
    by_others = select(EventLabel.case_id, func.count()).where(EventLabel.author != author)
    counts = session.execute(by_others.group_by(EventLabel.case_id))
    return sum(count for case_id, count in counts if case_id in case_ids)


def replace_all_labels(
    session: Session, case_id: UUID, spans: Sequence[EventSpan], author: str
) -> None:
    """Makes `spans` the only labels of a locked case, whoever made the earlier ones."""
    _replace(session, case_id, spans, author, keep_others=False)


def replace_own_labels(
    session: Session, case_id: UUID, spans: Sequence[EventSpan], author: str
) -> None:
    """Puts `spans` in place of a locked case's labels by `author`, and of those with no author."""
    _replace(session, case_id, spans, author, keep_others=True)


def _replace(
    session: Session, case_id: UUID, spans: Sequence[EventSpan], author: str, *, keep_others: bool
) -> None:
    """Stores only the difference, so a label that is sent back unchanged keeps its author."""
    to_add = Counter((span.event, span.start, span.end) for span in spans)
    for label in stored_labels(session, case_id):
        span = (label.event, label.start, label.end)
        if to_add[span]:
            to_add[span] -= 1
        elif not keep_others or label.author in (author, None):
            session.delete(label)
    session.add_all(
        EventLabel(case_id=case_id, author=author, event=event, start=start, end=end)
        for event, start, end in to_add.elements()
    )
    check_label_count(session, case_id)


def check_label_count(session: Session, case_id: UUID) -> None:
    """Refuses the changes made so far, if they give the case too many labels."""
    count = session.scalars(select(func.count()).where(EventLabel.case_id == case_id)).one()
    if count > MAX_EVENT_LABELS:
        raise Refusal(f"A case may have {MAX_EVENT_LABELS:,} event labels at most.")
