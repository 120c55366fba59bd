import json

import cv2
import pytest

from tests.support.clips import number_in, write_clip
from tests.support.site import Site


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path, backbone="mobilenetv3")


def test_frames_are_named_by_their_time(site, tmp_path):
    site.output("frames", write_clip(tmp_path / "clip.mp4", range(130)), "--out", "frames")
    shown = {png.name: number_in(cv2.imread(png)) for png in (tmp_path / "frames").iterdir()}
    assert shown == {"0.png": 0, "2000.png": 50, "4000.png": 100}


def test_analyze_needs_no_server_and_stores_nothing(site, operation):
    assessment = json.loads(site.output("analyze", operation.video, "--json"))
    assert assessment["grs"] is None and assessment["coverage"]["samples"] == 10
    assert not site.settings["data_dir"].exists()


@pytest.mark.parametrize(
    ("arguments", "setting", "cause"),
    [
        (["analyze", "empty.mp4", "--json"], {}, "The file is empty."),
        (["analyze", "clip.mp4", "--procedure", "nope"], {}, "Unknown procedure 'nope'"),
        (["keys", "create", "--role", "admin"], {"MAX_ATTEMPTS": "x"}, "SURGISCORE_MAX_ATTEMPTS"),
        (["api"], {"DATABASE_URL": "sqlite:///new.sqlite"}, "Run `surgiscore migrate`"),
    ],
)
def test_a_refusal_is_one_plain_line(site, tmp_path, arguments, setting, cause):
    (tmp_path / "empty.mp4").touch()
    write_clip(tmp_path / "clip.mp4", range(5))
    site.environment |= {f"SURGISCORE_{name}": value for name, value in setting.items()}
    done = site.run(*arguments)
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr and done.stderr.count("\n") == 1
