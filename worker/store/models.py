"""Loads a procedure's active model, and keeps it loaded between jobs."""

from functools import lru_cache
from typing import Any
from uuid import UUID

from pydantic import ValidationError

from app.core.service import Service
from app.core.storage import bundle_key
from app.training.card import ModelCard
from app.training.tables import ActiveModel
from models.bundle import Bundle
from models.errors import ModelError
from worker.analysis.pipeline import LoadedModel, Pipeline
from worker.store.adaptations import adapted_detector
from worker.store.procedures import site_method


@lru_cache(maxsize=8)
def load_model(service: Service, model_id: UUID) -> LoadedModel:
    if not (data := service.storage.read(bundle_key(model_id))):
        raise ModelError(f"The bundle of model {model_id} is missing from storage.")
    bundle = Bundle.from_bytes(data)
    try:
        return LoadedModel(model_id, bundle, ModelCard.model_validate(bundle.card))
    except ValidationError:
        raise ModelError("The bundle's model card is malformed.") from None


def active_model(service: Service, procedure_name: str) -> LoadedModel | None:
    with service.transaction() as session:
        active = session.get(ActiveModel, procedure_name)
    return load_model(service, active.model_id) if active else None


def active_pipeline(service: Service, procedure_name: str) -> Pipeline[Any]:
    """Returns the pipeline that assesses the procedure's cases, with its active model if any.

    A model finds instruments as it did when it was trained, whatever the site has adopted since.
    """
    method = site_method(service, procedure_name)
    if model := active_model(service, method.procedure.name):
        return method.pipeline(model)
    return method.training_pipeline((), adapted_detector(service, method.procedure))
