"""A report holds only pictures that are known to be from inside the body."""

import pytest

from app.assessments.schemas import Moment
from app.core.settings import Settings
from app.procedures.catalogue import built_in
from surgiscore.output.report import write_report
from tests.support.clips import write_clip
from tests.support.movement import recording_of
from tests.support.watching import FPS, QUICK, filmed, tissue
from worker.analysis.assessment import assess
from worker.analysis.case import CaseInput
from worker.analysis.methods import method_for

PROCEDURE = built_in()["laparoscopy"]


@pytest.mark.parametrize(("playable", "pictures"), [([True] * 3, 1), ([False] * 3, 0), (None, 0)])
def test_a_usable_sample_is_pictured_only_if_it_is_playable(tmp_path, playable, pictures):
    scene = tissue(0, 160)
    video = write_clip(
        tmp_path / "clip.mp4",
        range(6 * FPS),
        draw=lambda number: filmed(scene, number / FPS, (224, 126)),
        options=QUICK,
    )
    pipeline = method_for(Settings(), PROCEDURE).pipeline()
    findings, sequences = assess(pipeline, recording_of([[]] * 3))
    assert all(sequences.usable)
    sequences.playable = playable
    findings.moments.weakest = [Moment(start=0, end=4, time=2, path="tool", event=None, effect=-1)]
    write_report(tmp_path / "report.html", findings, sequences, PROCEDURE, CaseInput([video]), [])
    assert (tmp_path / "report.html").read_text().count("data:image/jpeg") == pictures
