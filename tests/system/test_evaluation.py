"""The evaluation and masks commands, on generated data in the layouts that they expect."""

import json

import cv2
import numpy as np
import pytest

from models.rendering.operation import Operation
from surgiscore.simulation import simulate_case
from tests.support.site import Site

TRIALS = {f"Knot_Tying_{'BCDE'[n % 4]}00{n // 4 + 1}": 6 + 2 * n for n in range(12)}


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path, backbone="mobilenetv3")


def write_jigsaws(task):
    random = np.random.default_rng(0)
    for folder in ("video", "transcriptions", "kinematics/AllGestures"):
        (task / folder).mkdir(parents=True)
    lines = [
        f"{name}\t\tN\t{grs}\t\t" + "\t".join([str(grs / 6)] * 6) for name, grs in TRIALS.items()
    ]
    (task / "meta_file_Knot_Tying.txt").write_text("\r\n".join([*lines, ""]))
    for seed, (name, grs) in enumerate(TRIALS.items()):
        seconds = 9 - grs / 6  # the better, the quicker
        simulate_case(task / "video" / f"{name}_capture1.avi", "", (grs - 6) / 24, seconds, seed)
        (task / "transcriptions" / f"{name}.txt").write_text("0 59 G1 \n60 120 G12 \n")
        if seed:
            motion = random.normal(0, 1 / grs, (round(30 * seconds), 76))
            motion[:, 38] += np.sin(np.linspace(0, 2 * np.pi, len(motion))) ** 2 * 3  # two pulls
            np.savetxt(task / "kinematics/AllGestures" / f"{name}.txt", motion)


def test_jigsaws(site, tmp_path):
    write_jigsaws(tmp_path / "Knot_Tying")
    names = list(TRIALS)
    (tmp_path / "splits.json").write_text(json.dumps({"Knot_Tying": [names[::2], names[1::2]]}))
    command = [
        "evaluate",
        "jigsaws",
        tmp_path,
        "--task",
        "knot-tying",
        "--protocol",
        "4fold",
        "--splits",
        "splits.json",
    ]
    report = json.loads(
        site.output(*command, "--preset", "paper", "--epochs", 10, "--ablations", "--json")
    )
    task, predictions = report["tasks"]["Knot_Tying"], report["predictions"]
    assert predictions.keys() == TRIALS.keys()
    assert all(
        6 <= each["low"] <= each["value"] <= each["high"] <= 30 for each in predictions.values()
    )
    assert task["trials_scored_from_video_alone"] == names[:1]
    assert (
        task["ablations"]["proxy"]["per_fold"] == pytest.approx([1, 1])
        and len(task["ablations"]) == 9
    )
    assert task["gesture_accuracy"] > 0.9
    assert [len(task["channel_correlations"][path]) for path in ("tool", "event")] == [14, 6]

    report = json.loads(site.output(*command, "--preset", "behaviour", "--epochs", 1, "--json"))
    assert list(report["predictions"]) == names[2::2] + names[1::2]
    assert list(report["tasks"]["Knot_Tying"]["ablations"]) == ["clips", "skeleton"]
    assert report["tasks"]["Knot_Tying"]["metric_correlations"]["speed_non_dominant"] < -0.8

    (tmp_path / "splits.json").write_text(json.dumps({"Knot_Tying": [names, names[:1]]}))
    assert "exactly one fold" in site.run(*command).stderr


def test_masks_need_no_labels(site, tmp_path):
    (tmp_path / "images").mkdir()
    operation = Operation(0.8, 14, seed=0, height=180)
    pictures = [operation.inside(time) for time in np.arange(2, 14, 0.25).tolist()]
    for index, picture in enumerate(pictures):
        cv2.imwrite(tmp_path / "images" / f"{index}.jpg", picture.pixels[..., ::-1])
    site.output("masks", "images", "--out", "masks")
    overlaps = []
    for index, picture in enumerate(pictures):
        mask = cv2.imread(tmp_path / "masks" / f"{index}.png", cv2.IMREAD_UNCHANGED)
        assert mask.shape == picture.mask.shape and set(np.unique(mask)) <= {0, 255}
        overlaps.append((picture.mask & (mask > 0)).sum() / (picture.mask | (mask > 0)).sum())
    assert np.mean(overlaps) > 0.6
