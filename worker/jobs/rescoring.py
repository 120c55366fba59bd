"""Assesses a procedure's cases with its newly activated model, from their stored features."""

import time
from uuid import UUID

from sqlalchemy import exists, select

from app.queue import reanalyse
from app.tables import Assessment, Case, Job
from worker.findings import assess
from worker.leases import Lease
from worker.pipeline import Pipeline
from worker.stages import Stages
from worker.stored_assessments import save_assessment
from worker.stored_features import load_recording, load_tracks
from worker.stored_models import active_pipeline

TURN_SECONDS = 5  # then other quick jobs get their turn


def run(job: Job, lease: Lease, stages: Stages) -> None:
    pipeline = active_pipeline(lease.service, job.procedure)
    assert pipeline.model
    assessed = exists().where(
        Assessment.case_id == Case.id, Assessment.model_id == pipeline.model.id
    )
    # Newest first, as those are the cases that people are looking at.
    query = (
        select(Case.id).where(Case.procedure == job.procedure, ~assessed).order_by(Case.id.desc())
    )
    if reached := job.options.get("reached"):
        query = query.where(Case.id < UUID(reached))
    with lease.transaction() as session:
        case_ids = session.scalars(query).all()
    turn_ends = time.monotonic() + TURN_SECONDS
    with stages.stage("rescoring", job.progress, 1) as advance:
        done = 0
        while done < len(case_ids) and (not done or time.monotonic() < turn_ends):
            _rescore(case_ids[done], pipeline, lease)
            done += 1
            advance(done / len(case_ids))
    if done < len(case_ids):
        reached = {"reached": str(case_ids[done - 1])}
        progress = job.progress + (1 - job.progress) * done / len(case_ids)
        lease.requeue(options=reached, progress=progress, stage_seconds=stages.seconds)
    else:
        with lease.finishing(stage_seconds=stages.seconds):
            pass


def _rescore(case_id: UUID, pipeline: Pipeline, lease: Lease) -> None:
    tracks = load_tracks(lease.service, pipeline, case_id)
    if tracks.keys() >= pipeline.identities.keys():
        recording = load_recording(
            lease.service, pipeline, case_id, tracks, pipeline.uses_kinematics
        )
        assessed = assess(recording, pipeline.procedure, pipeline.model, str(case_id))
        with lease.transaction() as session:
            save_assessment(session, pipeline, case_id, *assessed)
        return
    with lease.transaction() as session:
        case = session.get(Case, case_id)
        if case and session.get_one(Job, case.job_id).status == "succeeded":
            reanalyse(session, case)  # its features are another extractor's
