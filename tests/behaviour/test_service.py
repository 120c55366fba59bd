"""Open surgery through the API: views, keypoints, training, and playback."""

import csv
import io
import json
import subprocess
import sys
from datetime import timedelta

import av
import cv2
import numpy as np
import pytest
import torch
from pytest import approx
from sqlalchemy import update

from app.cases.retention import remove_old_videos
from app.cases.tables import Case
from app.core.removals import remove_due
from app.core.settings import Settings
from app.core.tables import now
from app.procedures.catalogue import built_in
from app.sheets.keypoints import read_keypoints
from models.behaviour.clips import clip_samples
from models.behaviour.tracking.camera_shift import camera_shift
from tests.support.api import both_databases, refusal
from tests.support.clips import write_clip
from tests.support.hands import BLUE_GLOVE, FACE, RIGHT_HAND, SKIN, portrait, table, with_hand
from tests.support.site import COMMAND
from tests.support.streaming import download_copy, streaming, thumbnail, watch_stream
from tests.support.suturing import FPS, as_csv, camera, suturing
from tests.support.training import activate
from worker.analysis.case import CaseInput
from worker.analysis.methods import method_for

OPEN = "open-suturing"
CAMERAS = [camera(-0.3), camera(0.3)]
needs_mediapipe = pytest.mark.skipif(sys.version_info >= (3, 13), reason="It has no such wheel.")
CRISP = {"crf": "18", "preset": "ultrafast"}


def hand_at(seconds):
    return RIGHT_HAND * 1.6 + [0.08 * np.sin(seconds), 0.12 + 0.1 * np.sin(2 * seconds), 0]


def film(path, lens, start=0.0, colour=SKIN, seconds=3):
    def draw(number):
        return with_hand(table(), lens.pixels(hand_at(start + number / 10)), colour)

    return write_clip(path, range(10 * seconds), fps=10, draw=draw, options=CRISP)


def calibration(lens):
    return {name: value.tolist() for name, value in vars(lens).items()}


def send(api, *contents, setup=None, **details):
    files = [("video", (str(n), content)) for n, content in enumerate(contents)]
    query = {"procedure": OPEN, **details} | ({"setup": json.dumps(setup)} if setup else {})
    case = api.ok("POST", "/v1/cases", files=files, params=query)
    api.work()
    return f"/v1/cases/{case['id']}"


def playback_frames(api, case):
    with av.open(io.BytesIO(download_copy(api, case))) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


@pytest.fixture(scope="module")
def two_views(tmp_path_factory):
    """The second camera started 0.3 s early, which falls between two samples."""
    folder = tmp_path_factory.mktemp("views")
    return [film(folder / f"{n}.mp4", CAMERAS[n], -0.3 * n).read_bytes() for n in range(2)]


@needs_mediapipe
@both_databases
def test_two_views_with_an_offset_become_3d_tracks(api, two_views):
    views = [{"calibration": calibration(CAMERAS[n]), "offset": -0.3 * n} for n in range(2)]
    case = send(api, *two_views, setup={"views": views})
    assessment = api.ok("GET", f"{case}/assessment")
    found = assessment["behaviour"]
    assert found["geometry"] == "3d" and found["reprojection_error"] < 5
    assert found["bone_variation"] < 0.15
    assert found["seen"]["right_hand"] > 0.8 and found["seen"]["left_hand"] == 0
    assert assessment["grs"] is None and "left hand was seen 0%" in assessment["unscored_reason"]
    times, _, joints = read_keypoints(api.get(f"{case}/poses").content)["right_hand"]
    assert joints.mean(1) == approx(np.array([hand_at(t).mean(0) for t in times]), abs=0.025)
    assert len(api.ok("GET", f"{case}/sequences")["tracks"]["right_hand"][3]) == 3


