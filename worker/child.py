"""Child processes that start clean and never outlive their parent."""

import multiprocessing
import os
import threading
from collections.abc import Callable
from multiprocessing.process import BaseProcess
from typing import Any

from app.logs import configure_logging

# Never fork: CUDA and database connections do not survive it.
CONTEXT = multiprocessing.get_context("spawn")


def spawn(target: Callable[..., None], *arguments: Any) -> BaseProcess:
    process = CONTEXT.Process(target=_run, args=(target, arguments))
    process.start()
    return process


def _run(target: Callable[..., None], arguments: tuple[Any, ...]) -> None:
    configure_logging()
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    target(*arguments)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
