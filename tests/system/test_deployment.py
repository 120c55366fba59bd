"""The ways in which the operations manual says that a site can be set up and looked after."""

import json
import subprocess
import sys
from contextlib import closing
from textwrap import dedent

import httpx
from obstore.store import S3Store

from models.features.backbone import WEIGHTS_FILE, find_weights
from surgiscore.client import Client
from tests.support.compose import (
    ROOT,
    compose_services,
    documented_commands,
    make_checkout,
    start_commands,
)
from tests.support.servers import Bucket, Redis, eventually, free_port, program
from tests.support.site import COMMAND, Site


def test_composes_own_commands_then_backup_and_restore(tmp_path, postgres, operation):
    def follow_the_manual(heading, data_dir, database_url):
        (script,) = documented_commands("backup.md", heading)
        process = start_commands(script, checkout, data_dir, database_url)
        _, errors = process.communicate()
        assert process.returncode == 0, errors

    services = compose_services(checkout := make_checkout(tmp_path))
    variables, database = services["api"]["environment"], postgres.new_database()
    with closing(Redis(services["redis"]["command"][-1])) as redis:
        # Only the addresses differ from the containers'.
        urls = {
            "database_url": variables["SURGISCORE_DATABASE_URL"].replace(
                "postgres:5432/surgiscore", database.split("@")[1]
            ),
            "broker_url": variables["SURGISCORE_BROKER_URL"].replace(
                "redis:6379", f"127.0.0.1:{redis.port}"
            ),
        }
        site = Site(checkout / "site", **urls)
        local = {"0.0.0.0": "127.0.0.1", "8000": str(site.port)}
        with closing(site):
            site.output(*services["migrate"]["command"])
            for name in ("api", "quick-worker", "worker"):
                site.start(name, *(local.get(word, word) for word in services[name]["command"]))
            site.connect()
            eventually(lambda: site.client.http.get("/readyz").is_success)
            subprocess.run(
                [
                    sys.executable,
                    "-c",
                    services["api"]["healthcheck"]["test"][-1].replace("8000", str(site.port)),
                ],
                check=True,
            )
            site.environment |= {"SURGISCORE_URL": site.url, "SURGISCORE_KEY": site.key}
            (case,) = json.loads(site.output("upload", operation.video, "--wait", "--json"))
            assert [line[:2] for line in site.output("doctor").splitlines()] == ["ok"] * 7

            follow_the_manual("Backing up", site.settings["data_dir"], database)

        fresh = postgres.new_database()
        (volume := checkout / "restored/state").mkdir(parents=True)
        follow_the_manual("Restoring", volume, fresh)
        with Site(
            checkout / "restored", database_url=fresh, broker_url=redis.url, queues=()
        ) as restored:
            assert Client(restored.url, site.key).assessment(case["id"]) == case["assessment"]
            (video,) = restored.settings["data_dir"].glob("storage/cases/*/video/0")
            assert video.read_bytes() == operation.video.read_bytes()


def test_doctor_names_each_fault_and_its_remedy(tmp_path):
    closed = free_port()
    urls = {
        "database_url": f"postgresql://a@127.0.0.1:{closed}/b",
        "broker_url": f"redis://127.0.0.1:{closed}",
    }
    done = Site(tmp_path, weights_dir=tmp_path, min_free_bytes=2**60, device="tpu", **urls).run(
        "doctor"
    )
    failed = [line.split()[1] for line in done.stdout.splitlines() if line.startswith("FAILED")]
    assert (done.returncode, failed) == (1, ["database", "broker", "storage", "gpu", "weights"])
    assert "SURGISCORE_WEIGHTS_DIR" in done.stdout and "Traceback" not in done.stderr


def test_workers_share_only_a_bucket(tmp_path, postgres, redis, operation):
    (tmp_path / "bucket").mkdir()
    with closing(Bucket(tmp_path / "bucket")) as bucket:
        shared = {
            "database_url": postgres.new_database(),
            "broker_url": redis.url,
            "storage_url": "s3://surgiscore/site",
            "storage_endpoint": bucket.endpoint,
            "backbone": "mobilenetv3",
        }
        site, elsewhere = (
            Site(tmp_path / "api", queues=(), **shared),
            Site(tmp_path / "worker", **shared),
        )
        site.environment |= bucket.credentials
        elsewhere.environment |= bucket.credentials
        options = {name.lower(): value for name, value in bucket.credentials.items()}
        store = S3Store(
            "surgiscore", endpoint=bucket.endpoint, client_options={"allow_http": True}, **options
        )
        with site, closing(elsewhere):
            elsewhere.start("worker", "worker")
            case = site.client.upload(operation.video)
            site.client.wait(case["job_id"])
            video, ranged = f"/v1/cases/{case['id']}/video", {"Range": "bytes=4-7"}
            eventually(lambda: site.client.http.get(video, headers=ranged).content == b"ftyp")
            assert site.client.assessment(case["id"])["coverage"]["usable_samples"] == 9
            segment = f"/v1/cases/{case['id']}/stream/any/2.ts"
            assert site.client.http.get(segment, timeout=60).content[:1] == b"G"  # as in MPEG-TS
            stored = {each["path"].split(".")[-1] for each in store.list("site/cases").collect()}
            assert stored >= {"mp4", "ts", "safetensors"}
            assert not list(tmp_path.glob("*/state/storage"))
            site.client.request("DELETE", f"/v1/cases/{case['id']}")
            assert store.list("site/cases").collect() == []


