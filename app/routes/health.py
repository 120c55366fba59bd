import logging
from collections.abc import Callable

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse

from app.access import Backend, SiteViewer
from app.checks import CHECKS
from app.errors import Refusal
from app.metrics import render_metrics
from app.schemas.common import Output
from app.service import Service

log = logging.getLogger(__name__)

router = APIRouter(tags=["health"])


class Health(Output):
    status: str = "ok"


@router.get("/healthz")
async def check_alive() -> Health:
    """The process is running."""
    return Health()


@router.get("/readyz")
def check_ready(service: Backend) -> Health:
    """The database, broker, storage and workers all answer. A 503 names those that do not."""
    if down := [name for name, check in CHECKS.items() if not _passes(check, service)]:
        raise Refusal(f"Not available: {', '.join(down)}.", 503)
    return Health()


@router.get("/metrics", response_class=PlainTextResponse)
def read_metrics(_: SiteViewer, service: Backend) -> Response:
    """Prometheus metrics."""
    return Response(render_metrics(service), media_type="text/plain; version=0.0.4")


def _passes(check: Callable[[Service], None], service: Service) -> bool:
    try:
        check(service)
    except Exception as error:
        log.warning("%s failed: %s", check.__name__, type(error).__name__)
        return False
    return True
