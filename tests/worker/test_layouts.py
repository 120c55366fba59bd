"""The endoscope's picture is found among whatever a recorder adds to rendered scenes."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from app.core.settings import Settings
from app.core.storage import FolderStorage
from app.procedures.catalogue import find_procedure
from models.extractors import build_extractors
from models.features.backbone import SHIPPED_BACKBONE, find_weights
from models.features.batch import Batch
from models.features.flow import flow_extractor
from models.features.framing import FRAME_SIZE
from models.features.layout.finding import Evidence, find_layouts
from models.features.layout.geometry import Box, Layout
from models.features.layout.signals import layout_extractor, layout_row, of_picture
from models.features.signal import Signal
from models.instruments.shipped import ShippedDetector
from models.released import released_extractors
from models.rendering.operation import Operation
from models.rendering.outside import render_outside
from models.rendering.random_scene import random_scene
from models.rendering.render import render
from models.rendering.scene import Border
from models.scene.cues import field_extractor
from tests.support import recorders
from tests.support.recorders import CPU, RATE, Screen, record, shown_of
from worker.analysis import inference, layouts
from worker.analysis.assessment import assess
from worker.analysis.case import CaseInput
from worker.analysis.endoscopy.layouts import layouts_out
from worker.analysis.extraction import extract
from worker.analysis.methods import method_for
from worker.store.signals import StoredCheckpoints
from worker.video.sampler import inspect_videos

SIZE = (480, 270)
ROOM_SEED = 2
ADDING = [
    recorders.panels,
    recorders.text_on_black,
    recorders.status_bar,
    recorders.backdrop,
    recorders.room_inset,
    recorders.ultrasound_inset,
    recorders.side_by_side,
    recorders.endoscope_inset,
    recorders.console,
    recorders.room_in_panel,
    recorders.rounded_inset,
]


@cache
def inside(number):
    """A round picture, clipped at the top and the bottom."""
    return _operation().frame(4 + 2 * number)


@cache
def _operation():
    return Operation(skill=0.9, seconds=60, seed=1, height=180)


@cache
def room():
    picture = render_outside(ROOM_SEED, 180)
    height, width = picture.shape[:2]
    return picture[height // 5 : -height // 5, width // 5 : -width // 5]  # without a scope's border


def screens_of(drawn_by, seed=0, view=inside):
    """Returns a frame for each recorder in the list."""
    screens = [Screen(SIZE, seed, n, (view(n), room())) for n in range(len(drawn_by))]
    for screen, recorder in zip(screens, drawn_by, strict=True):
        recorder(screen)
    return screens


def assert_only_the_endoscope_shows(screens, tmp_path):
    shown = shown_of(record(tmp_path / "case.mp4", screens), screens)
    assert shown.endoscope.min() > 0.88
    assert shown.panel.max() < 0.05
    assert shown.other_picture.max() < 0.005


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("recorder", ADDING)
def test_only_the_endoscope_is_left_of_any_recorder(recorder, seed, tmp_path):
    assert_only_the_endoscope_shows(screens_of([recorder] * 6, seed), tmp_path)


@pytest.mark.parametrize("frames", [1, 6])
@pytest.mark.parametrize("recorder", [recorders.panels, recorders.room_inset])
def test_one_frame_or_a_still_camera_is_enough(recorder, frames, tmp_path):
    assert_only_the_endoscope_shows(
        screens_of([recorder] * frames, 4, lambda _: inside(0)), tmp_path
    )


def test_a_layout_is_found_again_at_the_sample_where_it_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(layouts, "BLOCK", 8)
    drawn_by = [recorders.alone] * 18
    drawn_by[2] = recorders.room_inset
    drawn_by[5:9], drawn_by[9:12] = [recorders.panels] * 4, [recorders.backdrop] * 3
    drawn_by[15:] = [recorders.side_by_side] * 3
    assert_only_the_endoscope_shows(screens_of(drawn_by, 1), tmp_path)


def layouts_of(images):
    return find_layouts([Evidence.of(cv2.resize(image, FRAME_SIZE)) for image in images])


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("light", [1, 0.25])
def test_shafts_and_shadows_are_not_taken_for_edges(seed, light):
    scene = replace(random_scene(seed), captions=(), border=Border(), trocar=None)
    level = [replace(each, direction=np.pi / 2 * (seed % 4)) for each in scene.instruments]
    image = render(replace(scene, instruments=tuple(level)), 144).pixels
    (layout,) = layouts_of([(image * light).astype(np.uint8)])
    assert layout.plain and not layout.insets


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_frame_is_left_whole(level):
    blank = np.full((90, 160, 3), level, np.uint8)
    assert [layout.picture for layout in layouts_of([blank] * 2)] == [Box(0, 0, *FRAME_SIZE)] * 2


def batch_of(images):
    images = [cv2.resize(image, FRAME_SIZE) for image in images]
    found = layouts_of(images)
    return Batch(torch.from_numpy(np.stack(images)), CPU).laid_out(found, found[0])


@given(colour=st.tuples(*[st.integers(0, 255)] * 3), width=st.integers(30, 170))
def test_a_panel_of_any_colour_leaves_the_frames_of_a_black_sided_copy(colour, width):
    black = np.zeros((3, *FRAME_SIZE[::-1], 3), np.uint8)
    for number, frame in enumerate(black):
        frame[:, width:] = cv2.resize(inside(number)[:, 70:-70], (400 - width, 224))
    panelled = black.copy()
    panelled[:, :, :width] = colour
    if max(colour) > 30:  # a darker panel is a border, which the crop has always removed
        assert np.array_equal(batch_of(panelled).frames, black)
    assert torch.equal(batch_of(panelled).boxes, batch_of(black).boxes)


def test_an_inset_is_neither_an_instrument_nor_a_border():
    images = [cv2.resize(inside(number), FRAME_SIZE) for number in range(3)]
    inset = Box(230, 0, 400, 70)
    covered = [image.copy() for image in images]
    for image in covered:
        image[inset.pixels] = cv2.resize(room(), (inset.width, inset.height))
    batch, control = batch_of(covered), batch_of(images)

    assert (batch.boxes - control.boxes).abs().max() < 0.02
    masks = ShippedDetector(find_weights(SHIPPED_BACKBONE))(batch).masks
    under = ~batch.uncovered(masks)
    assert 0.1 < under.float().mean() < 0.2
    assert (masks[under] > 0.5).float().mean() < 0.02
    assert not (batch.lit(batch.half) & ~batch.uncovered(batch.half)).any()
    assert not batch.lit_in_frame(1)[:, :, *inset.pixels].any()


def test_plain_frames_share_their_work_with_a_released_model():
    batch = batch_of([inside(0), inside(1)])
    assert batch.as_recorded is batch


class Crash(Exception):
    pass


@pytest.mark.parametrize("crash_at", [0.2, 0.4, 0.6])
def test_resuming_and_large_batches_change_nothing(tmp_path, monkeypatch, crash_at):
    monkeypatch.setattr(layouts, "BLOCK", 6)
    drawn_by = [recorders.room_inset] * 5 + [recorders.alone] * 7 + [recorders.panels] * 8
    sources = inspect_videos([record(tmp_path / "case.mp4", screens_of(drawn_by))])
    extractors = [
        layout_extractor(RATE),
        *map(of_picture, [field_extractor(RATE), flow_extractor(RATE)]),
    ]
    storage = FolderStorage(tmp_path / "kept", tmp_path)
    checkpoints = StoredCheckpoints(storage, "checkpoint", [each.spec for each in extractors], 0)

    def crash(share):
        if share > crash_at:
            raise Crash

    with pytest.raises(Crash):
        extract(sources, extractors, CPU, crash, checkpoints)
    resumed = extract(sources, extractors, CPU, checkpoints=checkpoints)
    monkeypatch.setattr(inference, "CPU_BATCH", inference.GPU_BATCH)
    whole = extract(sources, extractors, CPU)

    assert resumed.details.resumed_at_sample == 20 * crash_at
    assert whole.signals["layout"].column("plain").tolist() == [0] * 5 + [1] * 7 + [0] * 8
    for name, signal in whole.signals.items():
        np.testing.assert_allclose(resumed.signals[name].values, signal.values, atol=1e-5)


def test_between_two_layouts_only_what_both_show_is_picture():
    inset = Box(300, 0, 400, 56)
    first, second = Layout(Box(0, 0, 400, 224), (inset,), False), Layout(Box(100, 0, 400, 224))
    rows = np.array([layout_row(each) for each in (first, first, first, second, second)])
    decoded = np.array([True, True, False, True, True])
    found = layouts_out(Signal(layout_extractor(RATE).spec, rows, decoded, 9.5))
    assert [(each.start, each.end, each.picture.left, len(each.insets)) for each in found] == [
        (0, 2, 0, 1),
        (2, 6, 0.25, 1),
        (6, 9.5, 0.25, 0),
    ]


@pytest.fixture
def method(tmp_path):
    settings = Settings(data_dir=tmp_path, precision="float32")
    return method_for(settings, find_procedure(None, "laparoscopy"))


def released_pipeline(method):
    """As for a model from 0.1.0 that reads `visual` and `tool`."""
    weights = find_weights(SHIPPED_BACKBONE)
    released = released_extractors(weights, None, rate=RATE, in_body=True).values()
    return method.training_pipeline(["visual", "tool"], None, [e.spec.identity for e in released])


def test_a_released_model_gets_frames_as_recorded_while_playback_gets_the_layout(method, tmp_path):
    video = record(tmp_path / "case.mp4", screens_of([recorders.room_inset] * 3))
    old = released_pipeline(method)
    recording = old.recording(CaseInput([video]))
    as_released = extract(inspect_videos([video]), [field_extractor(RATE)], CPU).signals["field"]
    newest = method.pipeline().recording(CaseInput([video])).signals["field"]

    assert (old.identities["tool"], old.identities["field"]) == (
        "tool-v1-cues-body-0.5fps",
        "field-v1-0.5fps",
    )
    assert np.array_equal(recording.signals["field"].values, as_released.values)
    assert not np.allclose(newest.values, as_released.values, atol=1e-3)
    (layout,) = assess(old, recording).findings.coverage.layouts
    assert len(layout.insets) == 1


def test_a_case_that_lost_its_video_keeps_the_use_of_what_the_release_stored(method, tmp_path):
    video = record(tmp_path / "case.mp4", screens_of([recorders.panels] * 3))
    case = CaseInput([video], video_removed=True)
    stored = extract(inspect_videos([video]), [field_extractor(RATE)], CPU).signals["field"]
    case.store.write(stored)
    assert np.array_equal(method.pipeline().recording(case).signals["field"].values, stored.values)


@pytest.mark.parametrize(("recorder", "decodes"), [(recorders.alone, 0), (recorders.panels, 1)])
def test_only_a_cleaned_case_is_decoded_again_for_a_released_model(
    method, tmp_path, recorder, decodes
):
    video = record(tmp_path / "case.mp4", screens_of([recorder] * 2))
    first = CaseInput([video])
    method.pipeline().recording(first)
    again = CaseInput([video], store=first.store, decodes="for_needed")
    replace(released_pipeline(method), needs=frozenset({"visual"})).recording(again)
    assert bool(again.extraction) == decodes


def test_a_bench_is_left_as_it_is():
    weights = find_weights(SHIPPED_BACKBONE)
    extractors = build_extractors(weights, rate=5, in_body=False, with_flow=True)
    released = released_extractors(weights, None, rate=5, in_body=False)
    assert [each.spec for each in extractors] == [released[e.spec.name].spec for e in extractors]
    assert not any(extractor.reads_layout for extractor in extractors)


def test_what_is_found_in_a_room_is_not_covered_in_the_operation():
    whole, door = Layout(Box(0, 0, *FRAME_SIZE)), Layout(Box(100, 0, 200, 40), plain=False)
    rows = np.array([layout_row(each) for each in (whole, door, door, whole)])
    signal = Signal(layout_extractor(RATE).spec, rows, np.ones(4, bool), 4 / RATE)
    (only,) = layouts_out(signal, playable=np.array([True, False, False, True]))
    assert (only.picture.right, only.picture.bottom) == (1, 1)
