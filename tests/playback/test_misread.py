"""What was stored while mirrored video was read upside down never decides what is hidden now."""

import sys
from contextlib import contextmanager
from unittest.mock import patch
from uuid import UUID

import cv2
import numpy as np
import pytest
from sqlalchemy import select, update

from app.assessments.tables import Assessment
from app.cases.tables import Case
from app.core.storage import signal_key
from app.core.tables import now
from models.features.signal import Signal, SignalSpec
from tests.support.api import both_databases
from tests.support.clips import write_clip
from tests.support.hands import FACE, portrait, table
from tests.support.hdr import HLG, write_hdr
from tests.support.streaming import number_in, shaded, streaming, thumbnail, watch_stream
from tests.support.training import SKILLS, add_cases, train
from tests.video.test_orientation import write_with_matrix
from tests.video.test_parts import cut
from worker.store.cases import cached_case, stored_case
from worker.store.signals import StoredSignals
from worker.video.orientation import Orientation

MIRRORED = -1, 0, 0, 1
SIGNAL = Signal(SignalSpec("field", "field-v0", 1), np.ones((2, 1)), np.ones(2, bool), 2)


@contextmanager
def as_earlier():
    """Within it, a mirror is taken for a half turn, and signals are stored with no mark."""

    def turned(frame):
        return Orientation(False, round(frame.rotation / 90) % 4)

    def write(self, signal):
        self._storage.write(signal_key(self._folder, signal.spec.identity), signal.to_bytes())

    with (
        patch("worker.video.source.orientation_of", turned),
        patch.object(StoredSignals, "write", write),
    ):
        yield


def analysed_earlier(api, video, procedure):
    with as_earlier():
        case = api.upload(video.read_bytes(), procedure=procedure)
        api.work()
    return f"/v1/cases/{case['id']}"


def assert_plays_only_after_an_analysis(api, case):
    answer = api.get(f"{case}/thumbnail?time=0")
    assert answer.is_error and "analysed again" in answer.text
    api.work()


@pytest.mark.parametrize(
    ("make", "is_kept"),
    [
        (lambda path: [write_clip(path, range(3))], True),
        (lambda path: [write_with_matrix(path, (0, 1, -1, 0))], True),
        (lambda path: [write_with_matrix(path, MIRRORED)], False),
        (lambda path: [write_hdr(path, HLG)], False),
        (lambda path: cut(write_clip(path.with_suffix(".ts"), range(50)), [188 * 30]), False),
    ],
)
def test_an_earlier_signal_is_kept_unless_its_video_was_misread(service, tmp_path, make, is_kept):
    files = make(tmp_path / "a.mp4")
    with as_earlier():
        cached_case(service.settings, files).store.write(SIGNAL)
    store = cached_case(service.settings, files).store
    assert bool(store.read(SIGNAL.spec)) == is_kept
    store.write(SIGNAL)
    assert store.read(SIGNAL.spec).seconds == 2


def test_a_case_whose_video_is_gone_keeps_its_signals(api, tmp_path):
    case = api.upload(write_with_matrix(tmp_path / "a.mp4", MIRRORED).read_bytes())
    with as_earlier():
        stored_case(api.service, UUID(case["id"])).store.write(SIGNAL)
    assert not stored_case(api.service, UUID(case["id"])).store.read(SIGNAL.spec)
    with api.service.transaction() as session:
        session.execute(update(Case).values(video_removed_at=now()))
    assert stored_case(api.service, UUID(case["id"])).store.read(SIGNAL.spec)


@both_databases
def test_no_earlier_assessment_of_a_mirrored_case_is_used_for_playback(api, tmp_path):
    template = api.ok("GET", "/v1/procedures/laparoscopy")
    api.ok("POST", "/v1/procedures", json=template | {"name": "bench", "in_body": False})
    retired_model = UUID(train(api, add_cases(api), SKILLS).rpartition("/")[2])
    video = write_with_matrix(tmp_path / "a.mp4", MIRRORED, range(1, 11), shaded)
    case = analysed_earlier(api, video, "bench")
    own = Assessment.case_id == UUID(case.rpartition("/")[2])
    with api.service.transaction() as session:
        session.execute(update(Assessment).where(own).values(model_id=retired_model))

    with streaming(api.service):
        assert_plays_only_after_an_analysis(api, case)
        assert [number_in(each) for each in watch_stream(api, case).values()] == [*range(1, 11)]
    with api.service.reading() as session:
        assert session.scalars(select(Assessment.model_id).where(own)).all() == [None]


@pytest.mark.skipif(sys.version_info >= (3, 13), reason="MediaPipe has no such wheel.")
def test_a_face_in_a_mirrored_video_is_blurred_where_it_is_now(api, tmp_path):
    scene = np.hstack([portrait(), table((640, 600))])
    video = write_with_matrix(tmp_path / "a.mp4", MIRRORED, range(10), lambda _: scene)
    case = analysed_earlier(api, video, "open-suturing")

    def detail(image):
        grey = cv2.cvtColor(cv2.resize(image, scene.shape[1::-1]), cv2.COLOR_RGB2GRAY)
        return cv2.Laplacian(cv2.GaussianBlur(np.float32(grey), (0, 0), 3), -1)[FACE].std()

    with streaming(api.service):
        assert_plays_only_after_an_analysis(api, case)
        frames = [*watch_stream(api, case).values(), thumbnail(api, case, 0)]
    for frame in frames:
        assert detail(frame) < 0.2 * detail(scene)
        assert cv2.resize(frame, scene.shape[1::-1])[FACE].mean() == pytest.approx(
            scene[FACE].mean(), abs=30
        )
