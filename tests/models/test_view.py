"""Inside, trocar or outside: the classifier that ships, and the rules that read its signal."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.features.backbone import SHIPPED_BACKBONE, find_weights
from models.features.signal import Signal, SignalSpec
from models.rendering.outside import render_outside
from models.rendering.random_scene import random_scene
from models.rendering.render import render
from models.rendering.scene import Light, Smoke, Trocar
from models.scene.cues import field_extractor
from models.scene.obscured_scenes import batch_of
from models.scene.view import View, view_extractor
from models.scene.visibility import CorrectedStretch, endoscopic_recording

UNSEEN = range(10**6, 10**6 + 12)
SCENES = [replace(random_scene(seed), trocar=None) for seed in UNSEEN[:6]]
WARM, BLUE = (1.0, 0.75, 0.5), (0.6, 0.85, 1.0)
# A letter for each sample: inside, doubtful, trocar, outside, black, and pale (inside, but grey).
# The doubtful one is grey too, and "r" is much in doubt but red.
PROBABILITIES = {
    "i": (0.99, 0, 0.01),
    "d": (0.9, 0, 0.1),
    "t": (0.1, 0.89, 0.01),
    "r": (0.6, 0, 0.4),
    "o": (0.1, 0, 0.9),
    "b": (0.99, 0, 0.01),
    "p": (0.99, 0, 0.01),
}


def classify(pictures, tint=(1, 1, 1)):
    batch = batch_of([(picture * tint).astype(np.uint8) for picture in pictures])
    return view_extractor(find_weights(SHIPPED_BACKBONE), 0.5).run(batch).numpy()


def drawn(**changes):
    return [render(replace(scene, **changes), 168).pixels for scene in SCENES]


@pytest.mark.parametrize(
    ("changes", "tint"),
    [
        ({}, BLUE),
        ({"smoke": Smoke(haze=0.8, plumes=0.5)}, (1, 1, 1)),
        ({"light": Light(fluorescence=1)}, (1, 1, 1)),
    ],
)
def test_tissue_is_inside_whatever_its_colour(changes, tint):
    assert (classify(drawn(**changes), tint).argmax(1) == View.INSIDE).all()


def test_what_is_outside_stays_so_under_warm_lamps():
    pictures = [render_outside(seed, 168) for seed in UNSEEN]
    assert (classify(pictures, WARM).argmax(1) == View.OUTSIDE).all()


def test_a_tube_around_the_view_is_a_trocar():
    tube = Trocar((0.05, 0), 0.25, (0.7, 0.7, 0.75), brightness=3, depth=1)
    assert (classify(drawn(trocar=tube)).argmax(1) == View.TROCAR).all()


def recording_of(letters, corrections=(), by_colour=False, with_view=True):
    """Samples are 2 s apart."""
    field = [[float(c != "b"), -2.9, -2.6, 0.5, 0, float(c not in "pd")] for c in letters]
    view = SignalSpec("view", "view", 0.5, ("inside", "trocar", "outside"))
    rows = {field_extractor(0.5).spec: field}
    if with_view:
        rows[view] = [PROBABILITIES[letter] for letter in letters]
    decoded = np.ones(len(letters), bool)
    signals = {
        spec.name: Signal(spec, np.array(values), decoded, 2.0 * len(letters))
        for spec, values in rows.items()
    }
    stretches = [CorrectedStretch(*each) for each in corrections]
    return endoscopic_recording(signals, True, stretches, by_colour)


def marks(flags):
    return "".join("x" if flag else "." for flag in flags)


def test_doubt_counts_as_outside_only_beside_an_outing():
    assert marks(recording_of("idiiddoodii").outside) == "....xxxxx.."
    assert marks(recording_of("iriirrooiii").outside) == "....xxxx..."


def test_a_brief_return_between_two_outings_is_outside():
    assert marks(recording_of("iioiiiioiiiiioi").outside) == "..xxxxxx.....x."


def test_a_trocar_plays_and_is_not_outside_but_does_not_count():
    recording = recording_of("iittib")
    assert marks(recording.usable) == "xx..x."
    assert marks(recording.outside) == ".....x"
    assert marks(recording.playable) == "xxxxx."


def test_the_rule_of_colour_chooses_a_released_models_samples_but_not_what_plays():
    recording = recording_of("ipiiiiiioi", by_colour=True)
    assert marks(recording.usable) == "x.xxxxxxxx"
    assert marks(recording.playable) == "xxxxxxxx.x"
    assert recording_of("ipi", with_view=False).playable is None


def test_the_later_correction_prevails_and_its_end_is_not_included():
    recording = recording_of("iiiiii", [(2, 10, "outside"), (4, 6, "inside"), (6, 8, "trocar")])
    assert marks(recording.usable) == "x.x..x"
    assert marks(recording.outside) == ".x..x."


@given(
    st.text("idrtobp", min_size=1, max_size=30),
    st.lists(
        st.tuples(
            st.floats(0, 60), st.floats(0, 60), st.sampled_from(["inside", "trocar", "outside"])
        ),
        max_size=4,
    ),
    st.booleans(),
)
def test_no_correction_makes_a_hidden_sample_play(letters, corrections, by_colour):
    hidden = ~recording_of(letters).playable
    assert hidden[[letter in "ob" for letter in letters]].all()
    assert not recording_of(letters, corrections, by_colour).playable[hidden].any()
