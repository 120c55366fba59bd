"""A model's life over HTTP: trained, judged, activated, rolled back, and moved to another site."""

import io
import zipfile
from uuid import UUID
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest

from app.core.database import migrate
from app.core.service import Service
from tests.support.api import Api, refusal
from tests.support.training import SKILLS, activate, add_cases, train
from worker.store.models import load_model


@pytest.fixture
def cases(api):
    return add_cases(api)


def test_the_card_and_the_trend(api, cases):
    model = train(api, cases, SKILLS)
    card = api.ok("GET", model)
    figures = card["cross_validation"]
    assert (
        min(figures[name]["low"] for name in ("spearman", "ranking")) > 0.8 and not card["active"]
    )
    assert card["beats_baselines"] and card["adds_to_duration"]
    assert figures["more_data"]["ratings"] == 4 * figures["more_data"]["surgeons"] > 0
    assert figures["baselines"].keys() == {"duration_only", "mean_rating"}
    assert [entry["surgeon"] for entry in figures["surgeons"]] == ["Dr A", "Dr B", "Dr C"]
    assert card["rater_agreement"]["mean_absolute_difference"] == pytest.approx(1)
    plot = ElementTree.fromstring(api.get(f"{model}/plot").content)
    assert len(plot.findall("{*}circle")) == 12
    ranking = api.ok("GET", model)["cross_validation"]["ranking"]["value"]
    assert plot.findtext("{*}title").endswith(f"Spearman {ranking:.2f}")

    activate(api, model)
    trend = api.ok("GET", "/v1/trends", params={"surgeon": "Dr A", "procedure": "demo"})
    scores = [api.ok("GET", f"{case}/assessment")["grs"] for case in cases]
    assert [point["grs"] for point in trend["cases"]] == scores[::3][::-1]
    assert trend["cohort_quartiles"] is None  # twelve cases, but of only three people


def test_a_model_that_fails_the_baselines_needs_force_and_can_be_rolled_back(api, cases):
    good, bad = train(api, cases, SKILLS), train(api, cases, 1 - SKILLS)
    activate(api, good)
    first = api.ok("GET", f"{cases[0]}/assessment")
    assert "did not beat" in refusal(api.post(f"{bad}/activate"), 409)
    activate(api, bad, force=True)
    forced = api.ok("GET", f"{cases[0]}/assessment")
    assert not forced["model"]["beats_baselines"] and "did not beat" in forced["warnings"][-1]
    assert (
        api.ok("GET", f"{cases[0]}/assessment", params={"model_id": first["model"]["id"]}) == first
    )
    activate(api, good)
    assert api.ok("GET", f"{cases[0]}/assessment") == first


def test_a_model_that_learned_from_kinematics_needs_them(api, cases):
    rows = io.BytesIO()
    np.savetxt(rows, np.random.default_rng(0).random((800, 76)))
    for case in cases:
        attached = api.ok("PUT", f"{case}/kinematics?rate=10", content=rows.getvalue())
        api.ok("POST", f"/v1/jobs/{attached['job_id']}/cancel")
    model = train(api, cases, SKILLS, kinematics=True)
    next(api.service.settings.data_dir.glob(f"storage/{cases[0][4:]}/kinematics*")).unlink()
    activate(api, model)
    assert "this case has none" in api.ok("GET", f"{cases[0]}/assessment")["unscored_reason"]
    api.ok("PUT", f"{cases[0]}/kinematics?rate=10", content=rows.getvalue())
    api.work()
    assert api.ok("GET", f"{cases[0]}/assessment")["grs"]
    assert "14 or 76" in refusal(
        api.put(f"{cases[0]}/kinematics?rate=10", content=b"1 2\n3 4"), 422
    )


def import_bundle(api, bundle, procedure="demo"):
    imported = api.ok("POST", "/v1/models", params={"procedure": procedure}, content=bundle)
    api.work()
    return f"/v1/models/{imported['model_id']}", api.job(imported)["error"]


def test_a_model_moves_to_another_site_without_names(api, cases, tmp_path):
    model = train(api, cases, SKILLS)
    activate(api, model)
    bundle = api.get(f"{model}/bundle").content
    assert b"Dr A" not in zipfile.ZipFile(io.BytesIO(bundle)).read("manifest.json")

    elsewhere = Service(api.service.settings.model_copy(update={"data_dir": tmp_path / "other"}))
    migrate(elsewhere.engine)
    other = Api(elsewhere)
    assert "differs in: sample_rate" in import_bundle(other, bundle, "laparoscopy")[1]
    imported, error = import_bundle(other, bundle)
    their_cases = add_cases(other)
    activate(other, imported)
    here, there = (
        site.ok("GET", f"{own[0]}/assessment") for site, own in ((api, cases), (other, their_cases))
    )
    assert error is None and there["model"]["synthetic"] and not there["model"]["held_out"]
    assert there["grs"]["value"] == pytest.approx(here["grs"]["value"], abs=1)


def test_a_hostile_bundle_writes_and_runs_nothing(api, tmp_path):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("manifest.json", '{"format": 1}')
        archive.writestr("weights.safetensors", f"cos\nmkdir\n(V{tmp_path}/ran\ntR.")  # a pickle
        archive.writestr("../../../escaped", "")
    model, error = import_bundle(api, file.getvalue())
    assert "not a model bundle" in error
    refusal(api.get(model), 404)
    assert not [path for path in tmp_path.rglob("*") if path.name in ("ran", "escaped")]


@pytest.mark.parametrize("fine", [False, True])
def test_a_site_trains_its_tool_segmenter_and_its_cases_are_measured_anew(
    api, operation, monkeypatch, fine
):
    monkeypatch.setattr("models.instruments.segmenter_training.STEPS_WITH_MASKS", 60)
    monkeypatch.setattr("worker.analysis.endoscopy.tool_examples.LEAST_FRAMES", 10)
    case = f"/v1/cases/{api.upload(operation.video.read_bytes(), procedure='demo')['id']}"
    api.work()
    before = api.ok("GET", f"{case}/assessment")
    mask = cv2.imencode(
        ".png", cv2.line(np.zeros((180, 320), np.uint8), (290, 160), (180, 70), 255, 18)
    )[1].tobytes()
    api.ok("PUT", f"{case}/masks/3000", content=mask)
    assert "every 1000 ms" in refusal(api.put(f"{case}/masks/3500", content=mask), 422)
    assert "not a readable PNG" in refusal(api.put(f"{case}/masks/3000", content=mask[:40]), 422)
    api.ok(
        "POST",
        "/v1/training-runs",
        json={"procedure": "demo", "learn": "tools", "fine_masks": fine},
    )
    api.work()
    (card,) = api.ok("GET", "/v1/models")["items"]
    assert card["notes"] == ["The segmenter learned from 18 frames, 1 with a mask."]
    assert load_model(api.service, UUID(card["id"])).bundle.segmenter.fine == fine
    activate(api, f"/v1/models/{card['id']}")
    after = api.ok("GET", f"{case}/assessment")
    assert after["model"]["id"] == card["id"] and after["grs"] is None
    assert after["measures"]["tool_motion"] != before["measures"]["tool_motion"]
    assert after["measures"]["field_clearness"] == before["measures"]["field_clearness"]
