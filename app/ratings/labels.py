"""Checks and stores ratings, and says which cases count as rated or as labelled."""

from uuid import UUID

from sqlalchemy import ColumnElement, SQLColumnExpression, delete, exists, func
from sqlalchemy.orm import Session

from app.accounts.tables import ApiKey
from app.cases.tables import Case
from app.core.errors import Refusal
from app.procedures.catalogue import match_name
from app.procedures.schemas import Scale
from app.ratings.event_labels import IS_PAST_THE_END
from app.ratings.schemas import NewRating
from app.ratings.tables import EventLabel, Rating

SUM_TOLERANCE = 0.051  # sheets round to one decimal


def check_may_rate(key: ApiKey) -> None:
    """Refuses a key that is bound to a surgeon, as every case that it sees is that surgeon's."""
    if key.surgeon:
        raise Refusal("A surgeon may not rate their own case.", 403, code="own_case")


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


def is_surgeon_of_case(rater: SQLColumnExpression[str] | str) -> ColumnElement[bool]:
    """Returns whether a rater is the case's own surgeon, in a query that holds the case.

    They are under the same name, or under that of a key that is bound to that surgeon.
    """
    same_name = func.lower(rater) == func.lower(func.coalesce(Case.surgeon, ""))
    bound = exists().where(ApiKey.name == rater, ApiKey.surgeon == Case.surgeon)
    return same_name | bound.correlate(Rating, Case)


IS_SELF_RATING = is_surgeon_of_case(Rating.rater)  # no model learns from such a rating
IS_RATED: ColumnElement[bool] = exists().where(
    Rating.case_id == Case.id, Rating.grs.is_not(None), ~IS_SELF_RATING
)
# One label past the video's end puts the clock of them all in doubt.
HAS_LABEL_PAST_THE_END: ColumnElement[bool] = exists().where(
    EventLabel.case_id == Case.id, IS_PAST_THE_END
)
IS_LABELLED: ColumnElement[bool] = (
    exists().where(EventLabel.case_id == Case.id) & ~HAS_LABEL_PAST_THE_END
)
