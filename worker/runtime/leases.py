"""A worker's hold on one attempt at a job. Every write is fenced by the attempt's number."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, func, literal, select, update
from sqlalchemy.orm import Session

from app.cases.tables import lock_case
from app.core.database import DatabaseClock, UtcDateTime
from app.core.service import Service
from app.core.tables import now
from app.jobs.queue import IDLE, take_back
from app.jobs.tables import Job


class LeaseLost(Exception):
    """The job was cancelled, deleted or given to another worker."""


@dataclass(frozen=True)
class Lease:
    service: Service
    job_id: UUID
    attempt: int

    @classmethod
    def claim(cls, service: Service, job_id: UUID, queue: str) -> "Lease | None":
        """None if the message was stale or a duplicate."""
        with service.transaction() as session:
            attempt = session.scalar(
                update(Job)
                .where(Job.id == job_id, Job.status == "queued", Job.queue == queue)
                .values(
                    status="running",
                    attempt=Job.attempt + 1,
                    lease_ends=DatabaseClock() + service.settings.lease_seconds,
                    started_at=func.coalesce(Job.started_at, literal(now(), UtcDateTime)),
                )
                .returning(Job.attempt)
            )
        return None if attempt is None else cls(service, job_id, attempt)

    @property
    def _mine(self) -> ColumnElement[bool]:
        return (Job.id == self.job_id) & (Job.attempt == self.attempt) & (Job.status == "running")

    @contextmanager
    def transaction(self, **job_values: Any) -> Iterator[Session]:
        """Writes that happen only while the lease holds. It also renews the lease.

        The job's case is locked too, and first. A deletion takes the two in that order, and the
        other order would deadlock with it.
        """
        with self.service.transaction() as session:
            if case_id := session.scalar(select(Job.case_id).where(Job.id == self.job_id)):
                lock_case(session, case_id)
            self._renew(session, job_values)
            yield session

    def update(self, **job_values: Any) -> None:
        with self.service.transaction() as session:
            self._renew(session, job_values)

    def _renew(self, session: Session, job_values: dict[str, Any]) -> None:
        """Renews the lease and stores the values, or raises `LeaseLost`."""
        renewed = {"lease_ends": DatabaseClock() + self.service.settings.lease_seconds}
        statement = (
            update(Job).where(self._mine, ~Job.cancel_requested).values(renewed | job_values)
        )
        if session.scalar(statement.returning(Job.id)) is None:
            raise LeaseLost

    def finishing(self, **job_values: Any) -> AbstractContextManager[Session]:
        """The result and the job's success are committed together, or not at all."""
        done = {"status": "succeeded", "stage": None, "progress": 1, "finished_at": now()}
        return self.transaction(**done | IDLE | job_values)

    def fail(self, error: str) -> None:
        self.update(status="failed", error=error, finished_at=now(), **IDLE)

    def requeue(self, **job_values: Any) -> None:
        """Give the job up without counting it as a failed attempt."""
        self.update(status="queued", **IDLE | job_values)

    def abandon(self, cause: str) -> None:
        """Settle an attempt that ended with no outcome. Does nothing if it had one."""
        with self.service.transaction() as session:
            take_back(session, self._mine, cause, self.service.settings.max_attempts)
