"""Many pollers on a large site, while two uploads stream. The clients share the machine."""

import gc
import http.client
import random
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil
import psycopg
import typer

from surgiscore.simulation import simulate_case
from tests.support.servers import Postgres, Redis
from tests.support.site import Site

UPLOAD_MEGABYTES_A_SECOND = 50  # each: together, a gigabit link
# One analysed case, multiplied. The copies' ids are in order of time, as real ones are.
MULTIPLY = """
CREATE TEMP TABLE ids AS SELECT n, (lpad(to_hex(n), 12, '0') || substr(md5(n::text), 1, 20))::uuid AS id
  FROM generate_series(1, {cases}) n;
INSERT INTO models SELECT id, now(), 'laparoscopy', NULL, '{{"synthetic": true, "beats_baselines": true}}'
  FROM ids WHERE n = 1;
INSERT INTO active_models SELECT 'laparoscopy', id FROM models;
INSERT INTO cases (id, created_at, procedure, surgeon, reference, uploaded_by, content_digest, job_id)
  SELECT id, now(), 'laparoscopy', 'S' || n % 200, 'R' || n, 'load', n, id FROM ids;
INSERT INTO case_files SELECT ids.id, position, size, sha256 FROM ids, case_files;
INSERT INTO jobs SELECT (json_populate_record(jobs, json_build_object('id', ids.id, 'case_id', ids.id))).*
  FROM ids, jobs WHERE kind = 'analysis';
INSERT INTO assessments (id, created_at, case_id, model_id, grs, cohort, result, sequences)
  SELECT ids.id, now(), ids.id, (SELECT id FROM models), 7 + 28 * random(), cohort,
    (result::jsonb || '{{"grs": {{"value": 20, "low": 15, "high": 25}}}}')::json, sequences
  FROM ids, assessments;
INSERT INTO measures SELECT ids.id, name, cohort, value FROM ids, measures;
ANALYZE;
"""


def main(cases: int = 100_000, clients: int = 200, seconds: int = 30) -> None:
    with (
        closing(Postgres()) as postgres,
        closing(Redis()) as redis,
        tempfile.TemporaryDirectory() as scratch,
        Site(Path(scratch), database_url=postgres.new_database(), broker_url=redis.url) as site,
    ):
        video = simulate_case(Path(scratch, "case.mp4"), "S", 0.5, 20, 0).video
        site.client.wait(site.client.upload(video)["job_id"])
        site.kill("worker")
        with psycopg.connect(site.settings["database_url"], autocommit=True) as database:
            database.execute(MULTIPLY.format(cases=cases))
            database.execute("VACUUM")
            ids = [
                row[0]
                for row in database.execute("SELECT id FROM cases WHERE reference IS NOT NULL")
            ]
        site.kill("api")  # so that it has no connection or query ready
        site.start_api()
        time.sleep(5)
        gc.freeze()  # a pause of the clients would count against the server
        for name, path in (("jobs", "/v1/jobs/{}"), ("assessments", "/v1/cases/{}/assessment")):
            paths = [path.format(each) for each in random.Random(0).sample(ids, clients)]
            _poll_all(site, name, paths, seconds)


def _poll_all(site: Site, name: str, paths: list[str], seconds: int) -> None:
    queries = [
        "/v1/cases",
        "/v1/cases?surgeon=S7",
        "/v1/cases?reference=R7",
        "/v1/cases?search=r7777",
        "/v1/cases?status=failed",
        "/v1/jobs",
        "/v1/trends?surgeon=S7",
    ]
    before = _processor_seconds(site)
    with ThreadPoolExecutor(len(paths) + 3) as pool:
        uploads = [pool.submit(_stream, site, seconds, f"{name}{n}") for n in range(2)]
        lists = pool.submit(_poll, site, queries, seconds, 0.5)
        polls = [
            pool.submit(_poll, site, [path], seconds, n / len(paths))
            for n, path in enumerate(paths)
        ]
    waits = 1000 * np.concatenate([poll.result() for poll in polls])
    assert [upload.result() for upload in uploads] == [202, 202]
    median, p99 = np.percentile(waits, [50, 99])
    print(f"{len(waits)} polls of {name}, no error: median {median:.0f} ms, p99 {p99:.0f} ms")
    spent = (_processor_seconds(site) - before) / (seconds + 2)
    print(f"  cores busy: API {spent[0]:.2f}, clients {spent[1]:.2f}, all {spent[2]:.2f}")
    for index, query in enumerate(queries):
        own = 1000 * np.array(lists.result()[index :: len(queries)])
        print(f"  {query}: median {np.median(own):.0f} ms, slowest {own.max():.0f} ms", flush=True)


def _processor_seconds(site: Site) -> np.ndarray:
    api, machine = sum(sum(p.cpu_times()[:2]) for p in site.family("api")), psutil.cpu_times()
    return np.array([api, time.process_time(), sum(machine) - machine.idle - machine.iowait])


def _poll(site: Site, paths: list[str], seconds: int, phase: float) -> list[float]:
    """Once a second. A wait counts from when the request was due, so a backlog shows."""
    connection, waits = http.client.HTTPConnection("127.0.0.1", site.port), []
    began = time.monotonic() + 1 + phase
    for turn in range(seconds):
        time.sleep(max(0, began + turn - time.monotonic()))
        connection.request(
            "GET", paths[turn % len(paths)], headers={"Authorization": f"Bearer {site.key}"}
        )
        response = connection.getresponse()
        assert response.status == 200 and response.read()
        waits.append(time.monotonic() - began - turn)
    return waits


def _stream(site: Site, seconds: int, mark: str) -> int:
    def blocks() -> Iterator[bytes]:
        block, began = mark.encode().ljust(1_000_000), time.monotonic()
        for index in range((seconds + 2) * UPLOAD_MEGABYTES_A_SECOND):
            time.sleep(max(0, began + index / UPLOAD_MEGABYTES_A_SECOND - time.monotonic()))
            yield block

    connection = http.client.HTTPConnection("127.0.0.1", site.port)
    connection.request("POST", "/v1/cases", blocks(), {"Authorization": f"Bearer {site.key}"})
    return connection.getresponse().status


if __name__ == "__main__":
    typer.run(main)
