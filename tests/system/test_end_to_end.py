"""From upload to GRS, through the real command, broker and separate worker processes."""

import json
import re
import signal

import psutil
import pytest

from surgiscore.client import ApiError, Client
from surgiscore.simulation import simulate_case, simulate_cohort
from tests.support.site import Site

SECONDS = 16


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    return simulate_cohort(tmp_path_factory.mktemp("cohort"), 3, 4, SECONDS)


@pytest.fixture(params=["embedded", "postgres and redis"])
def site(request, tmp_path):
    for package in ("app", "models", "worker", "migrations"):  # as a user's own folder might have
        (tmp_path / package).mkdir()
        (tmp_path / package / "__init__.py").write_text("raise SystemExit('the wrong package')")
    settings = {}
    if request.param != "embedded":
        settings["database_url"] = request.getfixturevalue("postgres").new_database()
        settings["broker_url"] = request.getfixturevalue("redis").url
        settings["backbone"] = "mobilenetv3"
    with Site(tmp_path, **settings) as site:
        yield site


def test_upload_rate_train_activate_and_score(site, cohort, tmp_path):
    client = site.client
    (tmp_path / "letter.mp4").write_bytes(b"\0Not a video at all.")
    with pytest.raises(ApiError, match="not a video"):
        client.wait(client.upload(tmp_path / "letter.mp4")["job_id"])

    cases = [client.upload(each.video, procedure="demo", surgeon=each.surgeon) for each in cohort]
    for case, simulated in zip(cases, cohort, strict=True):
        client.rate(case["id"], grs=simulated.grs, clearness=simulated.clearness)
        client.label_events(case["id"], simulated.events)
        assert client.wait(case["job_id"])["stage_seconds"].keys() >= {"extracting", "scoring"}
    assert client.assessment(cases[0]["id"])["grs"] is None

    # Training and rescoring must get by on stored features.
    for video in site.settings["data_dir"].glob("storage/cases/*/video/0"):
        video.unlink()
    model = client.train("demo")
    assert model["paths"] == ["visual", "tool", "proxy", "event", "economy"]
    assert model["cross_validation"]["ranking"]["value"] > 0.7 and model["beats_baselines"]
    client.activate(model["id"])
    for case, held_out in zip(cases, model["cross_validation"]["predictions"], strict=True):
        assert client.assessment(case["id"])["grs"]["value"] == pytest.approx(
            held_out["prediction"]
        )
    assert len(list(client.each(f"/v1/cases/{cases[0]['id']}/assessments"))) == 2

    newcomer = simulate_case(tmp_path / "new.mp4", "newcomer", 0.5, SECONDS, seed=500)
    case = client.upload(newcomer.video, procedure="demo")
    client.wait(case["job_id"])
    assessment, sequences = client.assessment(case["id"]), client.sequences(case["id"])
    grs, paths = assessment["grs"], sequences["paths"]
    assert grs["low"] <= newcomer.grs <= grs["high"]
    assert assessment["model"]["synthetic"] and "Synthetic" in assessment["warnings"][0]
    assert {"Dissection", "Closure"} <= {event["event"] for event in assessment["events"]}
    assert list(paths) == model["paths"] and len(sequences["time"]) == SECONDS
    assert sum(p["share"] * sum(p["weighted"]) for p in paths.values()) == pytest.approx(
        grs["value"]
    )
    assert [sum(p["weight"]) for p in paths.values()] == pytest.approx([1] * 5)

    offline = json.loads(
        site.output(
            "analyze", newcomer.video, "--procedure", "demo", "--json", "--report", "report.html"
        )
    )
    report = (tmp_path / "report.html").read_text()
    assert f"{offline['grs']['value']:.1f}" in report and "Synthetic" in report
    assert "data:image/jpeg" in report and not re.search("https?:|<script", report)
    assert offline["grs"] == pytest.approx(grs, abs=0.01)

    if site.embedded:
        (first_key,) = re.findall(r"sgs_\S+", site.log.read_text())
        assert Client(site.url, first_key).request("GET", "/v1/models")["items"][0]["active"]
        assert "Another server" in site.run("serve").stderr
    everyone = [process for name in site.processes for process in site.family(name)]
    for process in site.processes.values():
        process.send_signal(signal.SIGTERM)
    assert [process.wait(60) for process in site.processes.values()] == [0] * len(site.processes)
    alive = psutil.wait_procs(everyone, 10)[1]
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []
