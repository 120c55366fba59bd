"""Features of generated cases, for testing what is learned from them."""

from dataclasses import replace
from pathlib import Path
from uuid import UUID

import numpy as np

from models.extractors import build_extractors
from models.features.backbone import Weights
from models.features.framing import FRAME_SIZE
from models.features.layout.geometry import Box, Layout
from models.features.layout.signals import layout_row
from models.features.signal import Signal
from models.learning.example import Example, Marks
from models.scene.visibility import endoscopic_recording

CLASSES = ["Exploration", "Dissection", "Closure", "Bleeding"]
ORDINARY_FIELD = [0.9, -2.9, -2.65, 0.57, 0.02, 0.95]
EMBEDDINGS = np.random.default_rng(0).normal(size=(len(CLASSES), 64))
_WEIGHTS = Weights("resnet18", Path(), "")
_EXTRACTORS = build_extractors(
    _WEIGHTS, rate=1, in_body=True, with_flow=True, view_weights=_WEIGHTS
)
SPECS = {extractor.spec.name: extractor.spec for extractor in _EXTRACTORS}


def signals_of(skill, seed, length=80):
    """Less skill means a hazier field and jerkier tools. Bleeding overlaps the dissection."""
    random = np.random.default_rng(seed)
    first, second = random.integers([15, 55], [25, 65]) * length // 80
    targets = np.zeros((length, len(CLASSES)), np.float32)
    targets[:first, 0] = targets[first:second, 1] = targets[second:, 2] = 1
    bleed = random.integers(first, second - 12)
    targets[bleed : bleed + 12, 3] = 1
    field = ORDINARY_FIELD + random.uniform(-0.015, 0.015, (length, 6))
    field[:, 3] += 0.3 * (0.5 - skill)
    values = {
        "visual": targets @ EMBEDDINGS + random.normal(0, 0.7, (length, 64)),
        "tool": random.random((length, 50)) * (1.2 - skill) / 2,
        "field": field,
        "masks": np.zeros((length, 1)),
        "layout": np.tile(layout_row(Layout(Box(0, 0, *FRAME_SIZE))), (length, 1)),
        "view": np.tile([1, 0, 0], (length, 1)),
        "flow": random.random((length, 48)) * (1.2 - skill) / 50,
    }
    decoded = np.ones(length, bool)
    signals = {
        name: Signal(SPECS[name], rows.astype(np.float32), decoded, float(length))
        for name, rows in values.items()
    }
    return signals, targets


def recording_of(signals):
    return endoscopic_recording(signals, in_body=True)


def example(skill, seed, surgeon=None):
    signals, targets = signals_of(skill, seed, 70 + seed * 7 % 20)
    marks = Marks("rater", skill, {"handling": skill, "flow": 0.5})
    return Example(str(UUID(int=seed)), recording_of(signals), surgeon, (marks,), skill, targets)


def with_ratings_flipped(case):
    return replace(case, marks=tuple(replace(m, rating=1 - m.rating) for m in case.marks))


def cohort(count=16, surgeons=4):
    skills = np.random.default_rng(1).permutation(np.linspace(0.1, 0.8, count))
    return [example(float(skill), n, f"S{n % surgeons}") for n, skill in enumerate(skills)]
