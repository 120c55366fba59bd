"""Lists what is hidden in a case: by its assessment, and by the workers that judged its frames."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import InstrumentedAttribute, Session

from app.playback.hiding import Hiding
from app.playback.schemas import CoveredArea, HiddenStretch
from app.playback.stretches import overlapping_groups, span, without
from app.playback.tables import Piece


def automatic_stretches(session: Session, hiding: Hiding) -> list[HiddenStretch]:
    """Returns the stretches that are black though nobody hid them, in order."""
    by_frame = map(HiddenStretch.model_validate, _found(session, hiding, Piece.hidden))
    by_sample = without(hiding.verdict.unplayable, hiding.released)
    stretches = []
    for group in overlapping_groups([*by_sample, *by_frame]):
        reasons = sorted({reason for stretch in group for reason in stretch.reasons})
        stretches.append(span(group).model_copy(update={"reasons": reasons}))
    return stretches


def covered_areas(session: Session, hiding: Hiding) -> list[CoveredArea]:
    """Returns the text and insets that were covered, each once for as long as it stays put."""
    by_place = defaultdict(list)
    for area in map(CoveredArea.model_validate, _found(session, hiding, Piece.covered)):
        edges = (round(edge, 2) for edge in area.box.model_dump().values())
        by_place[area.reason, *edges].append(area)
    joined = (span(group) for areas in by_place.values() for group in overlapping_groups(areas))
    return sorted(joined, key=lambda area: area.start)


def _found(session: Session, hiding: Hiding, column: InstrumentedAttribute[Any]) -> Iterator[Any]:
    of_version = (Piece.case_id == hiding.case.id) & (Piece.version == hiding.version)
    for findings in session.scalars(select(column).where(of_version, column.is_not(None))):
        yield from findings
