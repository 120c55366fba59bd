"""Extracts a case's features and assesses it with the active model."""

from app.playback import order_playback
from app.tables import Case, Job
from worker.findings import assess
from worker.leases import Lease
from worker.stages import Stages
from worker.stored_assessments import save_assessment
from worker.stored_features import ensure_tracks, load_recording
from worker.stored_models import active_pipeline


def run(job: Job, lease: Lease, stages: Stages) -> None:
    assert job.case_id
    service, details = lease.service, job.details
    with stages.stage("loading", 0, 0):
        pipeline = active_pipeline(service, job.procedure)
    while True:
        with stages.stage("extracting", 0, 0.99) as advance:
            extracted = ensure_tracks(service, pipeline, job.case_id, advance)
        details = details | extracted.details
        with stages.stage("scoring", 0.99, 1):
            recording = load_recording(
                service, pipeline, job.case_id, extracted.tracks, pipeline.uses_kinematics
            )
            assessed = assess(recording, pipeline.procedure, pipeline.model, str(job.case_id))
        # A model activated from here on finds the features stored, and rescores the case itself.
        used, pipeline = pipeline, active_pipeline(service, job.procedure)
        if pipeline.model == used.model:
            break
    with lease.finishing(stage_seconds=stages.seconds, details=details) as session:
        case = session.get_one(Case, job.case_id)
        if case.job_id == job.id:  # else a newer analysis is due
            save_assessment(session, used, case.id, *assessed)
            if service.settings.prepare_playback:
                order_playback(session, case, used.procedure)
