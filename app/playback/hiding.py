"""All that decides what a case's playback hides, and the version that follows from it.

Every picture is made and stored under a version, and only the present version is served. So
nothing has to be withdrawn in time for a change to take effect.
"""

import hashlib
import json
import threading
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata
from itertools import groupby
from uuid import UUID

from cachetools import LRUCache, cached
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.assessments.current import CURRENT_FIRST
from app.assessments.schemas import Coverage, Stretch
from app.assessments.tables import Assessment
from app.cases.setup_schemas import Setup
from app.cases.tables import Case
from app.playback.regions import masked_regions
from app.playback.schemas import HiddenStretch, Region
from app.playback.stretches import union, without
from app.playback.tables import ManualStretch

_RELEASE = metadata.version("surgiscore")  # a new release may hide by new rules


@dataclass(frozen=True)
class Verdict:
    """What an assessment says about which of a case's samples may be shown."""

    assessment_id: UUID
    coverage: Coverage
    unplayable: list[HiddenStretch]
    digest: str  # of its content, so that a new score alone withdraws nothing


@dataclass(frozen=True)
class Hiding:
    """The assessment's verdict on a case, and what people have hidden or released beside it."""

    case: Case
    verdict: Verdict
    regions: list[Region]
    hidden: list[Stretch]  # by an admin or by a report; it prevails over `released`
    released: list[Stretch]

    @cached_property
    def version(self) -> str:
        by_hand = [
            [each.model_dump() for each in part]
            for part in (self.regions, self.hidden, self.released)
        ]
        return _digest([_RELEASE, footage_identity(self.case), self.verdict.digest, by_hand])


def footage_identity(case: Case) -> str:
    """Returns a name that changes with the files that a case plays."""
    views = Setup.model_validate(case.setup or {}).views
    return _digest(views[0].files if views else None)


def find_hiding(session: Session, case: Case) -> Hiding | None:
    """Returns what is hidden in a case, or None while no assessment says what may be shown."""
    current = select(Assessment.id).join(Case).where(Case.id == case.id).order_by(*CURRENT_FIRST)
    assessment_id = session.scalar(current.limit(1))
    if not assessment_id or not (verdict := _read_verdict(session, assessment_id)):
        return None
    in_force = (ManualStretch.case_id == case.id) & ManualStretch.removed_at.is_(None)
    hidden, released = [], []
    for row in session.scalars(select(ManualStretch).where(in_force)):
        if row.kind == "released":
            released.append(Stretch.model_validate(row))
        else:
            hidden.append(Stretch.model_validate(row))
    return Hiding(case, verdict, masked_regions(session, case.id), union(hidden), union(released))


@cached(LRUCache(256), key=lambda _, assessment_id: assessment_id, lock=threading.Lock())
def _read_verdict(session: Session, assessment_id: UUID) -> Verdict | None:
    """Returns None for an assessment from 0.1.0. It is cached, as assessments never change."""
    stored = select(Assessment.result, Assessment.sequences).where(Assessment.id == assessment_id)
    if not (row := session.execute(stored).first()):
        return None  # it was replaced a moment ago
    if (playable := json.loads(row.sequences).get("playable")) is None:
        return None
    coverage = Coverage.model_validate(row.result["coverage"])
    facts = coverage.model_dump(include={"duration_seconds", "sample_rate", "layouts"})
    unplayable = _unplayable(playable, coverage)
    return Verdict(assessment_id, coverage, unplayable, _digest([facts, playable]))


def _unplayable(playable: list[bool], coverage: Coverage) -> list[HiddenStretch]:
    runs, first = [], 0
    for plays, run in groupby(playable):
        stop = first + len(list(run))
        if not plays:
            end = min(stop / coverage.sample_rate, coverage.duration_seconds)
            runs.append(
                HiddenStretch(start=first / coverage.sample_rate, end=end, reasons=["outside"])
            )
        first = stop
    missing = [HiddenStretch(**gap.model_dump(), reasons=["missing"]) for gap in coverage.missing]
    return [*without(runs, missing), *missing]


def _digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]
