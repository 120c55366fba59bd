"""Assembles the API."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi_swagger import patch_fastapi

from app.bodies import BodyLimit
from app.problems import PROBLEM_RESPONSES, handle_problems
from app.routes import (
    assessments,
    attachments,
    cases,
    health,
    jobs,
    labels,
    models,
    procedures,
    training,
)
from app.service import Service
from app.sweeper import job_sweeper, storage_sweeper

DESCRIPTION = (
    "Scores surgical skill from video, as feedback in training. "
    "Not a medical device, and not a ground for credentialing."
)


@asynccontextmanager
async def _lifespan(api: FastAPI) -> AsyncIterator[None]:
    sweepers = [api.state.sweeper, storage_sweeper(api.state.service)]
    for sweeper in sweepers:
        sweeper.start()
    yield
    for sweeper in sweepers:
        sweeper.stop()


def create_api(service: Service) -> FastAPI:
    api = FastAPI(
        title="Surgiscore",
        version=version("surgiscore"),
        description=DESCRIPTION,
        lifespan=_lifespan,
        responses=PROBLEM_RESPONSES,
        generate_unique_id_function=lambda route: route.name,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        # The stock pages load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        swagger_ui_oauth2_redirect_url=None,
    )
    api.state.service = service
    api.state.sweeper = job_sweeper(service)
    handle_problems(api)
    api.add_middleware(BodyLimit)
    for resource in (
        cases,
        jobs,
        assessments,
        labels,
        attachments,
        procedures,
        training,
        models,
        health,
    ):
        api.include_router(resource.router)
    patch_fastapi(api, swagger_ui_parameters={"tryItOutEnabled": True, "validatorUrl": None})
    return api
