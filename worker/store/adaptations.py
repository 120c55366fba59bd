"""Decides when the instrument detector is adapted to a site's video, and finds the result.

A procedure's detector is adapted once. Its adaptation jobs are the record of that.
"""

from collections.abc import Sequence
from functools import lru_cache
from uuid import UUID

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.assessments.tables import Measure
from app.cases.tables import Case
from app.core.service import Service
from app.core.settings import Settings
from app.core.storage import adapted_detector_key
from app.jobs.queue import add_job
from app.jobs.tables import UNFINISHED, Job
from app.procedures.schemas import Procedure
from app.training.options import AdaptationOptions
from models.errors import ModelError
from models.features.backbone import SHIPPED_BACKBONE
from models.instruments.adapted import AdaptedDetector

LEAST_CASES, LEAST_SECONDS = 5, 20 * 60


def order_adaptation(session: Session, settings: Settings, procedure: Procedure) -> None:
    """Queues an adaptation if the procedure has enough video, and no adapted detector yet.

    After one that gave none, it waits until there are twice as many cases.
    """
    if not _may_adapt(settings, procedure):
        return
    earlier = _jobs(session, procedure)
    if any(job.status in UNFINISHED or job.details.get("adopted") for job in earlier):
        return
    usable = select(func.count(), func.sum(Measure.value)).join_from(Measure, Case)
    cases, seconds = session.execute(
        usable.where(
            Measure.name == "duration",
            Case.procedure == procedure.name,
            Case.video_removed_at.is_(None),
            Case.shortfall.is_(None),
        )
    ).one()
    needed = max([LEAST_CASES, *(2 * job.options["cases"] for job in earlier)])
    if cases >= needed and seconds >= LEAST_SECONDS:
        add_job(session, AdaptationOptions(cases=cases), procedure.name)


def adapted_detector(service: Service, procedure: Procedure) -> AdaptedDetector | None:
    """Returns the detector that the site has adopted for the procedure, if there is one."""
    if not _may_adapt(service.settings, procedure):
        return None
    with service.transaction() as session:
        adopted = [job.id for job in _jobs(session, procedure) if job.details.get("adopted")]
    return _load(service, adopted[0]) if adopted else None


def _may_adapt(settings: Settings, procedure: Procedure) -> bool:
    has_detector = procedure.in_body and settings.backbone == SHIPPED_BACKBONE
    return settings.adapt_to_site and has_detector and not procedure.synthetic


def _jobs(session: Session, procedure: Procedure) -> Sequence[Job]:
    of_procedure = select(Job).where(Job.kind == "adaptation", Job.procedure == procedure.name)
    return session.scalars(of_procedure.order_by(Job.id)).all()


@lru_cache(maxsize=8)
def _load(service: Service, job_id: UUID) -> AdaptedDetector:
    if not (data := service.storage.read(adapted_detector_key(job_id))):
        raise ModelError(
            f"The detector of adaptation job {job_id} is missing from storage. "
            "Restore it, or set SURGISCORE_ADAPT_TO_SITE to false."
        )
    return AdaptedDetector.from_bytes(data)
