from functools import partial
from uuid import UUID

from fastapi import APIRouter, Response
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.access import Admin, Backend, Dispatcher, Viewer
from app.database import upsert
from app.errors import Conflict, NotFound
from app.model_plot import held_out_plot
from app.paging import Paging, matching
from app.procedures import find_procedure
from app.queue import add_job
from app.schemas.common import Name, Page
from app.schemas.models import Activation, ModelOut
from app.tables import ActiveModel, Model

router = APIRouter(prefix="/v1/models", tags=["models"])

SVG = "image/svg+xml"


@router.get("")
def list_models(
    _: Viewer, service: Backend, paging: Paging, procedure: Name | None = None
) -> Page[ModelOut]:
    """Models, newest first."""
    query = matching(select(Model), procedure=procedure)
    with service.transaction() as session:
        return paging.of(session, query, partial(_show, session))


@router.get("/{model_id}")
def read_model(model_id: UUID, _: Viewer, service: Backend) -> ModelOut:
    """The model's card: what it learned from, and its figures on surgeons that it had not seen."""
    with service.transaction() as session:
        return _show(session, _get(session, model_id))


@router.get("/{model_id}/plot", response_class=Response, responses={200: {"content": {SVG: {}}}})
def plot_model(model_id: UUID, _: Viewer, service: Backend) -> Response:
    """The card's held-out scores against the ratings."""
    with service.transaction() as session:
        model = _show(session, _get(session, model_id))
        scale = find_procedure(session, model.procedure).scale
    if not model.cross_validation:
        raise NotFound("This model gives no GRS, so there is nothing to plot.")
    return Response(held_out_plot(model.cross_validation, scale, model.synthetic), media_type=SVG)


@router.post("/{model_id}/activate", status_code=202)
def activate_model(
    model_id: UUID, _: Admin, service: Backend, dispatcher: Dispatcher, force: bool = False
) -> Activation:
    """Make this the procedure's model and rescore its cases. An earlier model rolls back.

    A skill model that does not beat the baselines needs `force`, and its scores then say so.
    """
    with service.transaction() as session:
        model = _show(session, _get(session, model_id))
        if model.cross_validation and not model.beats_baselines and not force:
            raise Conflict(
                "On surgeons that it had not seen, this model did not beat the duration-only and "
                "mean-rating baselines. Rate more cases and train again, or pass force=true."
            )
        active = session.get(ActiveModel, model.procedure)
        if not (model.paths or force) and active and _get(session, active.model_id).card["paths"]:
            raise Conflict(
                "This model gives no GRS, and the active one does. Train a skill model instead, "
                "or pass force=true."
            )
        upsert(session, ActiveModel, procedure=model.procedure, model_id=model.id)
        job = add_job(session, "rescoring", model.procedure)
    dispatcher.nudge()
    return Activation(model_id=model.id, job_id=job.id)


def _get(session: Session, model_id: UUID) -> Model:
    if model := session.get(Model, model_id):
        return model
    raise NotFound("There is no such model.")


def _show(session: Session, model: Model) -> ModelOut:
    active = session.get(ActiveModel, model.procedure)
    is_active = bool(active and active.model_id == model.id)
    return ModelOut(id=model.id, created_at=model.created_at, active=is_active, **model.card)
