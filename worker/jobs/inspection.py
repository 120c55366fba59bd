"""An analysis starts on the quick queue, so an unreadable file is reported within seconds."""

from app.tables import Job
from worker.leases import Lease
from worker.stages import Stages
from worker.stored_videos import case_sources


def run(job: Job, lease: Lease, stages: Stages) -> None:
    assert job.case_id
    with stages.stage("inspecting", 0, 0), case_sources(lease.service, job.case_id):
        pass
    lease.requeue(queue="analysis", stage="waiting", stage_seconds=stages.seconds)
