"""Decodes text files, and splits CSV into rows as they are asked for."""

import csv
import io
import math
from collections.abc import Iterator
from functools import partial

from charset_normalizer import from_bytes

from app.core.errors import Refusal
from app.sheets.cells import Grid, Row

SEPARATORS = ",;\t|"
MAX_LINE_LENGTH = 1_000_000
END_MARK = "\uffff"  # not a character, so no sheet's text holds it
# The encodings that spreadsheets save, each with the codec that also drops its byte order mark.
# The order matters: UTF-8 is valid Windows-1252 too, and a short file can look more like that.
CODECS = {"utf_8": "utf_8_sig", "utf_16": "utf_16", "cp1252": "cp1252"}


def codec_of(data: bytes) -> str:
    """Returns the name of the codec that decodes a text file, or refuses a file that is no text."""
    matches = from_bytes(
        data, cp_isolation=list(CODECS), threshold=math.inf, preemptive_behaviour=False
    )
    valid = {encoding for match in matches for encoding in match.could_be_from_charset}
    for encoding, codec in CODECS.items():
        if encoding in valid:
            return codec
    raise Refusal("The file is not text. Save it as CSV (UTF-8) or .xlsx.")


def as_text(data: bytes) -> str:
    return data.decode(codec_of(data))


def lines_of(data: bytes, codec: str) -> Iterator[str]:
    """Yields a text file's lines, whichever system's line ends it has."""
    text = io.TextIOWrapper(io.BytesIO(data), codec)
    for number, line in enumerate(iter(partial(text.readline, MAX_LINE_LENGTH + 1), ""), 1):
        if len(line) > MAX_LINE_LENGTH:
            raise Refusal(f"Line {number} is longer than {MAX_LINE_LENGTH:,} characters.", 413)
        yield line


def csv_grids(data: bytes, codec: str) -> list[Grid]:
    """Returns a reading of the text for each separator that it might have."""
    return [Grid(_csv_rows(lines_of(data, codec), mark), mark) for mark in SEPARATORS]


def _csv_rows(lines: Iterator[str], separator: str) -> Iterator[Row]:
    def with_end_mark() -> Iterator[str]:
        yield from lines
        yield END_MARK

    reader = csv.reader(with_end_mark(), delimiter=separator, skipinitialspace=True)
    try:
        for number, cells in enumerate(reader, 1):
            if cells == [END_MARK]:
                return
            # If the mark is not a row of its own, an open quote has swallowed the rest of the file.
            if cells and cells[-1].endswith(END_MARK):
                raise Refusal(f"Row {number} opens a quote that is never closed.")
            yield Row.of(number, enumerate(cells))
    except csv.Error as error:
        raise Refusal(f"Line {reader.line_num} cannot be read: {error}.") from None