@needs_mediapipe
def test_several_videos_need_a_set_up_and_a_new_one_decodes_nothing_again(api, two_views):
    case = send(api, *two_views)
    assert "must put each in a view" in api.ok("GET", case)["job"]["error"]

    def set_up(**setup):
        job = api.ok("PUT", f"{case}/setup", json=setup)
        assert "no assessment" in refusal(api.get(f"{case}/assessment"), 404)
        api.work()
        return api.job(job)

    assert set_up(views=[{"files": [0, 1]}])["details"]["decoder"] == "cpu"
    assert api.ok("GET", f"{case}/assessment")["coverage"]["duration_seconds"] == approx(6)
    set_up(views=[{}, {}])
    assert "1 of 2 views" in api.ok("GET", f"{case}/assessment")["warnings"][0]

    api.service.settings.video_retention_days = 1
    with api.service.transaction() as session:
        session.execute(update(Case).values(created_at=now() - timedelta(2)))
    remove_old_videos(api.service)
    remove_due(api.service)
    assert set_up(views=[{}, {}], dominant_hand="Left")["status"] == "succeeded"
    assert api.ok("GET", f"{case}/assessment")["behaviour"]["dominant_hand"] == "left"
    moved = {"views": [{}, {"offset": 1}]}
    assert "was removed" in refusal(api.put(f"{case}/setup", json=moved), 409)
    for_4k = [{"calibration": calibration(camera(a, (3840, 2160)))} for a in (0, 1)]
    assert "View 1 is 640x480" in set_up(views=for_4k)["error"]


@pytest.mark.parametrize(
    ("procedure", "setup", "cause"),
    [
        ("laparoscopy", "{}", "for open surgery"),
        (OPEN, "{views", "not JSON"),
        (OPEN, '{"views": [{}, {}]}', "more files than the case's 1"),
        (OPEN, '{"views": [{"offset": 2}]}', "sets the clock"),
        (OPEN, '{"stitch_times": [9, 3]}', "must rise"),
        (OPEN, '{"view": []}', '"view" of "setup" is not known'),
    ],
)
def test_a_wrong_set_up_is_refused_and_nothing_is_kept(api, procedure, setup, cause):
    query = {"procedure": procedure, "setup": setup}
    assert cause in refusal(api.post("/v1/cases", content=b"\0", params=query), 422)
    assert not api.stored_files()


@needs_mediapipe
def test_a_hand_in_a_blue_glove_is_found_offline_too(tmp_path):
    video = film(tmp_path / "glove.mp4", CAMERAS[0], colour=BLUE_GLOVE)
    (setup := tmp_path / "setup.json").write_text('{"views": [{"head_mounted": true}]}')
    command = [COMMAND, "analyze", video, "--procedure", OPEN, "--setup", setup, "--json"]
    command += ["--report", tmp_path / "report.html"]
    done = subprocess.run(command, capture_output=True, env={"SURGISCORE_DATA_DIR": tmp_path})
    assert done.stderr == b""
    found = json.loads(done.stdout)
    assert found["behaviour"]["geometry"] == "head_mounted"
    assert found["behaviour"]["seen"]["right_hand"] > 0.8
    assert found["measures"]["head_movement"]["value"] == 0


@needs_mediapipe
def test_a_video_with_no_hands_gets_no_metrics_and_is_blurred_throughout(api, tmp_path):
    case = send(
        api, write_clip(tmp_path / "v.mp4", range(6), fps=5, draw=lambda _: table()).read_bytes()
    )
    assessment = api.ok("GET", f"{case}/assessment")
    assert (
        list(assessment["measures"]) == ["duration"] and "seen 0%" in assessment["unscored_reason"]
    )
    assert api.get(f"{case}/poses").text == "time,part,joint,x,y\n"
    assert playback_frames(api, case)[0].std() < 0.7 * table().std()


def test_without_the_pose_extra_video_fails_clearly_and_keypoints_work(api, two_views, monkeypatch):
    monkeypatch.setitem(sys.modules, "mediapipe", None)
    assert "Install the `pose` extra" in api.ok("GET", send(api, two_views[0]))["job"]["error"]
    case = send(api, as_csv(suturing(3)), two_views[0])
    assert len(api.ok("GET", f"{case}/assessment")["behaviour"]["cycles"]) == 3
    assert "Install the `pose` extra" in refusal(api.get(f"{case}/stream.m3u8"), 404)
    assert "Playback is failed" in refusal(api.get(f"{case}/video"), 404)
    wrong = api.ok("GET", send(api, b"time,part,joint,x,y\n0,tail,0,1,1"))["job"]["error"]
    assert "read as keypoints. Row 2" in wrong


