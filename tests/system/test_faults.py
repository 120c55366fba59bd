import json
import signal

import pytest

from surgiscore.client import ApiError
from tests.support.clips import write_clip
from tests.support.faults import SETTINGS, Faults, run_with_faults
from tests.support.servers import eventually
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
        (tmp_path / "letter.mp4").write_text("Not a video.")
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
