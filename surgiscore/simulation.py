"""Writes simulated operations whose skill is known, with their ratings and their events."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
import numpy as np

from models.rendering.operation import Operation

HEIGHT, FPS = 180, 4


@dataclass(frozen=True)
class SimulatedCase:
    video: Path
    surgeon: str
    grs: float
    clearness: float
    events: list[dict[str, Any]]


def simulate_cohort(
    folder: Path, surgeons: int, cases_each: int, seconds: float, height: int = HEIGHT
) -> list[SimulatedCase]:
    random = np.random.default_rng(0)
    cohort: list[SimulatedCase] = []
    for surgeon, talent in enumerate(np.linspace(0.3, 0.7, surgeons), 1):
        for practice in np.linspace(-0.25, 0.25, cases_each):
            video = folder / f"simulated-{len(cohort)}.mp4"
            name, skill = f"Simulated surgeon {surgeon}", float(talent + practice)
            length = seconds * (1.25 - skill / 2) * random.uniform(0.92, 1.08)  # skill saves time
            cohort.append(simulate_case(video, name, skill, length, len(cohort), height))
    return cohort


def simulate_case(
    video: Path, surgeon: str, skill: float, seconds: float, seed: int, height: int = HEIGHT
) -> SimulatedCase:
    """`skill` runs from 0 to 1."""
    operation = Operation(skill, seconds, seed, height)
    with av.open(video, "w") as container:
        options = {"preset": "ultrafast", "g": "20", "threads": "1"}
        stream = container.add_stream("libx264", FPS, options)
        stream.height, stream.width = operation.frame(0).shape[:2]
        for time in np.arange(0, seconds, 1 / FPS).tolist():
            container.mux(stream.encode(av.VideoFrame.from_ndarray(operation.frame(time))))
        container.mux(stream.encode())
    rater_error = np.random.default_rng([seed, 1]).normal(0, 1)
    return SimulatedCase(
        video,
        surgeon,
        grs=float(np.clip(round(7 + 28 * skill + rater_error), 7, 35)),
        clearness=round(1 + 4 * skill),
        events=[{"event": name, "start": a, "end": b} for name, a, b in operation.events],
    )
