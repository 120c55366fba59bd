import logging
from collections.abc import Callable

from fastapi import APIRouter

from app.access import Backend
from app.checks import CHECKS
from app.errors import Refusal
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
    """The database, broker and storage all answer. A 503 names those that do not."""
    if down := [name for name, check in CHECKS.items() if not _passes(check, service)]:
        raise Refusal(f"Not available: {', '.join(down)}.", 503)
    return Health()


def _passes(check: Callable[[Service], None], service: Service) -> bool:
    try:
        check(service)
    except Exception as error:
        log.warning("%s failed: %s", check.__name__, type(error).__name__)
        return False
    return True
