"""Caches statistics of large cohorts. They hardly move in a minute, and pollers ask often."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from cachetools import TTLCache
from sqlalchemy.orm import Session

LARGE = 200  # cases

T = TypeVar("T")

_remembered: TTLCache[Hashable, Any] = TTLCache(maxsize=500, ttl=60)
_lock = threading.Lock()


def cohort_values(session: Session, name: Hashable, read: Callable[[], tuple[int, T]]) -> T:
    """Returns a cohort's values, from the cache if the cohort is large and was read lately.

    `read` gives the cohort's size and its values. One caller runs it while the rest wait.
    """
    key = session.get_bind(), name
    with _lock:
        values: T | None = _remembered.get(key)
        if values is None:
            size, values = read()
            if size >= LARGE:
                _remembered[key] = values
    return values
