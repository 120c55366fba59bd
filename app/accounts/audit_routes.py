"""The route with which an admin searches the audit log."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any
from uuid import UUID

from fastapi import APIRouter, Depends, Query
from pydantic import AfterValidator
from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from app.accounts.access import Admin
from app.accounts.schemas import AuditEntryOut
from app.accounts.tables import AuditEntry
from app.cases.references import cases_with_reference, references_of
from app.core.errors import Refusal
from app.core.schemas import Name, Page
from app.http.dependencies import Backend
from app.http.paging import Paging, matching
from app.jobs.tables import Job

router = APIRouter(prefix="/v1", tags=["administration"])


def _with_zone(moment: datetime) -> datetime:
    if not 1970 <= moment.year < 3000:
        raise ValueError("its year must lie between 1970 and 2999")
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


Moment = Annotated[datetime, AfterValidator(_with_zone)]


@dataclass
class AuditFilter:
    """The query parameters that narrow the audit log."""

    target_id: UUID | None = None
    key_id: UUID | None = None
    action: Name | None = None
    actor: Annotated[Name | None, Query(description="The name of a key.")] = None
    reference: Annotated[
        Name | None, Query(description="A case's. A deleted case is found only by `target_id`.")
    ] = None
    since: Annotated[Moment | None, Query(description="A day or a time, by default in UTC.")] = None
    before: Annotated[Moment | None, Query(description="The same, but not included.")] = None
    part_of: Annotated[
        UUID | None, Query(description="An export's entry, to list the cases that it held.")
    ] = None

    def query(self, session: Session) -> Select[Any]:
        if self.since and self.before and self.before <= self.since:
            raise Refusal("The period ends before it starts.")
        query = matching(
            select(AuditEntry),
            target_id=self.target_id,
            key_id=self.key_id,
            action=self.action,
            actor=self.actor,
            part_of=self.part_of,
        )
        if self.reference:
            cases = cases_with_reference(session, self.reference)
            their_jobs = select(Job.id).where(Job.case_id.in_(cases))
            query = query.where(AuditEntry.target_id.in_([*cases, *session.scalars(their_jobs)]))
        if self.since:
            query = query.where(AuditEntry.created_at >= self.since)
        if self.before:
            query = query.where(AuditEntry.created_at < self.before)
        if not (self.target_id or self.reference or self.part_of):
            query = query.where(AuditEntry.part_of.is_(None))  # or one export would fill the log
        return query


@router.get("/audit")
def list_audit_entries(
    _: Admin, service: Backend, paging: Paging, filtering: Annotated[AuditFilter, Depends()]
) -> Page[AuditEntryOut]:
    """Who viewed, changed, exported or deleted what, newest first.

    An export of many cases is one entry. A search for a case also finds each export that held it.
    """
    with service.reading() as session:
        page = paging.of(session, filtering.query(session), AuditEntryOut.model_validate)
        references = references_of(session, [entry.target_id for entry in page.items])
    for entry in page.items:
        entry.reference = references.get(entry.target_id)
    return page
