"""Adapts the instrument detector to a site's video, and measures its earlier cases with it.

It is background work: it pauses while any case is analysed, and gives way to a training run.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from time import monotonic, sleep
from uuid import UUID

from sqlalchemy import select

from app.assessments.tables import Assessment
from app.cases.tables import Case
from app.core.service import Service
from app.core.storage import adapted_detector_key
from app.jobs.tables import Job, JobDetails
from app.procedures.schemas import Procedure
from app.training.options import AdaptationOptions
from models.errors import SetupError
from models.progress import Progress, Stage, part_of
from worker.jobs.rescoring import rescore_case
from worker.runtime.leases import Lease
from worker.runtime.stages import Stages
from worker.store.adaptations import adapted_detector
from worker.store.cases import stored_case
from worker.store.models import active_pipeline
from worker.store.procedures import site_method
from worker.store.segmenters import adapt_to_site
from worker.video.files import VideoError

LOOK_EVERY = 0.5  # seconds, for work that matters more


class _TrainingWaits(Exception):
    """A training run is queued behind this job."""


def run(job: Job, options: AdaptationOptions, lease: Lease, stages: Stages) -> None:
    service = lease.service
    procedure = site_method(service, job.procedure).procedure
    stage = partial(_background_stage, service, stages)
    try:
        if service.settings.adapt_to_site and not adapted_detector(service, procedure):
            _adapt(procedure, lease, stage)
        if adapted_detector(service, procedure):
            with stage("measuring earlier cases", 0.6, 1) as advance:
                _measure_earlier_cases(procedure, lease, advance)
    except _TrainingWaits:
        lease.requeue(stage=None, progress=0, stage_seconds=stages.seconds)
        return
    with lease.finishing(stage_seconds=stages.seconds):
        pass


def _adapt(procedure: Procedure, lease: Lease, stage: Stage) -> None:
    adaptation = adapt_to_site(lease.service, procedure, stage)
    if adaptation.adopted:
        key = adapted_detector_key(lease.job_id)
        lease.service.storage.write(key, adaptation.detector.to_bytes())
    lease.update(
        details=JobDetails(
            adopted=adaptation.adopted,
            overlap_before=round(adaptation.overlap_before, 3),
            overlap_after=round(adaptation.overlap_after, 3),
        )
    )


def _measure_earlier_cases(procedure: Procedure, lease: Lease, on_progress: Progress) -> None:
    """Keeps the site's cases in one ranking. With a model active, they already share its masks."""
    service = lease.service
    tried: set[UUID] = set()
    while not (pipeline := active_pipeline(service, procedure.name)).model:
        measured_otherwise = select(Case.id).join(Assessment, Assessment.case_id == Case.id)
        query = measured_otherwise.where(
            Case.procedure == procedure.name,
            Case.video_removed_at.is_(None),
            Assessment.masks_by.is_distinct_from(pipeline.identities["masks"]),
        )
        with lease.transaction() as session:
            if not (left := set(session.scalars(query)) - tried):
                return
        case_id = max(left)  # the newest, as people are looking at it
        progress = part_of(on_progress, len(tried), len(tried) + len(left))
        tried.add(case_id)
        try:
            pipeline.recording(stored_case(service, case_id), progress)
        except (VideoError, SetupError):
            continue  # it was deleted or changed meanwhile
        if not active_pipeline(service, procedure.name).model:
            rescore_case(case_id, pipeline, lease)


@contextmanager
def _background_stage(
    service: Service, stages: Stages, name: str, start: float, end: float
) -> Iterator[Progress]:
    """A stage that makes way for other work whenever it reports progress."""
    next_look = 0.0

    def advance_when_free(share: float) -> None:
        nonlocal next_look
        advance(share)
        while monotonic() >= next_look:
            if _has_job(service, "training", "queued"):
                raise _TrainingWaits
            if _has_job(service, "analysis", "running"):
                sleep(LOOK_EVERY)
                advance(share)  # a job that stays silent is killed
            else:
                next_look = monotonic() + LOOK_EVERY

    with stages.stage(name, start, end) as advance:
        advance_when_free(0)
        yield advance_when_free


def _has_job(service: Service, kind: str, status: str) -> bool:
    with service.reading() as session:
        query = select(Job.id).where(Job.status == status, Job.kind == kind).limit(1)
        return session.scalar(query) is not None
