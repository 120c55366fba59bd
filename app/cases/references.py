"""Goes between cases' ids and their references, for lists that hold only the ids."""

from collections.abc import Iterable
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.cases.searching import folded
from app.cases.tables import Case


def references_of(session: Session, ids: Iterable[UUID | None]) -> dict[UUID | None, str | None]:
    """Returns the reference of each id that is a case's."""
    query = select(Case.id, Case.reference).where(Case.id.in_({each for each in ids if each}))
    return {row.id: row.reference for row in session.execute(query)}


def cases_with_reference(session: Session, reference: str) -> list[UUID]:
    """Returns the ids of the cases that have this whole reference, in any letter case."""
    wanted = folded(reference)
    holds_it = Case.search_text.contains(wanted, autoescape=True)
    candidates = session.execute(select(Case.id, Case.reference).where(holds_it))
    return [row.id for row in candidates if row.reference and folded(row.reference) == wanted]
