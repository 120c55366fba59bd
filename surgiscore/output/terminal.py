"""Shows progress and results to a person. Progress goes to standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import Progress

LINE_EVERY = 10.0  # seconds, where there is no terminal to draw a bar on


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None]]:
    """Shows progress while its block runs, and yields a function that takes the share done."""
    if sys.stderr.isatty():
        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(title, total=1)
            yield lambda share: bar.update(task, completed=share)
        return
    shown = time.monotonic()

    def print_line(share: float) -> None:
        nonlocal shown
        if time.monotonic() - shown > LINE_EVERY:
            shown = time.monotonic()
            print(f"{title}: {min(share, 1):.0%}", file=sys.stderr, flush=True)

    yield print_line


def clock(seconds: float) -> str:
    """Formats seconds as h:mm:ss."""
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def amount(value: float, unit: str) -> str:
    """Formats a measure's value without its unit: a time as h:mm:ss, or to about three digits."""
    if unit == "seconds":
        return clock(value)
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def _measure_line(name: str, measure: dict[str, Any]) -> str:
    shown = amount(measure["value"], measure["unit"])
    if measure["unit"] != "seconds":
        shown += f" ({measure['unit']})"
    if name != "operating_time" and (moments := measure.get("moments")):
        shown += f"; see {', '.join(clock(moment['start']) for moment in moments)}"
    return f"  {(measure.get('title') or name.replace('_', ' ')).lower():25} {shown}"


def _phase_lines(assessment: dict[str, Any]) -> list[str]:
    """Returns a line for each phase. A server of 0.1.0 gives none."""
    if not (phases := assessment.get("phases")):
        return []
    lines = [f"Operating time in each phase, as a {assessment['phases_by']} marked them"]
    for phase in phases:
        unsure = f", {clock(phase['unsure_seconds'])} unsure" if phase["unsure_seconds"] else ""
        time = clock(phase["measures"]["operating_time"]["value"])
        lines.append(f"  {phase['event']:25} {time}{unsure}")
    return lines


def behaviour_lines(behaviour: dict[str, Any]) -> list[str]:
    """Returns lines that give the dominant hand, the stitches and how long each part was seen."""
    seen = (f"{part.replace('_', ' ')} {share:.0%}" for part, share in behaviour["seen"].items())
    starts = ", ".join(f"{cycle['start']:g}" for cycle in behaviour["cycles"])
    from_times = f", from {starts} s" if starts else ""
    return [
        f"  {'dominant hand':25} {behaviour['dominant_hand']}",
        f"  {'stitches':25} {len(behaviour['cycles'])}{from_times}",
        f"  {'seen':25} {', '.join(seen)}",
    ]


def print_assessment(assessment: dict[str, Any]) -> None:
    if grs := assessment["grs"]:
        lines = [f"GRS {grs['value']:.1f}  (90% interval {grs['low']:.1f} to {grs['high']:.1f})"]
    else:
        lines = [f"No GRS. {assessment['unscored_reason']}"]
    lines += assessment["warnings"]
    for name, path in assessment["paths"].items():
        lines.append(
            f"  {name + ' path':25} {path['score']:.1f}, with a share of {path['share']:.0%}"
        )
    for kind, moments in assessment["moments"].items():
        for moment in moments[:1]:
            during = f", during {moment['event']}" if moment["event"] else ""
            reason = moment.get("reason") or f"{moment['path']} path"
            what = f"{moment['effect']:+.1f} points: {reason}{during}"
            lines.append(f"  {kind + ' moment':25} {clock(moment['time'])}, {what}")
    if assessment["behaviour"]:
        lines += behaviour_lines(assessment["behaviour"])
    lines += [_measure_line(name, measure) for name, measure in assessment["measures"].items()]
    coverage = assessment["coverage"]
    lines.append(f"  {'usable samples':25} {coverage['usable_samples']} of {coverage['samples']}")
    for gap in coverage["missing"]:
        lines.append(f"  {'not decodable':25} {clock(gap['start'])} to {clock(gap['end'])}")
    print(*lines, *_phase_lines(assessment), sep="\n", flush=True)
