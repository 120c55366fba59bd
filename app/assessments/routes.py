"""Routes that give a case's assessments and score sequences."""

from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Query, Response
from sqlalchemy import select

from app.accounts.access import AnyKey
from app.assessments.colleagues import has_enough_colleagues
from app.assessments.current import find_assessment
from app.assessments.downsampling import downsample
from app.assessments.labelled import with_phases
from app.assessments.percentiles import add_percentiles
from app.assessments.schemas import AssessmentOut, Sequences
from app.assessments.tables import Assessment
from app.cases.scope import get_case
from app.core.schemas import Page
from app.http.dependencies import Backend
from app.http.paging import Paging

router = APIRouter(prefix="/v1/cases/{case_id}", tags=["assessments"])


@router.get("/assessment")
def read_assessment(
    case_id: UUID, key: AnyKey, service: Backend, model_id: UUID | None = None
) -> AssessmentOut:
    """The case's assessment by the active model, or by `model_id`.

    A key that is bound to a surgeon gets percentiles only once five other surgeons have cases.
    """
    with service.reading() as session:
        row = find_assessment(session, key, case_id, model_id)
        assessment = with_phases(session, row)
        if not key.surgeon or has_enough_colleagues(session, row.cohort, key.surgeon):
            add_percentiles(session, row.cohort, assessment.measures)
        return assessment


@router.get("/assessments")
def list_assessments(
    case_id: UUID, key: AnyKey, service: Backend, paging: Paging
) -> Page[AssessmentOut]:
    """Every model's assessment of the case, newest first, without percentiles."""
    with service.reading() as session:
        query = select(Assessment).where(Assessment.case_id == get_case(session, key, case_id).id)
        return paging.of(session, query, lambda row: with_phases(session, row))


@router.get("/sequences", response_model=Sequences)
def read_sequences(
    case_id: UUID,
    key: AnyKey,
    service: Backend,
    model_id: UUID | None = None,
    points: Annotated[
        int | None, Query(ge=20, description="Thin to at most this many samples, keeping dips.")
    ] = None,
) -> Response:
    """Each path's score and weight at every sample."""
    with service.reading() as session:
        row = find_assessment(session, key, case_id, model_id)
        stored = row.sequences
    if points:
        stored = downsample(Sequences.model_validate_json(stored), points).model_dump_json()
    return Response(stored, media_type="application/json")
