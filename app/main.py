"""Assembles the API."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

from cachetools import TTLCache
from fastapi import Depends, FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from fastapi_swagger import patch_fastapi

from app.accounts.access import BAD_KEY_MEMORY
from app.accounts.audit import Audit
from app.cases.retention import remove_old_videos
from app.core.removals import remove_abandoned_staging, remove_due
from app.core.service import Service
from app.core.sweeper import Chore, Sweeper
from app.http.bodies import BodyLimit
from app.http.etags import ETags
from app.http.observing import Observing
from app.http.problems import PROBLEM_RESPONSES, describe_problems, handle_problems
from app.http.queries import check_query
from app.jobs.dispatch import announce, prune_embedded_broker
from app.jobs.queue import take_back_expired
from app.playback.cache import forget_unwanted
from app.uploads.method_override import MethodOverride
from app.uploads.resumable import remove_expired_uploads
from app.webhooks.delivery import queue_deliveries, send_deliveries

# Every module of routes, in the order of the API's documentation.
ROUTES = (
    "cases.routes",
    "cases.editing_routes",
    "uploads.routes",
    "jobs.routes",
    "assessments.routes",
    "ratings.routes",
    "ratings.label_routes",
    "cases.attachment_routes",
    "cases.setup_routes",
    "cases.correction_routes",
    "ratings.import_routes",
    "assessments.trend_routes",
    "procedures.routes",
    "training.routes",
    "training.model_routes",
    "webhooks.routes",
    "accounts.routes",
    "accounts.audit_routes",
    "health.routes",
    "playback.stream_routes",
    "playback.routes",
    "playback.hiding_routes",
    "playback.region_routes",
    "comments.routes",
    "ratings.queue_routes",
    "exports.routes",
    "accounts.session_routes",
)
DASHBOARD = Path(__file__).with_name("dashboard")
DESCRIPTION = (
    "Scores surgical skill from video, as feedback in training. "
    "Not a medical device, and not a ground for credentialing."
)


@asynccontextmanager
async def _lifespan(api: FastAPI) -> AsyncIterator[None]:
    service = api.state.service
    cleanup: list[Chore] = [
        remove_old_videos,
        forget_unwanted,
        remove_due,
        remove_abandoned_staging,
        remove_expired_uploads,
        prune_embedded_broker,
    ]
    # Separate threads, so that a slow bucket or receiver holds up no job.
    sweepers = [
        api.state.sweeper,
        Sweeper(service, [queue_deliveries, send_deliveries], 1),
        Sweeper(service, cleanup, service.settings.lease_seconds),
    ]
    for sweeper in sweepers:
        sweeper.start()
    yield
    for sweeper in sweepers:
        sweeper.stop()


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        return describe_problems(super().openapi())


def create_api(service: Service) -> FastAPI:
    api = _Api(
        title="Surgiscore",
        version=version("surgiscore"),
        description=DESCRIPTION,
        lifespan=_lifespan,
        dependencies=[Depends(check_query)],
        responses=PROBLEM_RESPONSES,
        generate_unique_id_function=lambda route: route.name,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        # The stock pages load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        swagger_ui_oauth2_redirect_url=None,
    )
    api.state.service = service
    api.state.sweeper = Sweeper(
        service, [take_back_expired, announce], min(2, service.settings.lease_seconds / 4)
    )
    api.state.bad_keys = TTLCache(10_000, BAD_KEY_MEMORY)
    handle_problems(api)
    api.add_middleware(BodyLimit)
    api.add_middleware(Audit, service)
    api.add_middleware(ETags)
    api.add_middleware(Observing)
    api.add_middleware(MethodOverride)  # the last added is the outermost
    for module in ROUTES:
        api.include_router(import_module(f"app.{module}").router)
    swagger = {"tryItOutEnabled": True, "validatorUrl": None}
    patch_fastapi(api, redirect_from_root_to_docs=False, swagger_ui_parameters=swagger)
    api.mount("/dashboard", StaticFiles(directory=DASHBOARD))
    api.add_route("/", lambda _: FileResponse(DASHBOARD / "index.html"), include_in_schema=False)
    return api
