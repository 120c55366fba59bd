"""Puts a person's labels in the place of a stored assessment's detected phases.

They are joined as the assessment is read, so a change of labels shows at once and moves no score.
"""

import hashlib
import threading
from uuid import UUID

from cachetools import LRUCache
from pydantic import BaseModel
from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from app.assessments.current import show_assessment
from app.assessments.phases import phases_of
from app.assessments.schemas import AssessmentOut, Phase
from app.assessments.tables import Assessment
from app.ratings.event_labels import IN_TIME_ORDER
from app.ratings.tables import EventLabel

MOST_REMEMBERED = 100_000  # stretches, over all the phases in the cache

_LABELS = (
    select(EventLabel.event, EventLabel.start, EventLabel.end)
    .where(EventLabel.case_id == bindparam("id"))
    .order_by(*IN_TIME_ORDER)
)


class _StoredRates(BaseModel):
    """Read from stored sequences, whose other and much larger parts are skipped."""

    usable: list[bool]
    rates: dict[str, list[float | None]] = {}


def _stretches_in(phases: list[Phase]) -> int:
    moments = (measure.moments for phase in phases for measure in phase.measures.values())
    return 1 + sum(len(phase.stretches) for phase in phases) + sum(map(len, moments))


# An assessment never changes under its id, so its id and the labels decide the phases.
_remembered: LRUCache[tuple[UUID, bytes], list[Phase]] = LRUCache(MOST_REMEMBERED, _stretches_in)
_lock = threading.Lock()


def with_phases(session: Session, row: Assessment) -> AssessmentOut:
    """Returns the assessment with the phases that people see."""
    shown = show_assessment(row)
    labels = session.execute(_LABELS, {"id": row.case_id}).all()
    # 0.1.0 stored a model's events, but no phases.
    if not labels and (shown.phases_by or not shown.events):
        return shown
    key = row.id, hashlib.sha256(repr(list(map(tuple, labels))).encode()).digest()
    with _lock:
        phases = _remembered.get(key)
    if phases is None:
        rates = _StoredRates.model_validate_json(row.sequences)
        if labels:
            phases = phases_of(labels, shown.coverage, rates)
        else:
            phases = phases_of(shown.events, shown.coverage, rates, shown.unsure)
        with _lock:
            _remembered[key] = phases
    shown.phases, shown.phases_by = phases, "person" if labels else "model"
    return shown
