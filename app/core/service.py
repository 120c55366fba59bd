"""The connections that every API and worker process holds."""

from contextlib import AbstractContextManager
from functools import cached_property
from typing import TYPE_CHECKING

from sqlalchemy import Connection, Engine, event
from sqlalchemy.orm import Session, sessionmaker

from app.core.database import connect
from app.core.settings import Settings
from app.core.storage import FolderStorage, Storage

if TYPE_CHECKING:
    from celery import Celery


class Service:
    """One process's settings, with its connections to the database, storage and broker."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        settings.create_data_dir()
        self.staging = settings.data_dir / "staging"
        self.staging.mkdir(exist_ok=True)
        self.uploads = settings.data_dir / "uploads"
        self.uploads.mkdir(exist_ok=True)
        self.storage: Storage = FolderStorage(settings.data_dir / "storage", self.staging)
        if settings.storage_url:
            from app.core.s3_storage import S3Storage

            self.storage = S3Storage(settings.storage_url, settings.storage_endpoint)
        self.engine = connect(settings)
        self._sessions = sessionmaker(self.engine, expire_on_commit=False)
        self._readers = _snapshot_sessions(self.engine)
        self._pollers = sessionmaker(self.engine.execution_options(isolation_level="AUTOCOMMIT"))

    def transaction(self) -> AbstractContextManager[Session]:
        """Opens a session that commits when its block ends, or rolls back if the block raises."""
        return self._sessions.begin()

    def reading(self) -> AbstractContextManager[Session]:
        """Opens a session whose queries all see the database as it was at the first of them.

        So a case that is deleted or assessed anew meanwhile is never seen half changed.
        """
        return self._readers.begin()

    def polling(self) -> Session:
        """Opens a session for one frequent query. With no transaction, it saves two round trips."""
        return self._pollers()

    @cached_property
    def celery(self) -> "Celery":
        from app.core.broker import create_celery

        return create_celery(self.settings)


def _snapshot_sessions(engine: Engine) -> sessionmaker[Session]:
    if engine.dialect.name == "postgresql":
        snapshots = engine.execution_options(isolation_level="REPEATABLE READ")
        return sessionmaker(snapshots, expire_on_commit=False)
    sessions = sessionmaker(engine, expire_on_commit=False)

    @event.listens_for(sessions, "after_begin")
    def begin(_session: Session, _transaction: object, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN")  # Python's sqlite3 begins only before a write

    return sessions
