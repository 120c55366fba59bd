"""A model needs only the signals that it declares, whatever else the workers can extract."""

from dataclasses import replace
from uuid import UUID

import pytest
from sqlalchemy import update

from app.cases.tables import Case
from app.core.tables import now
from app.training.options import TrainingOptions
from models.extractors import build_extractors
from models.features.extractor import Extractor, sampled_spec
from models.progress import silent_stage
from tests.support.training import SKILLS, activate, add_cases, train
from worker.store.cases import stored_case
from worker.store.procedures import site_method
from worker.store.segmenters import choose_segmenter

COLOUR = Extractor(
    sampled_spec("colour", "v1", 1, ("red", "green", "blue")),
    lambda batch: batch.whole.mean((2, 3)),
)


@pytest.fixture
def change_extractors(monkeypatch):
    def change(edit):
        monkeypatch.setattr(
            "worker.analysis.endoscopy.pipeline.build_extractors",
            lambda *given, **named: edit(build_extractors(*given, **named)),
        )

    return change


def next_version_of(name):
    def raised(extractor):
        spec = replace(extractor.spec, identity=extractor.spec.identity.replace("-v1-", "-v99-"))
        return replace(extractor, spec=spec) if spec.name == name else extractor

    return lambda extractors: [raised(extractor) for extractor in extractors]


def remove_videos(api):
    with api.service.transaction() as session:
        session.execute(update(Case).values(video_removed_at=now()))


@pytest.mark.parametrize("removed", [True, False])
@pytest.mark.parametrize("edit", [lambda listed: [*listed, COLOUR], next_version_of("masks")])
def test_a_model_outlasts_a_signal_that_it_does_not_read(api, change_extractors, edit, removed):
    """These cases' files are no video, so any try at decoding one would fail."""
    cases = add_cases(api)
    model = train(api, cases, SKILLS)
    card = api.ok("GET", model)
    assert list(card["extractors"]) == ["visual", "field", "view"]

    if removed:
        remove_videos(api)
    change_extractors(edit)
    activate(api, model)
    scores = [api.ok("GET", f"{case}/assessment")["grs"]["value"] for case in cases]
    held_out = [each["prediction"] for each in card["cross_validation"]["predictions"]]
    assert scores == pytest.approx(held_out)
    assert api.ok("GET", train(api, cases, SKILLS))["cross_validation"] == card["cross_validation"]


def test_a_listed_extractor_runs_on_new_cases_beside_the_active_model(
    api, change_extractors, operation
):
    def with_colour(listed):
        visual, *others = listed  # narrowed to the width of the generated cases' embedding
        return [replace(visual, run=lambda batch: visual.run(batch)[:, :64]), *others, COLOUR]

    activate(api, train(api, add_cases(api), SKILLS))
    change_extractors(with_colour)
    case = api.upload(operation.video.read_bytes(), procedure="demo")
    api.work()

    assert api.job(case)["status"] == "succeeded"
    assert api.ok("GET", f"/v1/cases/{case['id']}/assessment")["model"]
    colour = stored_case(api.service, UUID(case["id"])).store.read(COLOUR.spec)
    assert (colour.column("red") > colour.column("blue")).tolist() == [False] * 2 + [True] * 18


def test_a_model_refuses_another_version_of_a_signal_that_it_reads(api, change_extractors):
    model = train(api, add_cases(api), SKILLS)
    change_extractors(next_version_of("field"))
    rescoring = api.ok("POST", f"{model}/activate")
    api.work()
    assert (
        "other features than this worker makes (field-v1-1fps-picture-v1)"
        in api.job(rescoring)["error"]
    )


def test_a_model_may_keep_to_the_colour_rule_where_the_detector_is_the_default(api):
    def tool_identity(pipeline):
        return pipeline.identities["tool"]

    api.service.settings.backbone = "dinov2-small"
    method = site_method(api.service, "demo")
    assert "detector" in tool_identity(method.pipeline())
    chosen = choose_segmenter(api.service, method, TrainingOptions(segmenter="cues"), silent_stage)
    pipeline = method.training_pipeline(["tool"], chosen.segmenter, chosen.pinned)
    assert tool_identity(pipeline) == "tool-v1-cues-body-1fps"  # as 0.1.0 stored it
    assert pipeline.identities["masks"] == "masks-v1-cues-1fps"


def test_a_case_whose_video_is_gone_is_not_failed_for_lacking_a_signal(
    api, change_extractors, operation
):
    api.service.settings.prepare_playback = False
    old = api.upload(operation.video.read_bytes(), procedure="demo")
    api.work()
    before = api.ok("GET", f"/v1/cases/{old['id']}/assessment")
    remove_videos(api)
    change_extractors(next_version_of("field"))
    activate(api, train(api, add_cases(api), SKILLS))

    job = api.ok("GET", f"/v1/cases/{old['id']}")["job"]
    assert (job["id"], job["status"]) == (old["job_id"], "succeeded")
    assert api.ok("GET", f"/v1/cases/{old['id']}/assessment") == before