def test_the_cameras_shift_is_measured_and_a_moving_hand_is_not_taken_for_it():
    room = cv2.resize(portrait(), (900, 700))
    assert camera_shift(room[:480, :640], room[24:504, 32:672]) == approx(0.05, abs=0.003)
    first, second = (with_hand(room[:480, :640], CAMERAS[0].pixels(hand_at(t))) for t in (0, 0.3))
    assert camera_shift(first, second) < 0.005


@needs_mediapipe
def test_playback_blurs_a_face_and_keeps_the_hand_sharp(api, tmp_path):
    scene = np.hstack([portrait(), table((640, 600))])
    scene = with_hand(scene, 1300 * RIGHT_HAND[:, :2] + [640, 400])
    video = write_clip(tmp_path / "room.mp4", range(10), fps=5, draw=lambda _: scene, options=CRISP)
    case = send(api, video.read_bytes())

    def detail(image, area):
        grey = cv2.cvtColor(cv2.resize(image, scene.shape[1::-1]), cv2.COLOR_RGB2GRAY)
        return cv2.Laplacian(cv2.GaussianBlur(np.float32(grey), (0, 0), 3), -1)[area].std()

    fingers = np.s_[150:300, 580:760]
    with streaming(api.service):
        streamed = watch_stream(api, case).values()
        frames = [*playback_frames(api, case), *streamed, thumbnail(api, case, 1)]
    assert len(frames) == 21
    for frame in frames:
        assert detail(frame, FACE) < 0.2 * detail(scene, FACE)
        assert detail(frame, fingers) > 0.8 * detail(scene, fingers)


def rated_cohort(api, extra=lambda n: ()):
    cases = []
    for n, skill in enumerate(np.random.default_rng(0).permutation(np.linspace(0, 1, 12))):
        motion = as_csv(suturing(3, clumsiness=0.8 - 0.7 * skill, seed=n))
        cases.append(case := send(api, motion, *extra(n), surgeon=f"S{n % 3}"))
        api.ok("POST", f"{case}/ratings", json={"grs": 1 + 4 * skill})
    return cases


def train(api, **options):
    run = api.ok("POST", "/v1/training-runs", json={"procedure": OPEN, **options})
    api.work()
    run = api.ok("GET", f"/v1/training-runs/{run['id']}")
    assert run["status"] == "succeeded", run["error"]
    return f"/v1/models/{run['model_id']}"


def test_a_model_of_the_metrics_explains_its_score_and_knows_its_limits(api):
    cases = rated_cohort(api)
    flat = send(api, as_csv({k: v[..., ::2] for k, v in suturing(3).items()}), surgeon="S0")
    api.ok("POST", f"{flat}/ratings", json={"grs": 3})
    card = api.ok("GET", model := train(api, compare=False))
    assert card["paths"] == ["behaviour", "economy"] and card["beats_baselines"]
    assert card["cross_validation"]["spearman"]["value"] > 0.8
    assert card["metrics"]["travel_non_dominant"]["spearman"]["value"] < -0.8
    assert sum(metric["share"] for metric in card["metrics"].values()) == approx(1)
    assert "It has 2D poses" in card["notes"][0]
    activate(api, model)
    assert api.ok("GET", f"{cases[0]}/assessment")["model"]["held_out"]

    deft, clumsy = (suturing(4, clumsiness=c, seed=50) for c in (0.2, 0.7))
    mixed = {k: np.vstack([v[: 30 * FPS], clumsy[k][30 * FPS :]]) for k, v in deft.items()}
    scores = []
    for parts in (deft, clumsy, mixed):
        found = api.ok("GET", f"{(case := send(api, as_csv(parts)))}/assessment")
        scores.append(found["grs"]["value"])
        score = found["paths"]["behaviour"]["score"]
        effects = [metric["effect"] for metric in found["behaviour"]["metrics"].values()]
        assert found["behaviour"]["baseline"] + sum(effects) == approx(score)
        weighted = api.ok("GET", f"{case}/sequences")["paths"]["behaviour"]["weighted"]
        assert sum(weighted) == approx(score)
    assert scores[0] > scores[2] > scores[1] and scores[0] > scores[1] + 1.5
    assert found["moments"]["weakest"][0]["event"] == "Stitch 4"
    assert 0 < found["measures"]["travel_dominant"]["percentile"] < 100
    assert api.ok("GET", f"{case}/playback")["status"] == "unavailable"
    exported = list(csv.DictReader(io.StringIO(api.get("/v1/exports/cases").text)))[-1]
    assert all(exported[name] for name in found["measures"])

    for parts, reason in [
        ({k: 1000 * v for k, v in deft.items()}, "palms of the order of 100"),
        ({k: v for k, v in deft.items() if k != "body"}, "needs body_movement_rate"),
        (suturing(3, period=60), "stitch_time lies far outside"),
        (suturing(1), "1 stitch(es)"),
    ]:
        withheld = api.ok("GET", f"{send(api, as_csv(parts))}/assessment")
        assert withheld["grs"] is None and reason in withheld["unscored_reason"]
    assert withheld["measures"]["travel_dominant"]["percentile"] is None
    assert "this case has 2D" in api.ok("GET", f"{flat}/assessment")["unscored_reason"]


