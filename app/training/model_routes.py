"""Routes that show, activate, deactivate, export and import models."""

from functools import partial
from uuid import UUID

from fastapi import APIRouter, Request, Response
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app.accounts.access import Admin, SiteViewer
from app.core.database import upsert
from app.core.errors import Conflict, NotFound, Refusal
from app.core.removals import ABANDONED_SECONDS, schedule_removal
from app.core.schemas import Name, Page
from app.core.storage import bundle_key, model_folder
from app.core.tables import new_id
from app.http.bodies import RawBody, raw_body_of
from app.http.dependencies import Backend, Dispatcher
from app.http.paging import Paging, matching
from app.jobs.kinds import ImportOptions, RescoringOptions
from app.jobs.queue import add_job
from app.procedures.catalogue import find_procedure
from app.training.plot import held_out_plot
from app.training.schemas import ModelJob, ModelOut
from app.training.tables import ActiveModel, Model

router = APIRouter(prefix="/v1/models", tags=["models"])

SVG, ZIP = "image/svg+xml", "application/zip"


@router.get("")
def list_models(
    _: SiteViewer, service: Backend, paging: Paging, procedure: Name | None = None
) -> Page[ModelOut]:
    """Models, newest first."""
    query = matching(select(Model), procedure=procedure)
    with service.reading() as session:
        return paging.of(session, query, partial(_show, session))


@router.get("/{model_id}")
def read_model(model_id: UUID, _: SiteViewer, service: Backend) -> ModelOut:
    """The model's card: what it learned from, and its metrics on surgeons that it had not seen."""
    with service.reading() as session:
        return _show(session, _get(session, model_id))


@router.get("/{model_id}/plot", response_class=Response, responses={200: {"content": {SVG: {}}}})
def plot_model(model_id: UUID, _: SiteViewer, service: Backend) -> Response:
    """The card's held-out scores against the ratings."""
    with service.reading() as session:
        model = _show(session, _get(session, model_id))
        scale = find_procedure(session, model.procedure).scale
    if not model.cross_validation:
        raise NotFound("This model gives no GRS, so there is nothing to plot.")
    return Response(held_out_plot(model.cross_validation, scale, model.synthetic), media_type=SVG)


@router.get("/{model_id}/bundle", response_class=Response, responses={200: {"content": {ZIP: {}}}})
def export_model(model_id: UUID, _: Admin, service: Backend) -> Response:
    """The model as one file, for another site. It names no surgeon and holds no picture."""
    with service.reading() as session:
        _get(session, model_id)
    if not (bundle := service.storage.read(bundle_key(model_id))):
        raise NotFound("The model's bundle is missing from storage.")
    headers = {"Content-Disposition": f'attachment; filename="surgiscore-model-{model_id}.zip"'}
    return Response(bundle, media_type=ZIP, headers=headers)


@router.post("", status_code=202, openapi_extra=raw_body_of(ZIP))
def import_model(
    request: Request,
    _: Admin,
    procedure: Name,
    body: RawBody,
    service: Backend,
    dispatcher: Dispatcher,
) -> ModelJob:
    """Import another site's bundle. The model exists, not active, once the job has checked it."""
    if not body.startswith(b"PK"):
        raise Refusal("The body is not a model bundle.")
    model_id = new_id()
    with service.transaction() as session:
        procedure = find_procedure(session, procedure).name
        schedule_removal(session, model_folder(model_id), ABANDONED_SECONDS)
    service.storage.write(bundle_key(model_id), body)
    with service.transaction() as session:
        job = add_job(session, ImportOptions(model_id=model_id), procedure)
    request.state.audited_ids = {model_id}
    dispatcher.nudge()
    return ModelJob(model_id=model_id, job_id=job.id)


@router.post("/{model_id}/activate", status_code=202)
def activate_model(
    model_id: UUID, _: Admin, service: Backend, dispatcher: Dispatcher, force: bool = False
) -> ModelJob:
    """Make this the procedure's model and rescore its cases. To roll back, name an earlier one.

    Two refusals (409) are overridden by `force=true`. The code `model_not_validated` is for a skill
    model that does not beat the baselines, and its scores then say so. `model_gives_no_score` is
    for a model with no GRS in the place of one that has it.
    """
    with service.transaction() as session:
        model = _show(session, _get(session, model_id))
        if model.cross_validation and not model.beats_baselines and not force:
            raise Conflict(
                "On surgeons that it had not seen, this model did not beat the baselines: it must "
                "be clearly better than the mean rating, and no worse than duration. Rate more "
                "surgeons' cases and train again.",
                code="model_not_validated",
            )
        active = session.get(ActiveModel, model.procedure)
        if not (model.paths or force) and active and _get(session, active.model_id).card.paths:
            raise Conflict(
                "This model gives no GRS, and the active one does. Train a skill model instead.",
                code="model_gives_no_score",
            )
        upsert(session, ActiveModel, procedure=model.procedure, model_id=model.id)
        job = add_job(session, RescoringOptions(), model.procedure)
    dispatcher.nudge()
    return ModelJob(model_id=model.id, job_id=job.id)


@router.post("/{model_id}/deactivate", status_code=202)
def deactivate_model(
    model_id: UUID, _: Admin, service: Backend, dispatcher: Dispatcher
) -> ModelJob:
    """Leave the procedure with no active model, and its cases with their measures and no GRS.

    The model and its assessments are kept, so it can be activated again.
    """
    with service.transaction() as session:
        procedure = _get(session, model_id).procedure
        active = delete(ActiveModel).filter_by(procedure=procedure, model_id=model_id)
        if not session.scalar(active.returning(ActiveModel.model_id)):
            raise Conflict("This model is not active.")
        job = add_job(session, RescoringOptions(), procedure)
    dispatcher.nudge()
    return ModelJob(model_id=model_id, job_id=job.id)


def _get(session: Session, model_id: UUID) -> Model:
    if model := session.get(Model, model_id):
        return model
    raise NotFound("There is no such model.")


def _show(session: Session, model: Model) -> ModelOut:
    active = session.get(ActiveModel, model.procedure)
    is_active = bool(active and active.model_id == model.id)
    return ModelOut(id=model.id, created_at=model.created_at, active=is_active, **dict(model.card))
