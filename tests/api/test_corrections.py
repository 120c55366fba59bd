"""A person corrects where the camera is, and the case is assessed again."""

from uuid import UUID

import pytest
from sqlalchemy import update

from app.cases import correction_routes
from app.cases.tables import Case
from app.core.tables import now
from models.features.backbone import SHIPPED_BACKBONE, WEIGHTS_FILE, find_weights
from tests.support.api import both_databases, refusal
from tests.support.training import SKILLS, activate, add_cases, train


@pytest.fixture
def case(api, operation):
    """The path of an analysed case of 20 s, of which the first 2 are outside."""
    api.service.settings.prepare_playback = False
    uploaded = api.upload(operation.video.read_bytes(), surgeon="A")
    api.work()
    return f"/v1/cases/{uploaded['id']}"


def correct(api, case, start, end, view, headers=None):
    body = {"start": start, "end": end, "view": view}
    return api.post(f"{case}/corrections", json=body, headers=headers)


def stretches(api, case):
    coverage = api.ok("GET", f"{case}/assessment")["coverage"]
    return [
        [(each["start"], each["end"]) for each in coverage[name]]
        for name in ("out_of_body", "through_trocar")
    ]


@both_databases
def test_two_raters_corrections_both_apply_and_each_can_be_withdrawn(api, case):
    first, second = api.key("rater", "First"), api.key("rater", "Second")
    assert stretches(api, case) == [[(0, 2)], []]
    outing = correct(api, case, 6, 10, "outside", first).json()
    correct(api, case, 14, 18, "trocar", second)
    correct(api, case, 0, 2, "inside", second)
    api.work()

    job = api.job(outing)
    assert job["status"] == "succeeded" and "decoder" not in job["details"]
    assert stretches(api, case) == [[(6, 10)], [(14, 18)]]
    measures = api.ok("GET", f"{case}/assessment")["measures"]
    assert measures["time_out_of_body"]["value"] == 4
    sequences = api.ok("GET", f"{case}/sequences")
    hidden = [t for t, ok in zip(sequences["time"], sequences["playable"], strict=True) if not ok]
    assert hidden == [0, 6, 8]
    listed = api.ok("GET", f"{case}/corrections")["items"]
    assert [each["author"] for each in listed] == ["Second", "Second", "First"]

    path = f"{case}/corrections/{outing['id']}"
    assert "author" in refusal(api.delete(path, headers=second), 403)
    api.ok("DELETE", path, headers=first)
    refusal(api.delete(path, headers=first), 404)
    api.work()
    assert stretches(api, case) == [[], [(14, 18)]]


def test_a_correction_that_cannot_be_meant_is_refused_with_its_cause(api, case, monkeypatch):
    assert "after start" in refusal(correct(api, case, 8, 4, "outside"), 422)
    assert "video at 20 s" in refusal(correct(api, case, 8, 800, "outside"), 422)
    assert "2 s apart" in refusal(correct(api, case, 4.5, 5.5, "outside"), 422)
    own = api.key("rater", surgeon="A")
    assert "own case" in refusal(correct(api, case, 4, 8, "outside", own), 403)
    monkeypatch.setattr(correction_routes, "MOST_CORRECTIONS", 0)
    assert "at most" in refusal(correct(api, case, 4, 8, "outside"), 422)
    with api.service.transaction() as session:
        removed = update(Case).where(Case.id == UUID(case.rsplit("/")[-1]))
        session.execute(removed.values(video_removed_at=now()))
    assert "retention" in refusal(correct(api, case, 4, 8, "outside"), 409)
    assert api.ok("GET", f"{case}/corrections")["items"] == []


def test_a_model_that_is_activated_again_scores_the_corrected_case(api):
    cases = add_cases(api)
    first, second = train(api, cases, SKILLS), train(api, cases, SKILLS)
    activate(api, first)
    activate(api, second)
    assert correct(api, cases[0], 10, 20, "trocar").status_code == 202
    api.work()
    activate(api, first)

    assessment = api.ok("GET", f"{cases[0]}/assessment")
    assert first.endswith(assessment["model"]["id"])
    weights = api.ok("GET", f"{cases[0]}/sequences")["paths"]["proxy"]["weight"]
    assert assessment["grs"] and not any(weights[10:20]) and all(weights[20:])


def test_without_the_default_backbone_a_case_is_measured_but_does_not_play(
    api, operation, tmp_path
):
    def provide(backbone):
        weights = find_weights(backbone)
        (folder := tmp_path / "weights" / weights.architecture.timm_name).mkdir(parents=True)
        (folder / WEIGHTS_FILE).symlink_to(weights.path)

    provide(api.service.settings.backbone)
    api.service.settings.weights_dir = tmp_path / "weights"
    case = f"/v1/cases/{api.upload(operation.video.read_bytes())['id']}"
    api.work()
    assert stretches(api, case)[0][0] == (0, 2)
    assert "default backbone's weights" in refusal(api.get(f"{case}/stream.m3u8"), 404)

    provide(SHIPPED_BACKBONE)
    api.ok("POST", f"{case}/stream")
    api.work()
    assert api.ok("GET", f"{case}/stream")["status"] == "ready"
