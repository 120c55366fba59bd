"""Runs a rival in a real thread, between two chosen statements of other work on Postgres."""

from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from itertools import count

from sqlalchemy import event, text

_WAITING = text(
    "SELECT count(*) FROM pg_stat_activity "
    "WHERE datname = current_database() AND wait_event_type = 'Lock'"
)
_BOOKKEEPING = ("FROM api_keys", "INTO audit_entries")


@contextmanager
def interrupted(service, position, rival):
    """Starts `rival` just before the block's statement at `position`, counted from 0.

    The block goes on once the rival has finished, or is waiting for a lock. It is given a list
    that will hold the rival's future, and that stays empty if the block had too few statements.
    """
    positions, started = count(), []

    def before_statement(_connection, _cursor, statement, *_):
        if any(words in statement for words in _BOOKKEEPING) or next(positions) != position:
            return
        started.append(pool.submit(rival))
        while wait(started, 0.01).not_done:
            with service.engine.connect() as connection:
                if connection.scalar(_WAITING):
                    return

    event.listen(service.engine, "before_cursor_execute", before_statement)
    try:
        with ThreadPoolExecutor(1) as pool:
            yield started
    finally:
        event.remove(service.engine, "before_cursor_execute", before_statement)
