"""Reads and writes rows of `time,part,joint,x,y[,z]`. There are millions, so Polars does it."""

import io
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.core.errors import Refusal
from app.sheets.cells import Entry
from app.sheets.faults import MAX_COUNTED
from app.sheets.grid import HEADER_WITHIN, Layout, SheetFile, Table
from app.sheets.text_files import as_text
from app.sheets.values import BLANKS

MAX_BYTES = 500_000_000  # an hour of 75 joints at 30 FPS
MAX_JOINTS = 200
LARGEST = 1e11  # of a time or a coordinate
LONGEST_STEP = 0.41  # seconds between frames
ALIASES = {
    "time": ["time", "seconds", "t", "timestamp", "time s"],
    "part": ["part", "body part"],
    "joint": ["joint", "landmark", "keypoint"],
    **{axis: [axis] for axis in "xyz"},
}
PARTS = {"lefthand": "left_hand", "righthand": "right_hand", "body": "body"}
PARTS |= {"left": "left_hand", "right": "right_hand", "pose": "body"}
LAYOUT = Layout("keypoints", ALIASES, lambda found: found >= ALIASES.keys() - {"z"})
NEEDS = "the columns time (in seconds), part, joint, x, y and perhaps z"

# For each part: its frames' times, its joints' names, and frames x joints x axes, NaN where lost.
Keypoints = dict[str, tuple[NDArray[Any], list[str], NDArray[Any]]]


def looks_like_sheet(head: bytes) -> bool:
    """Returns whether a file's first kilobytes are those of a sheet, and not of a video.

    A workbook and UTF-16 text are known by their first bytes. Other text has no zero byte, and
    every video container has one that early.
    """
    return bool(head) and (head.startswith((b"PK\3\4", b"\xff\xfe", b"\xfe\xff")) or 0 not in head)


def read_keypoints(data: bytes) -> Keypoints:
    """Reads a CSV or xlsx file of keypoints. A refusal names the rows at fault, if any are."""
    if len(data) > MAX_BYTES:
        raise Refusal(f"Keypoints may take {MAX_BYTES:,} bytes at most.", 413)
    table, rows = _workbook_cells(data) if data.startswith(b"PK\3\4") else _csv_cells(data)
    named = pl.col(*table.columns)
    rows = rows.with_columns(named.fill_null("").str.strip_chars(' \t"\xa0').str.to_lowercase())
    heading = table.header[table.columns["time"]].lower()
    rows = rows.filter(pl.any_horizontal(named != "") & (pl.col("time") != heading))

    part = pl.col("part").str.replace_all(r"[\W_]", "").replace_strict(PARTS, default=None)
    _note_faults(table, rows, part.is_null(), "part", "is not left_hand, right_hand or body.")
    _note_faults(table, rows, pl.col("joint") == "", "joint", "names no joint.")
    axes = [axis for axis in "xyz" if axis in rows.columns]
    numbers = _numbers(table, rows, ["time", *axes])
    table.faults.refuse_if_any()
    rows = rows.with_columns(part, pl.col("joint").str.replace(r"[.,]0+$", ""), *numbers)
    if "z" in axes and rows["z"].is_null().all():
        axes.remove("z")
    elif "z" in axes:
        flat = pl.col("z").is_null() & pl.col("x").is_not_null() & pl.col("y").is_not_null()
        _note_faults(table, rows, flat, "part", "has no z here, and other rows have one.")
        table.faults.refuse_if_any()
    if (seen := rows.drop_nulls(axes)).is_empty():
        raise Refusal("The file holds no keypoint.")
    return {name: _frames(part_rows, axes) for (name,), part_rows in seen.group_by("part")}


def _workbook_cells(data: bytes) -> tuple[Table, pl.DataFrame]:
    """Returns a workbook's table, and its recognised columns as text, with each row's number."""
    table = SheetFile(data).table([LAYOUT], NEEDS)
    schema = {"row": pl.Int64, **dict.fromkeys(table.columns, pl.String)}
    texts = (
        (row.number, *(table.entry(row, name).text for name in table.columns))
        for row in table.rows()
    )
    return table, pl.DataFrame(texts, schema, orient="row")


