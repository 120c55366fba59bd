"""Extracts a case's signals and assesses it with the active model."""

from contextlib import suppress
from dataclasses import asdict

from sqlalchemy.orm import Session

from app.cases.tables import Case
from app.core.settings import Settings
from app.core.storage import poses_key
from app.jobs.kinds import AnalysisOptions
from app.jobs.tables import Job
from app.playback.copies import copy_awaits_analysis, order_copy
from app.playback.hiding import find_hiding
from app.playback.state import order_stream
from app.playback.withdrawal import withdraw_outdated
from worker.analysis.assessment import assess
from worker.analysis.case import CaseInput
from worker.runtime.leases import Lease
from worker.runtime.stages import Stages, unreported_stage
from worker.store.adaptations import order_adaptation
from worker.store.assessments import is_active, save_assessment
from worker.store.cases import stored_case
from worker.store.models import active_pipeline
from worker.store.playback import Survey, survey_footage
from worker.store.scorers import scored_as
from worker.video.files import VideoError


class _ModelChanged(Exception):
    """Another model became active, or none, before the assessment was stored."""


def run(job: Job, options: AnalysisOptions, lease: Lease, stages: Stages) -> None:
    assert job.case_id
    inputs = stored_case(lease.service, job.case_id)
    while True:
        with suppress(_ModelChanged):
            return _analyse(job, inputs, lease, stages)


def _analyse(job: Job, inputs: CaseInput, lease: Lease, stages: Stages) -> None:
    """Assesses the case and ends the job, or stores nothing and raises `_ModelChanged`."""
    assert job.case_id
    service = lease.service
    with stages.stage("loading", 0, 0):
        pipeline = active_pipeline(service, job.procedure)
    with stages.stage("extracting", 0, 0.99) as advance:
        recording = pipeline.recording(inputs, advance)
    with stages.stage("scoring", 0.99, 1):
        assessed = assess(pipeline, recording, scored_as(service, pipeline.model, job.case_id))
    survey = _survey(job, lease, stages)
    what_ran = asdict(inputs.extraction) if inputs.extraction else {}
    reported = {name: value for name, value in what_ran.items() if value is not None}
    details = {**job.details, **reported, **survey.details}
    if assessed.sequences.playable is None:
        details["unjudged"] = True
    with lease.finishing(stage_seconds=stages.seconds, details=details) as session:
        case = session.get_one(Case, job.case_id)
        if case.job_id != job.id:
            return  # the case's inputs changed meanwhile, and a newer analysis is due
        if not is_active(session, pipeline):
            raise _ModelChanged
        save_assessment(session, pipeline, case.id, recording, assessed)
        if poses := pipeline.exported_poses(recording):
            service.storage.write(poses_key(case.id), poses)
        survey.save(service, case)
        _update_playback(session, case, service.settings)
        order_adaptation(session, service.settings, pipeline.procedure)


def _survey(job: Job, lease: Lease, stages: Stages) -> Survey:
    """Readies the case for playback, so that it can play the moment that it is assessed."""
    with lease.transaction() as session:
        case = session.get_one(Case, job.case_id)
    try:
        with stages.stage("indexing", 1, 1):
            # Its inner stages are not reported, as they would set the progress back.
            return survey_footage(lease.service, case, unreported_stage, "never")
    except VideoError:  # a case can be scored from its stored signals alone
        return Survey({})


def _update_playback(session: Session, case: Case, settings: Settings) -> None:
    """Withdraws the pictures that the new assessment outdates, and orders what waited for it."""
    if copy_awaits_analysis(session, case):
        order_copy(session, case)
    withdraw_outdated(session, case)
    if settings.prepare_playback and (hiding := find_hiding(session, case)):
        order_stream(session, case, hiding)
