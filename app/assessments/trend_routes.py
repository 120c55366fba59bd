"""Routes that give each surgeon's scores over time."""

from datetime import date, datetime
from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Query
from pydantic import Field
from sqlalchemy import func, select

from app.accounts.access import Viewer
from app.assessments.colleagues import LEAST_COLLEAGUES, quartiles_of_colleagues
from app.assessments.schemas import Interval
from app.assessments.tables import Assessment
from app.cases.scope import check_surgeon, visible_cases
from app.cases.tables import Case
from app.core.schemas import Name, Output
from app.http.dependencies import Backend
from app.http.paging import matching
from app.procedures.catalogue import find_procedure
from app.training.tables import ActiveModel, Model

router = APIRouter(prefix="/v1", tags=["trends"])

MOST_POINTS = 1000


class TrendPoint(Output):
    case_id: UUID
    reference: str | None
    performed_on: date | None = Field(description="The operation's day, if the case has one.")
    created_at: datetime = Field(description="When it was uploaded.")
    date: Annotated[
        date,
        Field(
            description="Where the point is placed: at `performed_on` or, failing that, at the "
            "upload. Do not show it as the operation's day."
        ),
    ]
    grs: Interval


class Trend(Output):
    model_id: UUID | None = Field(default=None, description="Null while no model is active.")
    synthetic: bool = False
    beats_baselines: bool = False
    cases: list[TrendPoint] = Field(description=f"The newest {MOST_POINTS}, in order of date.")
    cohort_quartiles: list[float] | None = Field(
        description="The quartiles of the other surgeons' mean scores, smoothed and rounded so "
        f"that none is one person's. Null until {LEAST_COLLEAGUES} other surgeons have scores."
    )


class SurgeonOut(Output):
    surgeon: str
    cases: int


@router.get("/surgeons")
def list_surgeons(key: Viewer, service: Backend, procedure: Name | None = None) -> list[SurgeonOut]:
    """The surgeons whom cases name, in order of name."""
    named = matching(visible_cases(key), procedure=procedure).where(Case.surgeon.is_not(None))
    query = named.with_only_columns(Case.surgeon, func.count().label("cases")).group_by(
        Case.surgeon
    )
    with service.reading() as session:
        return [
            SurgeonOut.model_validate(row) for row in session.execute(query.order_by(Case.surgeon))
        ]


@router.get("/trends")
def read_trend(
    key: Viewer,
    service: Backend,
    surgeon: Annotated[Name, Query()],
    procedure: Name = "laparoscopy",
) -> Trend:
    """A surgeon's scores over time, all by the procedure's active model."""
    check_surgeon(key, surgeon)
    with service.reading() as session:
        definition = find_procedure(session, procedure)
        if not (active := session.get(ActiveModel, definition.name)):
            return Trend(cases=[], cohort_quartiles=None)
        card = session.get_one(Model, active.model_id).card
        scored = (Assessment.model_id == active.model_id) & Assessment.grs.is_not(None)
        scores = select(
            Case.id, Case.reference, Case.performed_on, Case.created_at, Assessment.result["grs"]
        ).join(Assessment)
        rows = session.execute(
            scores.where(scored, Case.surgeon == surgeon)
            .order_by(Case.id.desc())
            .limit(MOST_POINTS)
        ).all()
        quartiles = quartiles_of_colleagues(session, active.model_id, definition.scale, surgeon)
    points = (
        TrendPoint(
            case_id=id_,
            reference=reference,
            performed_on=performed_on,
            created_at=uploaded,
            date=performed_on or uploaded.date(),
            grs=grs,
        )
        for id_, reference, performed_on, uploaded, grs in rows
    )
    return Trend(
        model_id=active.model_id,
        synthetic=card.synthetic,
        beats_baselines=card.beats_baselines,
        cases=sorted(points, key=lambda point: (point.date, point.case_id)),
        cohort_quartiles=quartiles,
    )
