import json
import signal
from contextlib import closing

import pytest

from surgiscore.client import ApiError
from surgiscore.simulation import simulate_case
from tests.support.clips import write_clip
from tests.support.faults import SETTINGS, Faults, run_with_faults
from tests.support.servers import Redis, eventually
from tests.support.site import Site


def test_faults_on_postgres_and_redis(tmp_path, postgres, redis):
    with Site(
        tmp_path, database_url=postgres.new_database(), broker_url=redis.url, **SETTINGS
    ) as site:
        run_with_faults(Faults(site, postgres, redis), jobs=14, rounds=1)

        redis.close()
        case = site.client.upload(write_clip(tmp_path / "while-down.mp4"))
        assert "broker" in site.client.http.get("/readyz").json()["detail"]
        redis.start()
        site.client.wait(case["job_id"])


def test_faults_when_embedded(tmp_path):
    with Site(tmp_path, **SETTINGS) as site:
        run_with_faults(Faults(site), jobs=6, rounds=1)


def test_a_long_job_hangs_resumes_yields_and_is_cancelled(tmp_path):
    video = write_clip(
        tmp_path / "Jane Doe.mp4", range(4000), fps=0.5, options={"preset": "ultrafast"}
    )
    with Site(tmp_path, **SETTINGS | {"stall_seconds": 20}) as site:
        client = site.client
        case = client.upload(video, surgeon="Dr Secret")
        path = f"/v1/jobs/{case['job_id']}"

        def job():
            return client.request("GET", path)

        def runner():
            return max(site.family("api"), key=lambda process: process.memory_info().rss)

        eventually(lambda: job()["eta_seconds"])
        (tmp_path / "letter.mp4").write_bytes(b"\0Not a video.")
        with pytest.raises(ApiError, match="not a video"):  # not held up by the long job
            client.wait(client.upload(tmp_path / "letter.mp4")["job_id"])
        assert job()["status"] == "running"

        client.request("POST", f"{path}/cancel")
        eventually(lambda: job()["status"] == "cancelled")
        reached = job()["progress"]
        client.request("POST", f"{path}/retry")
        eventually(lambda: job()["progress"] > reached)

        for interruptions, fault in enumerate((signal.SIGSEGV, signal.SIGSTOP), 1):
            reached = job()["progress"]
            runner().send_signal(fault)
            eventually(lambda: job()["interruptions"] == interruptions)  # noqa: B023
            resumed = eventually(
                lambda: (now := job())["stage"] == "extracting" and now["eta_seconds"] and now
            )
            assert resumed["progress"] > 0.9 * reached
        client.request("DELETE", f"/v1/cases/{case['id']}")
        eventually(lambda: not list(site.settings["data_dir"].glob(f"storage/cases/{case['id']}")))

        log = site.log.read_text()
        lines = [json.loads(line) for line in log.splitlines() if line.startswith("{")]
        assert any(
            line.get("job_id") == case["job_id"] and "no progress" in line["message"]
            for line in lines
        )
        assert any("request_id" in line for line in lines)
        assert not any(private in log for private in ("Jane", "Secret", site.key))


def test_a_worker_that_finished_while_redis_was_away_takes_the_next_job(tmp_path, postgres):
    first, second = (simulate_case(tmp_path / f"{n}.mp4", "S", 0.5, 60, n).video for n in range(2))
    with (
        closing(Redis()) as redis,
        Site(
            tmp_path, database_url=postgres.new_database(), broker_url=redis.url, **SETTINGS
        ) as site,
    ):

        def job(case):
            return site.client.request("GET", f"/v1/jobs/{case['job_id']}")

        case = site.client.upload(first, procedure="demo")
        eventually(lambda: job(case)["stage"] == "extracting")
        redis.close()
        eventually(lambda: job(case)["status"] == "succeeded")
        redis.start()
        later = site.client.upload(second, procedure="demo")
        assert eventually(lambda: job(later)["status"] == "succeeded")