def in_namespace(flags, script, site, *arguments):
    unshare = [program("unshare"), "--map-root-user", *flags]
    if subprocess.run([*unshare, "true"], check=False, capture_output=True).returncode:
        program("user namespaces")  # skips, or in CI fails
    command = [*unshare, "sh", "-ec", dedent(script), COMMAND, *map(str, arguments)]
    done = subprocess.run(
        command, env=site.environment, cwd=site.folder, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_job_needs_no_network_and_tries_none(tmp_path, operation):
    weights = find_weights("resnet18")  # through OpenVINO, which has telemetry of its own
    (folder := tmp_path / "weights" / weights.architecture.timm_name).mkdir(parents=True)
    (folder / WEIGHTS_FILE).symlink_to(weights.path)
    site = Site(tmp_path, backbone="resnet18", weights_dir=folder.parent)
    site.environment = {
        k: v for k, v in site.environment.items() if k != "CI" and "proxy" not in k.lower()
    }
    site.environment |= {"HOME": str(tmp_path), "HF_HOME": str(tmp_path / "hub")}
    script = f"""
        {program("ip", "/usr/sbin", "/sbin")} link set lo up
        export SURGISCORE_KEY=$("$0" keys create --role admin)
        "$0" serve >log 2>&1 &
        trap 'kill $!' EXIT
        until grep -q 'is at' log; do sleep 0.2; done
        "$0" upload "$1" --wait --json >result
        nstat --ignore --zeros --noupdate
    """
    counters = in_namespace(["--net"], script, site, operation.video).splitlines()
    (result,) = json.loads((tmp_path / "result").read_text())
    assert result["assessment"]["coverage"]["samples"] == 10
    # The kernel counts every packet that had no route, and every datagram, such as a DNS query.
    counts = dict(line.split()[:2] for line in counters if not line.startswith("#"))
    assert int(counts["TcpActiveOpens"]) > 0
    assert [counts[name] for name in ("IpOutNoRoutes", "Ip6OutNoRoutes", "UdpOutDatagrams")] == [
        "0"
    ] * 3


def test_a_full_disk_gives_a_clear_error_and_corrupts_nothing(tmp_path):
    site = Site(tmp_path, min_free_bytes=0)
    (tmp_path / "fill.py").write_text(
        dedent("""
        import sqlite3
        from app.core.settings import Settings
        from surgiscore.commands.server import open_service
        from tests.support.api import Api, refusal

        api = Api(service := open_service(Settings()))
        kept = api.upload(b"kept")
        too_much = api.post("/v1/cases", content=iter([bytes(9_000_000)]))
        assert "disk is full" in refusal(too_much, 507)
        assert [path.read_bytes() for path in api.stored_files()] == [b"\\0kept"]
        filler = service.settings.data_dir / "filler"
        try:
            filler.write_bytes(bytes(9_000_000))
        except OSError:
            rating = api.post(f"/v1/cases/{kept['id']}/ratings", json={"grs": 9})
        assert "disk is full" in refusal(rating, 507)
        filler.unlink()
        api.upload(b"after")
        assert len(api.ok("GET", "/v1/cases")["items"]) == 2
        database = sqlite3.connect(service.settings.sqlite_file)
        print(database.execute("PRAGMA integrity_check").fetchall())
        """)
    )
    site.environment["PYTHONPATH"] = str(ROOT)
    script = 'mkdir state; mount -t tmpfs -o size=8m tmpfs state; "$1" fill.py'
    assert in_namespace(["--mount"], script, site, sys.executable) == "[('ok',)]\n"


def test_several_api_processes_share_the_port_and_their_metrics(postgres, redis, tmp_path):
    settings = {"database_url": postgres.new_database(), "broker_url": redis.url}
    with Site(tmp_path, queues=(), api_processes=2, **settings) as site:

        def ask():
            return httpx.get(f"{site.url}/v1/jobs", headers=site.client.http.headers, timeout=60)

        first = site.family("api")[0]
        first.suspend()
        assert ask().is_success  # so by the other
        first.resume()
        (other,) = (p for p in site.family("api") if "spawn_main" in " ".join(p.cmdline()))
        other.kill()
        assert ask().is_success
        counted = 'surgiscore_request_seconds_count{route="list_jobs",status="2xx"} 2.0'
        eventually(lambda: counted in site.client.http.get("/metrics").text, 10)
        eventually(lambda: "API process 2 ended" in site.log.read_text())
