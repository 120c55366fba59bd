"""Brings a stored case's videos to a worker."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from uuid import UUID

from sqlalchemy import select

from app.service import Service
from app.storage import video_key
from app.tables import CaseFile
from worker.video.sampler import inspect_videos
from worker.video.source import Source


@contextmanager
def case_sources(service: Service, case_id: UUID) -> Iterator[list[Source]]:
    query = select(CaseFile.position).where(CaseFile.case_id == case_id).order_by(CaseFile.position)
    with service.transaction() as session:
        positions = session.scalars(query).all()
    with ExitStack() as copies:
        keys = (video_key(case_id, position) for position in positions)
        yield inspect_videos(
            [copies.enter_context(service.storage.local_copy(key)) for key in keys]
        )
