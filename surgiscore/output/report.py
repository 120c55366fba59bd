"""Writes an assessment as one self-contained HTML file."""

import base64
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

import numpy as np
from jinja2 import Environment, StrictUndefined

from app.assessments.schemas import Findings, Sequences
from app.playback.schemas import Region
from app.procedures.schemas import Procedure
from surgiscore.output.terminal import amount, clock
from worker.analysis.case import CaseInput
from worker.analysis.censoring import censor_for
from worker.video.playback.censor import Censor
from worker.video.playback.segments import Playback

PLOT_WIDTH, PLOT_HEIGHT, THUMBNAIL_HEIGHT = 900, 60, 180
LEAST_TOPS = {"blood": 0.1, "smoke": 0.4}  # or a trace of either would fill its lane


def write_report(
    path: Path,
    findings: Findings,
    sequences: Sequences,
    procedure: Procedure,
    case: CaseInput,
    regions: Sequence[Region],
) -> None:
    rate, seconds = procedure.sample_rate, findings.coverage.duration_seconds
    lanes = {}
    for name, scored in sequences.paths.items():
        gains = np.subtract(scored.weighted, np.multiply(scored.weight, sum(scored.weighted)))
        lanes[f"{name} path, points a minute"] = scored.share * gains * rate * 60
    if procedure.in_body:
        lanes["field clearness"] = np.array(sequences.clearness, float)
    if "tool_motion" in findings.measures:
        lanes["tool motion"] = np.array(sequences.tool_motion, float)
    for name, series in (("blood", sequences.blood), ("smoke", sequences.smoke)):
        if series:
            lanes[name] = np.array(series, float)
    moments = findings.moments.strongest + findings.moments.weakest
    wanted = set() if procedure.shows_people else {round(moment.time * rate) for moment in moments}
    censor = censor_for(procedure, findings.coverage, sequences, regions)
    template = (files("surgiscore.output") / "report.html").read_text("utf-8")
    page = Environment(autoescape=True, undefined=StrictUndefined).from_string(template)
    html = page.render(
        findings=findings,
        procedure=procedure,
        lanes={
            name: _line(np.where(sequences.usable, v, np.nan), rate * seconds, name)
            for name, v in lanes.items()
        },
        thumbnails=_thumbnails(case, wanted, censor, seconds),
        clock=clock,
        amount=amount,
        across=lambda time: round(time / seconds * PLOT_WIDTH, 1),
        width=PLOT_WIDTH,
        height=PLOT_HEIGHT,
    )
    path.write_text(html, "utf-8")


def _line(values: np.ndarray, samples: float, name: str) -> dict[str, object]:
    """Returns an SVG path of the values that breaks at gaps, with the range that it spans."""
    known = np.flatnonzero(~np.isnan(values))
    low, high = (values[known].min(), values[known].max()) if len(known) else (0, 0)
    if name in LEAST_TOPS:
        low, high = 0, max(high, LEAST_TOPS[name])
    # A margin of 4 pixels is left above and below.
    heights = 4 + (PLOT_HEIGHT - 8) * (high - values) / (high - low or 1)
    commands = np.where(np.diff(known, prepend=-2) > 1, "M", "L")
    steps = (
        f"{command}{n / samples * PLOT_WIDTH:.1f} {heights[n]:.1f}"
        for command, n in zip(commands, known, strict=True)
    )
    return {"path": "".join(steps), "low": low, "high": high}


def _thumbnails(
    case: CaseInput, wanted: set[int], censor: Censor, seconds: float
) -> dict[int, str]:
    """Returns a Base64 JPEG for each wanted sample, under the same rules as playback."""
    if not wanted:
        return {}
    with Playback(case.videos(), censor, seconds) as playback:
        stills = {n: playback.still(n / censor.rate, THUMBNAIL_HEIGHT) for n in wanted}
    return {sample: base64.b64encode(jpeg).decode() for sample, jpeg in stills.items() if jpeg}
