"""Checks on what the service depends on. Each raises if its part does not work."""

from collections.abc import Callable

from sqlalchemy import select

from app.limits import check_size
from app.service import Service
from app.tables import Job


def check_database(service: Service) -> None:
    with service.transaction() as session:
        session.execute(select(Job.id).limit(1))


def check_broker(service: Service) -> None:
    with service.celery.connection_for_write() as connection:
        connection.ensure_connection(max_retries=0)


def check_storage(service: Service) -> None:
    check_size(service, 0, 0)
    service.storage.write("health/probe", b"ok")


CHECKS: dict[str, Callable[[Service], None]] = {
    "database": check_database,
    "broker": check_broker,
    "storage": check_storage,
}
