"""Assesses a procedure's cases with the model that is now active, or with none if none is."""

import time
from typing import Any
from uuid import UUID

from sqlalchemy import exists, select

from app.assessments.tables import Assessment, Measure
from app.cases.tables import Case, lock_case
from app.jobs.kinds import RescoringOptions
from app.jobs.queue import reanalyse
from app.jobs.tables import Job
from models.errors import SetupError
from worker.analysis.assessment import assess
from worker.analysis.case import NotExtracted
from worker.analysis.pipeline import Pipeline
from worker.runtime.leases import Lease
from worker.runtime.stages import Stages
from worker.store.assessments import is_active, restore_measures, save_assessment
from worker.store.cases import stored_case
from worker.store.models import active_pipeline
from worker.store.scorers import scored_as
from worker.video.files import VideoError

TURN_SECONDS = 5  # then other quick jobs get their turn


def run(job: Job, options: RescoringOptions, lease: Lease, stages: Stages) -> None:
    pipeline = active_pipeline(lease.service, job.procedure)
    model_id = pipeline.model.id if pipeline.model else None
    assessed = exists().where(
        Assessment.case_id == Case.id, Assessment.model_id == model_id, ~Assessment.outdated
    )
    # An earlier assessment by this model stands, but its measures may have to be ranked again.
    ranked = assessed.where(Measure.case_id == Case.id, Measure.cohort == Assessment.cohort)
    # An analysis may be storing the result of the model that was active until a moment ago.
    being_analysed = exists().where(Job.id == Case.job_id, Job.status == "running")
    query = select(Case.id).where(Case.procedure == job.procedure, ~ranked | being_analysed)
    query = query.order_by(Case.id.desc())  # the newest are those that people are looking at
    if options.reached:
        query = query.where(Case.id < options.reached)
    with lease.transaction() as session:
        case_ids = session.scalars(query).all()
    turn_ends = time.monotonic() + TURN_SECONDS
    with stages.stage("rescoring", job.progress, 1) as advance:
        done = 0
        while done < len(case_ids) and (done == 0 or time.monotonic() < turn_ends):
            with lease.transaction() as session:
                wanted = lock_case(session, case_ids[done]) and is_active(session, pipeline)
                lacking = wanted and not restore_measures(session, case_ids[done], model_id)
            if lacking:
                rescore_case(case_ids[done], pipeline, lease)
            done += 1
            advance(done / len(case_ids))
    if done < len(case_ids):
        reached = RescoringOptions(reached=case_ids[done - 1]).model_dump(mode="json")
        progress = job.progress + (1 - job.progress) * done / len(case_ids)
        lease.requeue(options=reached, progress=progress, stage_seconds=stages.seconds)
    else:
        with lease.finishing(stage_seconds=stages.seconds):
            pass


def rescore_case(case_id: UUID, pipeline: Pipeline[Any], lease: Lease) -> None:
    """Assesses one case from its stored signals, or queues a new analysis if they are lacking."""
    with lease.transaction() as session:
        analysis = session.scalar(select(Case.job_id).where(Case.id == case_id))
    try:
        recording = pipeline.recording(stored_case(lease.service, case_id, decodes="never"))
    except NotExtracted:
        with lease.transaction() as session:
            lock_case(session, case_id)
            case = session.get(Case, case_id)
            if case and session.get_one(Job, case.job_id).status == "succeeded":
                reanalyse(session, case)  # its features are another extractor's
        return
    except (VideoError, SetupError):
        return  # its own analysis reported that, or retention took the video and its scores stand
    assessed = assess(pipeline, recording, scored_as(lease.service, pipeline.model, case_id))
    with lease.transaction() as session:
        if not lock_case(session, case_id) or not is_active(session, pipeline):
            return  # the case was deleted, or a newer rescoring is due
        if session.get_one(Case, case_id).job_id == analysis:  # or else its inputs have changed
            save_assessment(session, pipeline, case_id, recording, assessed)
