"""The runner: the process in which jobs run. It keeps models loaded from one job to the next."""

import errno
import logging
import os
import signal
from contextlib import suppress
from ctypes import c_bool
from dataclasses import dataclass
from importlib import import_module
from multiprocessing.connection import Connection

from sqlalchemy.exc import InterfaceError, InternalError, OperationalError

from app.core import logs
from app.core.errors import Refusal, StorageUnavailable
from app.core.service import Service
from app.core.settings import Settings
from app.jobs.kinds import JOB_KINDS
from app.jobs.tables import Job
from models.errors import ModelError
from models.hardware.gpu_faults import find_gpu_fault
from worker.runtime.leases import Lease, LeaseLost
from worker.runtime.stages import Report, Stages
from worker.video.files import VideoError

log = logging.getLogger(__name__)

# The last is what Postgres raises once it has ended the transaction of a worker that was frozen.
DATABASE_DOWN = (OperationalError, InterfaceError, InternalError)
OUTAGES = (*DATABASE_DOWN, StorageUnavailable)
# Jobs yield the processor to the API and the streamers, for which a person is waiting. An MP4
# copy gets it only when no score needs it.
NICENESS = {"quick": 5, "analysis": 12, "training": 12, "playback": 19}


class GpuFaultError(Exception):
    """A CUDA error has made this process useless for further work on the GPU."""


@dataclass(frozen=True)
class ReplaceRunner:
    """A runner's last message. Its job, if it had one, is to be tried again in a new runner."""

    reason: str


def serve_jobs(settings: Settings, queue: str, pipe: Connection, lease_lost: c_bool) -> None:
    """Runs each job that arrives on the pipe, until the pipe closes or the GPU fails.

    It sends back a dict for each report of progress, then None when the attempt is over. After a
    CUDA error it sends `ReplaceRunner` instead, and returns.
    """
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)  # the supervisor decides when this process ends
    os.nice(NICENESS[queue])  # before any threads start, as each has its own
    service = Service(settings)

    def report(stage: str, progress: float, eta_seconds: float | None) -> None:
        if lease_lost.value:
            raise LeaseLost
        pipe.send({"stage": stage, "progress": progress, "eta_seconds": eta_seconds})

    try:
        if queue == "analysis":
            _warm_up(settings)
        with suppress(EOFError):
            while True:
                run_attempt(Lease(service, *pipe.recv()), report)
                pipe.send(None)
    except GpuFaultError as fault:
        log.exception("The GPU failed, so this process will be replaced.")
        pipe.send(ReplaceRunner(f"The GPU failed ({fault})."))


def _warm_up(settings: Settings) -> None:
    """Readies the networks and the decoder. What fails here is left for the first job to report."""
    from worker.analysis.runtime import warm_up

    try:
        warm_up(settings)
    except Exception as error:
        _raise_if_gpu_failed(error)
        log.warning("%s", error, exc_info=not isinstance(error, ModelError))


def run_attempt(lease: Lease, report: Report = lambda *_: None) -> None:
    """Runs one attempt at a job, and records its success or failure.

    After an outage or a `GpuFaultError` it records neither, so the job is tried again.
    """
    logs.job_id.set(str(lease.job_id))
    try:
        try:
            with lease.transaction() as session:
                job = session.get_one(Job, lease.job_id)
            _run_step(job, lease, Stages(report, job.stage_seconds))
            log.info("The job's turn on the %s queue is done.", job.queue)
        except (LeaseLost, *OUTAGES):
            raise
        except Exception as error:
            _raise_if_gpu_failed(error)
            lease.fail(explain(error))
    except LeaseLost:
        log.info("The job was cancelled or taken over.")
    except OUTAGES as error:
        log.warning("The job lost the database or the storage: %s", error)


def _raise_if_gpu_failed(error: Exception) -> None:
    if fault := find_gpu_fault(error):
        raise GpuFaultError(fault) from error


def _run_step(job: Job, lease: Lease, stages: Stages) -> None:
    kind = JOB_KINDS[job.kind]
    # Imported when first needed, so a worker that only inspects files never loads PyTorch.
    step = import_module(f"worker.jobs.{kind.steps[job.queue]}")
    step.run(job, kind.options.model_validate(job.options), lease, stages)


def explain(error: Exception) -> str:
    """Logs a job's error, and returns the message that its user may see."""
    if isinstance(error, VideoError | ModelError | Refusal):
        log.info("The job failed: %s", error)
        return str(error)
    log.error("The job failed.", exc_info=error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "The worker's disk is full. Free some space, then retry the job."
    return f"An internal error occurred ({type(error).__name__}). The worker's log has the details."
