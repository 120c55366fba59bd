"""Searches cases, and sums each up with its job and its current score."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Query
from sqlalchemy import Select, exists, select
from sqlalchemy.orm import Session

from app.accounts.tables import ApiKey
from app.assessments.current import CURRENT_FIRST
from app.assessments.tables import Assessment
from app.cases.schemas import CaseOut, CaseSummary, ScoreSummary
from app.cases.scope import visible_cases
from app.cases.searching import folded
from app.cases.tables import Case
from app.core.schemas import Name
from app.http.paging import matching
from app.jobs.tables import Job, JobStatus
from app.ratings.labels import IS_RATED
from app.ratings.tables import Rating


@dataclass
class CaseFilter:
    """The query parameters that narrow a list or an export of cases."""

    procedure: Name | None = None
    surgeon: Name | None = None
    reference: Name | None = None
    search: Annotated[Name | None, Query(description="Part of a reference or surgeon.")] = None
    status: Annotated[JobStatus | None, Query(description="The status of the case's analysis.")] = (
        None
    )
    rated: bool | None = None

    def query(self, key: ApiKey) -> Select[Any]:
        query = matching(
            visible_cases(key),
            procedure=self.procedure,
            surgeon=self.surgeon,
            reference=self.reference,
        )
        if self.search:
            query = query.where(Case.search_text.contains(folded(self.search), autoescape=True))
        if self.status:
            query = query.where(exists().where(Job.id == Case.job_id, Job.status == self.status))
        if self.rated is not None:
            query = query.where(IS_RATED if self.rated else ~IS_RATED)
        return query


Filtering = Annotated[CaseFilter, Depends()]


def current_results(session: Session, cases: Sequence[Case]) -> dict[Any, dict[str, Any]]:
    """Returns the result of each case's current assessment, by the case's id."""
    query = (
        select(Assessment.case_id, Assessment.result)
        .join(Case)
        .where(Case.id.in_([c.id for c in cases]))
    )
    results: dict[Any, dict[str, Any]] = {}
    for case_id, result in session.execute(query.order_by(*CURRENT_FIRST)):
        results.setdefault(case_id, result)
    return results


def summarise(session: Session, key: ApiKey, cases: Sequence[Case]) -> list[CaseSummary]:
    """Returns each case with its job, its current score and whether this key has rated it."""
    jobs = {
        job.id: job
        for job in session.scalars(select(Job).where(Job.id.in_([c.job_id for c in cases])))
    }
    results = current_results(session, cases)
    by_me = select(Rating.case_id).where(Rating.rater == key.name, Rating.case_id.in_(results))
    rated = set(session.scalars(by_me))
    return [
        CaseSummary(
            **dict(CaseOut.model_validate(case)),
            job=jobs[case.job_id],
            score=ScoreSummary.model_validate(results[case.id]) if case.id in results else None,
            rated_by_me=case.id in rated,
        )
        for case in cases
        if case.job_id in jobs  # else it was deleted a moment ago
    ]
