"""Reads the event files of three public data sets: Cholec80, JIGSAWS and MultiBypass140."""

import re
from array import array
from collections.abc import Collection, Iterable
from itertools import pairwise

import numpy as np
from pydantic import BaseModel, ValidationError

from app.core.errors import Refusal, describe_invalid
from app.procedures.schemas import plain_spelling
from app.sheets.cells import Entry
from app.sheets.grid import Table, check_record_count
from app.sheets.spans import SheetSpans
from app.sheets.values import number

CHOLEC80_FPS, JIGSAWS_FPS = 25, 30
MAX_JSON_BYTES = 5_000_000  # the data set's files have a few thousand
TRANSCRIPTION_LINE = re.compile(r"\d+[ \t]+\d+[ \t]+G\d+\b", re.IGNORECASE)


class _BypassSpan(BaseModel):
    start: float
    end: float
    label_name: str


class _Bypass(BaseModel):
    phases: list[_BypassSpan]
    steps: list[_BypassSpan] = []


def from_transcription(lines: Iterable[str], fps: float) -> SheetSpans:
    """Reads a JIGSAWS transcription, whose lines give a first frame, a last and a gesture."""
    found = SheetSpans("jigsaws", typed_times=False)
    for row, line in enumerate(lines, 1):
        if not (cells := line.split()):
            continue
        with found.faults.at(Entry(line, row)):
            if len(cells) != 3:
                raise Refusal("A line must give the first frame, the last frame and the gesture.")
            first, last, gesture = cells
            start, end = number(first) / fps, (number(last) + 1) / fps
            found.add(None, Entry(gesture, row), Entry(start, row), Entry(end, row))
    return found


def from_frames(table: Table, fps: float) -> SheetSpans:
    """Joins Cholec80's rows, each a frame and its phase, into spans.

    A file may list every frame, or every so many. It may have millions of rows, so only two
    numbers are kept of each.
    """
    frames, rows = array("d"), array("I")
    changes: dict[int, Entry] = {}  # each new phase, by the position of its first frame
    phase = None
    for row in table.rows():
        cell, event = table.entry(row, "frame"), table.entry(row, "event")
        try:
            frame = number(cell.value)
        except Refusal as refusal:
            table.faults.add(cell, str(refusal))
            continue
        if frames and frame <= frames[-1]:
            table.faults.add(cell, "The frames must rise from row to row.")
        if event.value != phase:
            changes[len(frames)], phase = event, event.value
            check_record_count(len(changes))
        frames.append(frame)
        rows.append(row.number)

    gaps = np.diff(frames)
    step = float(gaps.min(initial=np.inf, where=gaps > 0)) if (gaps > 0).any() else 1
    after_missing_frames = np.flatnonzero(gaps > step * 1.001) + 1
    check_record_count(len(after_missing_frames))
    found = SheetSpans("cholec80", table.faults, list(table.unused.values()), typed_times=False)
    for first, after in pairwise(sorted({*changes, *after_missing_frames.tolist(), len(frames)})):
        event = changes.get(first) or found.spans[-1].event
        start, end = frames[first] / fps, (frames[after - 1] + step) / fps
        found.add(None, event, Entry(start, rows[first]), Entry(end, rows[after - 1]))
    return found


def from_multibypass(text: str, known_events: Collection[str]) -> SheetSpans:
    """Reads MultiBypass140's JSON, whose times are in milliseconds.

    The steps are read only if some of them are among the known events' plain spellings.
    """
    if len(text) > MAX_JSON_BYTES:
        raise Refusal(f"A JSON file of events may hold {MAX_JSON_BYTES:,} bytes at most.", 413)
    try:
        labels = _Bypass.model_validate_json(text)
    except ValidationError as error:
        raise Refusal(
            f"This is not a MultiBypass140 file. {describe_invalid(error.errors())} "
            "If it is a BORIS project, export its events."
        ) from None
    found = SheetSpans("multibypass", typed_times=False)
    spans = labels.phases
    if any(plain_spelling(step.label_name) in known_events for step in labels.steps):
        spans = labels.phases + labels.steps
    elif labels.steps:
        found.ignored_columns.append("steps")
    for row, span in enumerate(spans, 1):
        start, end = Entry(span.start / 1000, row), Entry(span.end / 1000, row)
        found.add(None, Entry(span.label_name, row), start, end)
    return found
