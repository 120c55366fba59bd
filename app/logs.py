"""Logging for every process. Logs hold ids, and never keys, names or file names."""

import logging
import os


def configure_logging() -> None:
    level = os.environ.get("SURGISCORE_LOG_LEVEL", "INFO").upper()
    logging.basicConfig(level=level, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    for chatty in ("alembic", "celery", "httpx", "httpx2", "kombu", "timm"):
        logging.getLogger(chatty).setLevel(max(logging.WARNING, logging.root.level))
