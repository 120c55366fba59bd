"""A site's detector adapts by itself, in the background, and disturbs no model."""

from uuid import uuid4

import pytest
from sqlalchemy import select, update

from app.assessments.tables import Assessment
from app.cases.tables import Case
from app.core.tables import now
from app.jobs.queue import add_job
from app.training.options import AdaptationOptions, TrainingOptions
from models.instruments.adaptation import Adaptation
from surgiscore.simulation import simulate_case
from tests.support.training import activate
from worker.runtime.leases import Lease
from worker.runtime.runner import run_attempt
from worker.store.models import active_pipeline

PROCEDURE = "laparoscopy"


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("site") / "case.mp4"
    return simulate_case(path, "S", 0.5, 22, seed=3, height=108).video.read_bytes()


@pytest.fixture
def site(api, monkeypatch):
    """Three short cases are enough here. So little learning cannot decide the check."""
    api.service.settings.backbone = "dinov2-small"
    api.service.settings.prepare_playback = False
    monkeypatch.setattr("worker.store.adaptations.LEAST_CASES", 3)
    monkeypatch.setattr("worker.store.adaptations.LEAST_SECONDS", 60)
    monkeypatch.setattr("worker.analysis.endoscopy.tool_examples.LEAST_FRAMES", 4)
    monkeypatch.setattr("worker.store.segmenters.MOST_FRAMES", 9)
    monkeypatch.setattr("models.instruments.adaptation.STEPS", 12)
    monkeypatch.setattr(Adaptation, "adopted", True)
    return api


def add(site, video, count):
    """Each copy ends in its own padding box, as the same bytes would be the same case."""
    copies = (video + b"\0\0\0\x18free" + uuid4().bytes for _ in range(count))
    cases = [site.upload(copy, procedure=PROCEDURE)["id"] for copy in copies]
    site.work()
    return [f"/v1/cases/{case}" for case in cases]


def adaptations(site):
    return site.ok("GET", "/v1/jobs", params={"kind": "adaptation"})["items"]


def masks_identity(site):
    return active_pipeline(site.service, PROCEDURE).identities["masks"]


def train_events(site, cases):
    events = site.ok("GET", f"/v1/procedures/{PROCEDURE}")["events"]
    for case in cases:
        labels = [
            {"event": events[0], "start": 0, "end": 10},
            {"event": events[1], "start": 10, "end": 20},
        ]
        site.ok("PUT", f"{case}/events", json={"events": labels})
    run = site.ok("POST", "/v1/training-runs", json={"procedure": PROCEDURE, "learn": "events"})
    site.work()
    run = site.ok("GET", f"/v1/training-runs/{run['id']}")
    assert run["status"] == "succeeded", run["error"]
    return f"/v1/models/{run['model_id']}"


def stored_assessments(site):
    with site.service.transaction() as session:
        return session.execute(select(Assessment.masks_by, Assessment.cohort)).all()


def test_a_site_adapts_once_and_its_cases_stay_in_one_ranking(site, video):
    shipped = masks_identity(site)
    cases = add(site, video, 2)
    assert not adaptations(site)
    cases += add(site, video, 1)
    (job,) = adaptations(site)
    assert job["status"] == "succeeded", job["error"]
    assert job["details"]["adopted"] and job["details"]["overlap_after"] > 0.5
    adapted = masks_identity(site)
    assert adapted != shipped
    cases += add(site, video, 1)
    assert len(adaptations(site)) == 1 and not site.ok("GET", "/v1/models")["items"]
    ((masks_by, _),) = set(stored_assessments(site))
    assert masks_by == adapted

    model = train_events(site, cases)
    site.service.settings.adapt_to_site = False
    assert masks_identity(site) == shipped
    activate(site, model)
    assert masks_identity(site) == adapted  # from the model's bundle


def test_an_active_model_and_cases_without_video_keep_the_detector_they_had(site, video):
    site.service.settings.adapt_to_site = False
    shipped = masks_identity(site)
    cases = add(site, video, 3)
    assert not adaptations(site)
    activate(site, train_events(site, cases))
    before = [site.ok("GET", f"{case}/assessment")["measures"]["tool_motion"] for case in cases]

    site.service.settings.adapt_to_site = True
    add(site, video, 1)
    assert adaptations(site)[0]["details"]["adopted"]
    assert masks_identity(site) == shipped
    assert {masks_by for masks_by, _ in stored_assessments(site)} == {shipped}
    after = [site.ok("GET", f"{case}/assessment")["measures"]["tool_motion"] for case in cases]
    assert [each["value"] for each in after] == [each["value"] for each in before]

    with site.service.transaction() as session:
        session.execute(update(Case).values(video_removed_at=now()))
    card = site.ok("GET", train_events(site, cases))
    assert "was not used" in card["notes"][0] and len(card["events"]["cases"]) == 3


def test_a_detector_that_fails_its_check_is_not_used_nor_tried_again_at_once(
    site, video, monkeypatch
):
    monkeypatch.setattr(Adaptation, "adopted", False)
    shipped = masks_identity(site)
    add(site, video, 3)
    add(site, video, 1)
    (job,) = adaptations(site)
    assert (job["status"], job["details"]["adopted"]) == ("succeeded", False)
    assert masks_identity(site) == shipped


def claimed_adaptation(site):
    with site.service.transaction() as session:
        job = add_job(session, AdaptationOptions(cases=3), PROCEDURE)
    return Lease.claim(site.service, job.id, job.queue)


def test_it_gives_way_to_a_training_run(site):
    lease = claimed_adaptation(site)
    with site.service.transaction() as session:
        add_job(session, TrainingOptions(), PROCEDURE)
    run_attempt(lease)
    (job,) = adaptations(site)
    assert (job["status"], job["interruptions"]) == ("queued", 0)


def test_it_pauses_while_a_case_is_analysed(site, monkeypatch):
    site.upload(procedure=PROCEDURE)
    analysis, waits = site.claim(), []

    def wait(seconds):
        waits.append(seconds)
        if len(waits) == 3:
            analysis.fail("It has ended.")

    monkeypatch.setattr("worker.jobs.adaptation.sleep", wait)
    run_attempt(claimed_adaptation(site))
    assert len(waits) == 3
    assert "usable frames" in adaptations(site)[0]["error"]