def test_the_baselines_are_compared_on_the_same_folds_and_can_score(api, tmp_path, monkeypatch):
    api.service.settings.prepare_playback = False
    monkeypatch.setattr("models.behaviour.scoring.alternatives.MOST_STEPS", 4)
    rated_cohort(api, lambda n: [write_clip(tmp_path / "v.mp4", [n, n + 1], fps=5).read_bytes()])
    card = api.ok("GET", train(api))
    assert card["paths"] == ["behaviour", "economy"] and card["notes"] == []
    compared = card["cross_validation"]["paths"]
    for path in ("clips", "skeleton"):
        own = api.ok("GET", model := train(api, paths=[path], compare=False))["cross_validation"]
        assert own["mean_absolute_error"] == compared[path]["mean_absolute_error"]
        activate(api, model, force=True)
        held_out = own["predictions"][0]
        found = api.ok("GET", f"/v1/cases/{held_out['case_id']}/assessment")
        assert found["grs"]["value"] == approx(held_out["prediction"], abs=1e-4)
        assert list(found["paths"]) == [path]


@pytest.mark.parametrize("kind", ["VideoMAE", "Timesformer"])
def test_clips_go_through_a_video_network_from_a_folder(kind, tmp_path):
    import transformers

    torch.manual_seed(0)
    small = {"image_size": 32, "hidden_size": 24, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = getattr(transformers, f"{kind}Config")(num_frames=16, intermediate_size=8, **small)
    getattr(transformers, f"{kind}ForVideoClassification")(config).save_pretrained(tmp_path)
    method = method_for(Settings(clip_model_dir=tmp_path), built_in()[OPEN])
    pipeline = method.training_pipeline(needs={"clips"})
    assert kind.lower() in pipeline.identities["clips"]
    (keypoints := tmp_path / "minute.csv").write_bytes(as_csv(suturing(6)))
    case = CaseInput([write_clip(tmp_path / "v.mp4", range(300), fps=5), keypoints])
    clips = pipeline.recording(case).signals["clips"].values
    assert clips.shape == (20, 24) and len(np.unique(clips, axis=0)) == 20
    samples = clip_samples(300)
    assert (samples[0, 0], samples[-1, -1]) == (0, 297) and (np.diff(samples) == 3).all()


@both_databases
def test_readiness_counts_only_the_kind_of_poses_that_training_takes(api):
    for n, axes in enumerate([slice(None), slice(None, None, 2), slice(None)]):
        motion = suturing(3, clumsiness=0.3, seed=n)
        parts = {name: points[..., axes] for name, points in motion.items()}
        case = send(api, as_csv(parts), surgeon=f"S{n}")
        api.ok("POST", f"{case}/ratings", json={"grs": 3})
    readiness = api.ok("GET", f"/v1/procedures/{OPEN}/readiness")
    assert [readiness[name] for name in ("rated_cases", "learnable_cases", "surgeons")] == [3, 2, 2]
    assert "such as 2D among 3D, do not count, and there are 1." in readiness["message"]
