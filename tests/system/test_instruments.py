"""A rendered operation whose movements are known, through the command and through the API."""

import csv
import io
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from safetensors.numpy import load_file
from typer.testing import CliRunner

from models.instruments.detector import DETECTOR_FILE
from models.rendering.render import render
from models.rendering.scene import (
    Instrument,
    InstrumentKind,
    Layer,
    Material,
    Scene,
    Smoke,
    Surface,
    View,
)
from models.scene.obscuration import OBSCURATION_FILE
from surgiscore.cli import cli
from surgiscore.commands.networks import MAKERS
from tests.support.clips import write_clip
from tests.support.site import Site

FPS, SECONDS, HEIGHT, WIDTH = 10, 4, 216, 384
SPEED = 0.12  # picture heights a second
TISSUE = Surface((0.75, 0.35, 0.3), (0.8, 0.55, 0.3), mottling=0.6, vessels=0.8, lobules=0.5)
STEEL, BLACK = Material((0.6, 0.6, 0.62), metallic=0.5), Material((0.1, 0.1, 0.11))
GRASPER = Instrument(
    InstrumentKind.GRASPER, (0.1, -0.2), 0.5, 0.06, BLACK, STEEL, BLACK, opening=0.15
)
STILL = Scene((Layer(TISSUE, (0, 0), (4, 4)),), (GRASPER,))


def working(seconds):
    return replace(STILL, instruments=(replace(GRASPER, end=(0.1, -0.2 + SPEED * seconds)),))


def panning_in_smoke(seconds):
    held_still = replace(GRASPER, end=(0.1 - SPEED * seconds, -0.2))  # against the tissue
    view = View(centre=(SPEED * seconds, 0))
    return replace(STILL, instruments=(held_still,), view=view, smoke=Smoke(haze=0.25))


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rendered")
    return {
        scene: write_clip(
            folder / f"{scene.__name__}.mp4",
            range(FPS * SECONDS),
            fps=FPS,
            draw=lambda number, scene=scene: render(scene(number / FPS), HEIGHT).pixels,
        )
        for scene in (working, panning_in_smoke)
    }


def test_the_command_gives_each_tip_and_its_speed_in_the_videos_pixels(videos, tmp_path):
    site = Site(tmp_path)
    site.output("instruments", videos[working], "--out", "tips.csv", "--rate", 2)
    rows = list(csv.DictReader(io.StringIO((tmp_path / "tips.csv").read_text())))
    assert list(rows[0]) == ["time", "instrument", "x", "y", "speed"]
    assert [(float(row["time"]), row["instrument"]) for row in rows] == [
        (n / 2, "2") for n in range(8)
    ]
    for row in rows:
        (truth,) = render(working(float(row["time"])), HEIGHT).instruments
        assert np.hypot(*np.subtract((float(row["x"]), float(row["y"])), truth.tip)) < 0.05 * WIDTH
    speeds = [float(row["speed"]) for row in rows if row["speed"]]  # empty where unknown
    assert len(speeds) >= 6 and np.median(speeds) == pytest.approx(SPEED * HEIGHT, rel=0.2)
    assert (
        "must name a .csv"
        in site.run("instruments", videos[working], "--out", videos[working]).stderr
    )


def test_travel_tells_the_instrument_from_the_camera_and_smoke_is_seen(api, videos):
    api.service.settings.backbone, api.service.settings.prepare_playback = "dinov2-small", False
    distance, found = SPEED * SECONDS * HEIGHT / WIDTH, {}
    for scene, video in videos.items():
        case = f"/v1/cases/{api.upload(video.read_bytes(), procedure='demo')['id']}"
        api.work()
        measures = api.ok("GET", f"{case}/assessment")["measures"]
        travel = [measures[f"{mover}_travel"]["value"] for mover in ("instrument", "camera")]
        expected = [distance, 0] if scene is working else [0, distance]
        assert travel == pytest.approx(expected, abs=0.2 * distance)
        assert measures["instrument_travel_right"]["value"] == travel[0]
        assert measures["tool_motion"]["value"] == pytest.approx(travel[0] / SECONDS)
        assert measures["idle_time"]["value"] == (0 if scene is working else SECONDS)
        found[scene] = api.ok("GET", f"{case}/sequences")
        assert api.ok("GET", f"{case}/tool-masks")["side"] == 56
    assert min(found[panning_in_smoke]["smoke"]) > 3 * max(found[working]["smoke"])
    assert len(found[working]["blood"]) == SECONDS and max(found[working]["blood"]) < 0.04
    exported = list(csv.DictReader(io.StringIO(api.get("/v1/exports/cases").text)))[-1]
    assert all(exported[name] for name in measures)


def test_one_command_makes_networks_of_the_shipped_shapes(tmp_path, monkeypatch):
    for name, make in list(MAKERS.items()):
        monkeypatch.setitem(MAKERS, name, partial(make, scenes=8, steps=4))
    assert CliRunner().invoke(cli, ["make-networks", "--out", str(tmp_path)]).exit_code == 0
    for shipped in (DETECTOR_FILE, OBSCURATION_FILE):
        made, expected = (
            {name: values.shape for name, values in load_file(path).items()}
            for path in (tmp_path / shipped.name, shipped)
        )
        assert made == expected
