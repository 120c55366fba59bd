"""Chooses which part of a model scores a case, so that all of one surgeon's cases get the same."""

from uuid import UUID

from sqlalchemy import select

from app.cases.tables import Case
from app.core.service import Service
from worker.analysis.pipeline import LoadedModel


def scored_as(service: Service, model: LoadedModel | None, case_id: UUID) -> str:
    """Returns the id of the case whose held-out members are to assess this one.

    A model names no surgeon, only its training cases. So a surgeon's new case is assessed as one of
    their training cases is, by the members that never saw them. Otherwise their learning curve
    would step where the training cases end.
    """
    own = str(case_id)
    if not model or model.bundle.format == 1:
        return own
    parts = [part.unseen_by for part in (model.bundle.skill, model.bundle.detector) if part]
    surgeon = select(Case.surgeon).where(Case.id == case_id).scalar_subquery()
    same = select(Case.id).where(Case.surgeon == surgeon).order_by(Case.id)
    with service.reading() as session:
        candidates = [own, *map(str, session.scalars(same))]
    # A case whose surgeon was corrected must still not meet a member that learned from it.
    safe = [
        each
        for each in candidates
        if all(unseen_by.get(each) == unseen_by[own] for unseen_by in parts if own in unseen_by)
    ]
    return max(safe, key=lambda each: [each in unseen_by for unseen_by in parts])
