"""A tracker's file, as people save it, and the command that reads it."""

import csv
import io
import json
import subprocess

import numpy as np
import pytest
from openpyxl import Workbook
from pytest import approx

from app.core.errors import Refusal
from app.sheets.keypoints import read_keypoints
from models.behaviour.skeletons import known
from models.behaviour.tracking.keypoints import (
    NO_NECK,
    keypoints_spec,
    poses_from_keypoints,
    sample_keypoints,
)
from tests.support.site import COMMAND
from tests.support.suturing import as_csv, behaviour_of, suturing

HEADER = "time,part,joint,x,y\n"
CLEAN = HEADER + "0,left_hand,0,1.5,2\n0.2,left_hand,0,-3,4e-2\n0.2,body,neck,5,6\n"


def workbook(text):
    book, file = Workbook(), io.BytesIO()
    for row in csv.reader(io.StringIO(text)):
        book.active.append([float(c) if c[-1].isdigit() else c for c in row])
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode(),
        CLEAN.replace(",", ";").replace(".", ",").encode("utf-8-sig"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        CLEAN.upper().replace("_", " ").replace(",", ", ").replace("\n", "\r").encode(),
        ("Tracker 2, export\n\n" + CLEAN.replace("\n", "\n\n,,,,\n") + HEADER).encode(),
        CLEAN.replace("time,", "Time (s),").replace("\n", ",\n").encode(),
        (CLEAN + "0.4,left_hand,0,NaN,\n0,left_hand,0,1.5,2").encode(),
        CLEAN.replace("-3", "\u22123").encode(),
        workbook(CLEAN),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(saved):
    read = {k: (t.tolist(), n, j.tolist()) for k, (t, n, j) in read_keypoints(saved).items()}
    assert read == {
        "left_hand": ([0, 0.2], ["0"], [[[1.5, 2]], [[-3, 0.04]]]),
        "body": ([0.2], ["neck"], [[[5, 6]]]),
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("frame,part,joint,x,y\n1,body,0,1,2", "time (in seconds)"),
        (HEADER, "no keypoint"),
        (HEADER + "\n0,foot,0,1,2", "Row 3, column B (part): 'foot'"),
        (HEADER + "0,body,0,1,2 cm", "Row 2, column E (y): '2 cm'"),
        (HEADER + "0,body,0,1,inf", "Row 2, column E (y)"),
        (HEADER + ",body,0,1,2", "Row 2, column A (time)"),
        (HEADER + "0,body,0,1,5,2", "more cells than the header"),
        (HEADER + "0,body,0,1,2\n" * 60 + "0,body,0,1,5,2", "Row 62"),
        (CLEAN + '0.4,body,neck,"1,250",2', "'1,250' could be thousands or decimals"),
        (HEADER + "0,foot,0,1,2\n0,body,0,?,2", "The file has 2 errors"),
        (CLEAN + "0,left_hand,0,9,9", "elsewhere at the same time"),
        (HEADER + "".join(f"{n},body,0,1,2\n" for n in range(9)), "must be in seconds"),
        ("time,part,joint,x,y,z\n0,body,0,1,2,3\n0,left_hand,0,1,2,", "no z here"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(text, cause):
    with pytest.raises(Refusal) as refusal:
        read_keypoints(text.encode())
    assert cause in str(refusal.value)


@pytest.mark.parametrize(
    ("names", "neck"),
    [
        (["neck", "nose"], 0),
        (["left shoulder", "rightshoulder"], 0.5),
        ([str(n) for n in range(33)], 11.5),
        ([str(n) for n in range(1, 34)], 11.5),
        ([str(n) for n in range(17)], None),  # COCO's 11 and 12 are the hips
    ],
)
def test_the_neck_is_found_by_name_or_by_mediapipes_numbers_and_never_guessed(names, neck):
    joints = np.ones((6, len(names), 2)) * np.arange(1.0, len(names) + 1)[:, None]
    poses = poses_from_keypoints(
        sample_keypoints({"body": (np.arange(6) / 5, names, joints)}, 0, keypoints_spec(5))
    )
    if neck is None:
        assert not known(poses.neck).any() and poses.notes == (NO_NECK,)
    else:
        assert poses.neck == approx(np.full((6, 2), neck + 1))


def test_the_command_gives_stitches_on_the_files_own_clock(tmp_path):
    parts, file = suturing(3), tmp_path / "poses.csv"
    header, *rows = as_csv(parts).decode().splitlines()
    later = (f"{float(time) + 100:.2f},{rest}" for time, rest in (r.split(",", 1) for r in rows))
    file.write_text("\n".join([header, *later]))

    def run(*options):
        return subprocess.run(
            [COMMAND, "behaviour", file, *options], capture_output=True, text=True
        )

    found = json.loads(run("--json").stdout)
    assert found["cycles"] == approx([100, 110, 120], abs=0.5)
    assert found["metrics"] == approx(behaviour_of(parts).values, rel=1e-4)
    shown = run("--dominant-hand", "left", "--stitch-times", "100,115,130").stdout
    assert "left" in shown.splitlines()[0] and "2, from 100, 115 s" in shown
    refused = run("--stitch-times", "0,15")
    assert refused.returncode and "must lie in the recording" in refused.stderr
