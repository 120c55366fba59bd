"""Deleting a case, or its retention ending, leaves no picture: whenever a worker is stopped."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from textwrap import dedent

import pytest
from sqlalchemy import select

from app.cases.retention import remove_old_videos
from app.core.removals import remove_abandoned_staging, remove_due
from app.core.staging import staging_folder
from app.jobs.queue import take_back
from app.jobs.tables import Job
from app.playback import cache
from app.playback.tables import Piece
from tests.support.api import both_databases, refusal
from tests.support.servers import eventually
from tests.support.streaming import download_copy, streaming, thumbnail, waiting, watch_stream
from worker.runtime.streamer import Streamer


def delete(api, case):
    api.ok("DELETE", case)


def end_retention(api, case):
    api.service.settings.video_retention_days = 1e-12
    for chore in (remove_old_videos, remove_due, remove_abandoned_staging):
        chore(api.service)


def assert_no_picture_is_left(api):
    assert [path for path in api.stored_files() if path.parent.name != "features"] == []
    assert not list(api.service.staging.iterdir())
    with api.service.reading() as session:
        assert not session.scalar(select(Piece))


either_removal = pytest.mark.parametrize("remove", [delete, end_retention])


@both_databases
@either_removal
def test_all_goes_though_a_segment_is_being_made(api, bench, remove, monkeypatch):
    with streaming(api.service):
        assert watch_stream(api, bench) and download_copy(api, bench)
        thumbnail(api, bench, 0)
    store = cache.store

    def store_after_the_removal(*arguments):
        remove(api, bench)
        store(*arguments)

    monkeypatch.setattr(cache, "store", store_after_the_removal)
    with ThreadPoolExecutor() as viewer:
        answer = viewer.submit(api.get, f"{bench}/thumbnail?time=4")
        eventually(lambda: waiting(api))
        (streamer := Streamer(api.service)).make_next()
        streamer.close()
        refusal(answer.result(), 404)
    assert_no_picture_is_left(api)


# A worker that is killed as it makes the given call.
KILLED_WORKER = """
    import os, signal, sys
    from unittest.mock import patch
    from uuid import UUID
    from app.core.service import Service
    from app.core.settings import Settings
    from worker.runtime.leases import Lease
    from worker.runtime.runner import run_attempt
    from worker.runtime.streamer import Streamer

    data_dir, call, job_id = sys.argv[1:]
    service = Service(Settings(data_dir=data_dir))
    with patch(call, lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL)):
        if job_id:
            run_attempt(Lease.claim(service, UUID(job_id), "playback"))
        else:
            Streamer(service).make_next()
"""


def kill_worker_at(api, call, job_id=""):
    command = [sys.executable, "-c", dedent(KILLED_WORKER), api.service.settings.data_dir]
    assert subprocess.run([*command, call, job_id], check=False).returncode == -signal.SIGKILL


@either_removal
def test_all_goes_after_workers_were_killed(api, bench, remove):
    api.ok("POST", f"{bench}/playback")
    job_id = api.ok("GET", "/v1/jobs?kind=playback")["items"][0]["id"]
    calls = [
        "app.core.storage._sync",  # with the whole copy in staging
        "worker.runtime.leases.Lease.finishing",  # with the copy stored
    ]
    for call in calls:
        kill_worker_at(api, call, job_id)
        with api.service.transaction() as session:
            take_back(session, Job.kind == "playback", "It was killed.", len(calls))
    with ThreadPoolExecutor() as viewer:
        answer = viewer.submit(api.get, f"{bench}/stream/any/0.ts")
        eventually(lambda: waiting(api))
        kill_worker_at(api, "app.core.storage._sync")
        assert len(list(api.service.staging.iterdir())) == 2
        remove(api, bench)
        refusal(answer.result(), 404)
    assert_no_picture_is_left(api)


def test_a_living_process_keeps_its_staging_folder(service):
    with staging_folder(service.staging) as folder:
        remove_abandoned_staging(service)
        assert folder.exists()
    assert not folder.exists()
