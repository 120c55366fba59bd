from datetime import timedelta

from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import update
from typer.testing import CliRunner

from app.cases.retention import remove_old_videos
from app.cases.tables import Case
from app.core.removals import remove_due
from app.core.tables import now
from app.jobs.kinds import QUEUES
from app.jobs.presence import report_alive
from surgiscore.cli import cli
from tests.support.api import both_databases, refusal


@both_databases
def test_retention_removes_old_videos_and_keeps_scores(api, operation):
    done = f"/v1/cases/{api.upload(operation.video.read_bytes())['id']}"
    api.work()
    assessment = api.ok("GET", f"{done}/assessment")
    api.upload(b"still waiting")
    with api.service.transaction() as session:
        session.execute(update(Case).values(created_at=now() - timedelta(31)))
    for days, videos in ((None, 2), (32, 2), (30, 1)):
        api.service.settings.video_retention_days = days
        remove_old_videos(api.service)
        remove_due(api.service)
        assert sum(path.parent.name == "video" for path in api.stored_files()) == videos
    assert api.ok("GET", done)["video_removed_at"]
    assert api.ok("GET", f"{done}/assessment") == assessment


@both_databases
def test_metrics(api):
    api.upload(b"not a video")
    api.work()
    api.upload(b"waiting")
    report_alive(api.service, "one", "training")
    families = text_string_to_metric_families(api.get("/metrics").text)
    values = {
        (s.name.removeprefix("surgiscore_"), *s.labels.values()): s.value
        for f in families
        for s in f.samples
    }
    assert values["queue_depth", "quick"] == values["jobs", "analysis", "failed"] == 1
    assert values["queue_age_seconds", "quick"] > 0
    assert (values["workers", "training"], values["workers", "quick"]) == (1, 0)


def test_readiness_names_what_is_down(api):
    assert refusal(api.get("/readyz"), 503) == "Not available: workers."
    for queue in QUEUES:
        report_alive(api.service, queue, queue)
    api.ok("GET", "/readyz")


def test_the_command_prints_the_version_that_an_assessment_records(api, operation):
    case = api.upload(operation.video.read_bytes())
    api.work()
    recorded = api.ok("GET", f"/v1/cases/{case['id']}/assessment")["version"]
    done = CliRunner().invoke(cli, ["--version"])
    assert (done.exit_code, done.stdout) == (0, f"surgiscore {recorded}\n")