def _csv_cells(data: bytes) -> tuple[Table, pl.DataFrame]:
    """Returns a text file's table, and its recognised columns as text, with each row's number."""
    text = as_text(data).encode().replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    table = SheetFile(b"".join(islice(io.BytesIO(text), HEADER_WITHIN))).table([LAYOUT], NEEDS)
    width, separator = max(table.header) + 1, table.grid.separator or ","
    try:
        rows = pl.read_csv(
            text,
            has_header=False,
            separator=separator,
            skip_rows=table.header_row,
            schema={f"column_{index + 1}": pl.String for index in range(width + 1)},
            truncate_ragged_lines=True,
            raise_if_empty=False,
            missing_columns="insert",
            extra_columns="ignore",
        )
    except pl.exceptions.PolarsError:
        raise Refusal("The rows cannot be read. Is there a quote that is never closed?") from None
    rows = rows.with_row_index("row", table.header_row + 1)
    extra = f"column_{width + 1}"
    cause = f"makes more cells than the header has. Is there a {separator!r} inside a number?"
    _note_faults(table, rows, pl.col(extra).str.strip_chars() != "", extra, cause)
    return table, rows.select("row", **{n: f"column_{i + 1}" for n, i in table.columns.items()})


def _numbers(table: Table, rows: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """Returns these columns as numbers, and notes a fault for each cell that is not clearly one."""
    cells = pl.col(names)
    plain = cells.str.replace_many({",": ".", "\u2212": "-"})
    numbers = rows.select(plain.cast(pl.Float64, strict=False).fill_nan(None))
    for number in numbers:
        lost = pl.col(number.name).is_in(BLANKS) & (number.name != "time")
        wrong = ~lost & pl.lit(~(number.abs() < LARGEST).fill_null(False))
        _note_faults(table, rows, wrong, number.name, "is not a plain number.")
    # In a file with both marks, the rarer one may separate thousands, as in 1,250.
    counts = {
        mark: rows.select(pl.sum_horizontal(cells.str.contains(mark, literal=True)).sum()).item()
        for mark in ",."
    }
    rarer = min(counts, key=counts.__getitem__)
    for name in names if counts[rarer] else ():
        grouped = pl.col(name).str.contains(rf"^\D?[1-9]\d{{0,2}}[{rarer}]\d{{3}}$")
        _note_faults(table, rows, grouped, name, "could be thousands or decimals.")
    return numbers


def _note_faults(table: Table, rows: pl.DataFrame, wrong: pl.Expr, column: str, cause: str) -> None:
    """Notes a fault for each row in which `wrong` holds, quoting its cell."""
    for row, cell in rows.filter(wrong).select("row", column).head(MAX_COUNTED).iter_rows():
        table.faults.add(Entry(cell, row, table.columns.get(column)), f"{cell[:40]!r} {cause}")


def _frames(rows: pl.DataFrame, axes: list[str]) -> tuple[NDArray[Any], list[str], NDArray[Any]]:
    """Returns one part's times, its joints' names, and an array of frames x joints x axes."""
    names, part = rows["joint"].unique().sort().to_list(), rows["part"][0]
    times, frame = np.unique(rows["time"].to_numpy(), return_inverse=True)
    # If joints do not share their frames' times, the array is mostly empty and can be huge.
    if len(names) > MAX_JOINTS or len(times) * len(names) > 30 * len(rows) + 10_000:
        raise Refusal(
            f"The {part} has {len(names)} joints at {len(times)} times. It may have {MAX_JOINTS}, "
            "and the joints of one frame must share its time."
        )
    if len(times) > 5 and (step := np.median(np.diff(times))) > LONGEST_STEP:
        raise Refusal(
            f"The frames of the {part} are {step:g} apart. The time must be in seconds, "
            "with 2.5 frames a second or more."
        )
    column = rows["joint"].cast(pl.Enum(names)).to_physical().to_numpy()
    joints = np.full((len(times), len(names), len(axes)), np.nan)
    points = rows[axes].to_numpy()
    joints[frame, column] = points
    if len(clash := np.flatnonzero((joints[frame, column] != points).any(1))):
        row = rows["row"][int(clash[0])]
        raise Refusal(f"Row {row}: another row puts this joint elsewhere at the same time.")
    return times, names, joints


def write_keypoints(
    parts: Mapping[str, NDArray[Any]], names: Mapping[str, Sequence[str]], rate: float
) -> bytes:
    """Returns keypoints as CSV, given an array of samples x joints x axes for each part."""
    tables = []
    for part, joints in parts.items():
        sample, joint = np.nonzero(~np.isnan(joints[..., 0]))
        columns = {"time": sample / rate, "part": pl.repeat(part, len(sample), eager=True)}
        columns["joint"] = pl.Series(names[part]).gather(joint)
        tables.append(
            pl.DataFrame(columns | dict(zip("xyz", joints[sample, joint].T, strict=False)))
        )
    rows = pl.concat(tables).sort("time", maintain_order=True)
    return rows.with_columns(pl.col(pl.Float64).round_sig_figs(8)).write_csv().encode()
