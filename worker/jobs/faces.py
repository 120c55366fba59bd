"""Finds the faces in a video that was scored from a tracker's keypoints, so that it can play."""

from app.cases.tables import Case, lock_case
from app.jobs.kinds import FacesOptions
from app.jobs.tables import Job
from worker.runtime.leases import Lease
from worker.runtime.stages import Stages
from worker.store.playback import survey_footage


def run(job: Job, options: FacesOptions, lease: Lease, stages: Stages) -> None:
    with lease.transaction() as session:
        case = session.get_one(Case, job.case_id)
    survey = survey_footage(lease.service, case, stages.stage, "for_any")  # it stores the faces
    with lease.finishing(stage_seconds=stages.seconds) as session:
        lock_case(session, case.id)
        survey.save(lease.service, case)
