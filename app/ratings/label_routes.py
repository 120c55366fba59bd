"""Routes for the events that people mark in a case: one label at a time, or as a whole list."""

from uuid import UUID

from fastapi import APIRouter
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.accounts.access import Rater, Viewer
from app.accounts.roles import Role
from app.accounts.tables import ApiKey
from app.cases.scope import get_case
from app.core.errors import Refusal
from app.http.dependencies import Backend
from app.http.etags import IfMatch, check_unchanged
from app.ratings.event_labels import (
    IN_TIME_ORDER,
    IS_PAST_THE_END,
    check_label_count,
    checked_spans,
    replace_all_labels,
    stored_labels,
)
from app.ratings.schemas import EventLabels, EventSpan, LabelList, LabelOut, ListedLabel
from app.ratings.tables import EventLabel

router = APIRouter(prefix="/v1/cases/{case_id}", tags=["ratings and event labels"])


@router.get("/labels")
def list_labels(case_id: UUID, key: Viewer, service: Backend) -> LabelList:
    """The case's event labels, each with its id and its author."""
    with service.reading() as session:
        of_case = EventLabel.case_id == get_case(session, key, case_id).id
        query = select(EventLabel, IS_PAST_THE_END).where(of_case).order_by(*IN_TIME_ORDER)
        labels = [
            ListedLabel(**dict(LabelOut.model_validate(label)), past_the_end=past_the_end)
            for label, past_the_end in session.execute(query)
        ]
    return LabelList(labels=labels)


@router.put("/labels/{label_id}")
def save_label(
    case_id: UUID, label_id: UUID, span: EventSpan, key: Rater, service: Backend
) -> LabelOut:
    """Add an event label under a new UUID of your choice, or change one of your own.

    Sending it again adds nothing, and other labels are never touched.
    """
    with service.transaction() as session:
        case = get_case(session, key, case_id, lock=True)
        (span,) = checked_spans(session, case, [span])
        label = session.get(EventLabel, (case.id, label_id))
        if label:
            _check_may_change(key, label)
        else:
            label = EventLabel(case_id=case.id, id=label_id, author=key.name)
        label.event, label.start, label.end = span.event, span.start, span.end
        session.add(label)
        check_label_count(session, case.id)
    return LabelOut.model_validate(label)


@router.delete("/labels/{label_id}", status_code=204)
def delete_label(case_id: UUID, label_id: UUID, key: Rater, service: Backend) -> None:
    """Remove one's own event label or, as an admin, any. One that is already gone is no error."""
    with service.transaction() as session:
        case = get_case(session, key, case_id, lock=True)
        if label := session.get(EventLabel, (case.id, label_id)):
            _check_may_change(key, label)
            session.delete(label)


@router.get("/events")
def read_events(case_id: UUID, key: Viewer, service: Backend) -> EventLabels:
    """The case's event labels, as PUT takes them. Detected events are in its assessment."""
    with service.reading() as session:
        return _whole_list(session, get_case(session, key, case_id).id)


@router.put("/events")
def label_events(
    case_id: UUID, labels: EventLabels, key: Rater, service: Backend, if_match: IfMatch = None
) -> EventLabels:
    """Replace everybody's event labels of the case. Times are seconds from the first picture.

    Send `If-Match`, so as not to erase a label that was added since you read the list. A label
    that you send back unchanged keeps its id and its author.
    """
    with service.transaction() as session:
        case = get_case(session, key, case_id, lock=True)
        check_unchanged(if_match, _whole_list(session, case.id))
        replace_all_labels(session, case.id, checked_spans(session, case, labels.events), key.name)
        return _whole_list(session, case.id)


def _whole_list(session: Session, case_id: UUID) -> EventLabels:
    labels = stored_labels(session, case_id)
    return EventLabels.model_validate({"events": labels}, from_attributes=True)


def _check_may_change(key: ApiKey, label: EventLabel) -> None:
    if key.role != Role.admin and label.author not in (key.name, None):
        raise Refusal(
            f"Only {label.author}, who marked this event, or an admin may change it.", 403
        )
