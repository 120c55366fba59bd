"""Checks ratings and event labels against their procedure, and stores them."""

from collections.abc import Sequence
from uuid import UUID

from sqlalchemy import ColumnElement, delete, exists, func, insert
from sqlalchemy.orm import Session

from app.accounts.tables import ApiKey
from app.assessments.tables import Measure
from app.cases.tables import Case
from app.core.errors import Refusal
from app.procedures.catalogue import match_name
from app.procedures.schemas import Procedure, Scale
from app.ratings.schemas import EventSpan, NewRating
from app.ratings.tables import EventLabel, Rating

LATE_START_SECONDS = 30  # labels are often made on a copy that runs a little longer
SUM_TOLERANCE = 0.051  # sheets round to one decimal


def check_range(value: float, low: float, high: float, what: str) -> float:
    """Returns the value, or refuses one outside the range in a message that calls it `what`."""
    if not low <= value <= high:
        raise Refusal(f"{what} is {value:g}; the scale runs from {low:g} to {high:g}.")
    return value


def checked_rating(rating: NewRating, scale: Scale) -> NewRating:
    """Checks a rating against the scale, and returns it as it will be stored.

    The result has the procedure's own item names, and the GRS filled in from the items.
    """
    items = {
        match_name(name, scale.items, "item"): check_range(value, *scale.item_range, name)
        for name, value in rating.items.items()
    }
    grs = rating.grs
    if items:
        if lacking := [name for name in scale.items if name not in items]:
            raise Refusal(f"Give every item or none. Missing: {', '.join(lacking)}.")
        total = sum(items.values())
        if grs is not None and abs(grs - total) > SUM_TOLERANCE:
            raise Refusal(f"The GRS is {grs:g}, but the items add up to {total:g}.")
        grs = total
    elif grs is not None:
        check_range(grs, scale.low, scale.high, "The GRS")
    elif rating.clearness is None:
        raise Refusal("A rating needs a GRS, items or a clearness.")
    return rating.model_copy(update={"items": items, "grs": grs})


def save_rating(session: Session, case_id: UUID, rating: NewRating, default_rater: str) -> Rating:
    """Stores a rating, in place of the same rater's earlier rating of the case."""
    row = Rating(case_id=case_id, **rating.model_dump() | {"rater": rating.rater or default_rater})
    session.execute(delete(Rating).where(Rating.case_id == case_id, Rating.rater == row.rater))
    session.add(row)
    session.flush()
    return row


def known_length(session: Session, case_id: UUID) -> float | None:
    """Returns the case's seconds of video, or None until it has been analysed."""
    measure = session.get(Measure, (case_id, "duration"))
    return measure.value if measure else None


def check_starts_in_video(start: float, length: float | None) -> None:
    """Refuses an event that starts well after the video's end.

    This catches frames, milliseconds or the time of day given as seconds.
    """
    if length and start > length + LATE_START_SECONDS:
        raise Refusal(f"An event starts at {start:g} s, but the video lasts {length:g} s.")


def checked_span(span: EventSpan, procedure: Procedure, length: float | None) -> EventSpan:
    """Checks an event label, and returns it with the procedure's own spelling of the event."""
    check_starts_in_video(span.start, length)
    return span.model_copy(update={"event": match_name(span.event, procedure.events, "event")})


def save_events(session: Session, case_id: UUID, spans: Sequence[EventSpan]) -> list[EventSpan]:
    """Replaces all of the case's event labels, and returns them in order of time."""
    ordered = sorted(spans, key=lambda span: (span.start, span.end))
    session.execute(delete(EventLabel).where(EventLabel.case_id == case_id))
    rows = [
        {"case_id": case_id, "position": n, **span.model_dump()} for n, span in enumerate(ordered)
    ]
    if rows:
        session.execute(insert(EventLabel), rows)
    return ordered


# Whether a rating, in a query that joins its case, is by that case's own surgeon: under the same
# name, or under that of a key that is bound to them. No model learns from such a rating.
IS_SELF_RATING: ColumnElement[bool] = (
    func.lower(Rating.rater) == func.lower(func.coalesce(Case.surgeon, ""))
) | exists().where(ApiKey.name == Rating.rater, ApiKey.surgeon == Case.surgeon).correlate(
    Rating, Case
)
IS_RATED: ColumnElement[bool] = exists().where(
    Rating.case_id == Case.id, Rating.grs.is_not(None), ~IS_SELF_RATING
)
IS_LABELLED: ColumnElement[bool] = exists().where(EventLabel.case_id == Case.id)
