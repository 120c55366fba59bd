"""Streams the rows of an xlsx file, in memory that does not grow with their number.

A formatted column can give a worksheet a million rows of empty cells. `openpyxl.load_workbook`
keeps something for each of them, even in its read-only mode. So this module walks the worksheet
itself, and has openpyxl read the strings, the styles and each cell that holds a value.
"""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import time, timedelta
from typing import IO, Any
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.stylesheet import apply_stylesheet
from openpyxl.worksheet._reader import CELL_TAG, ROW_TAG, WorkSheetParser
from openpyxl.worksheet.worksheet import Worksheet
from openpyxl.xml.functions import iterparse

from app.core.errors import Refusal
from app.sheets.cells import Cell, Grid, Row

MAX_UNPACKED_BYTES = 300_000_000
MAX_SHARED_BYTES = 20_000_000  # of the texts, the styles, or any other part that is read whole
STREAMED_OR_UNREAD = ("xl/worksheets/", "xl/media/", "xl/pivotCache/", "xl/calcChain")
CELL_DEPTH = 4  # worksheet, sheetData, row, cell


def worksheet_grids(data: bytes) -> list[Grid]:
    """Returns the workbook's visible worksheets. Their rows are read as they are asked for."""
    with _refusing_damage(), warnings.catch_warnings(action="ignore"):
        reader: Any = ExcelReader(io.BytesIO(data), data_only=True, keep_links=False)
        _check_size(reader.archive)
        reader.read_manifest()
        reader.read_strings()
        reader.read_workbook()
        apply_stylesheet(reader.archive, reader.wb)
        return [
            Grid(_rows(reader, part.target), worksheet=sheet.name)
            for sheet, part in reader.parser.find_sheets()
            if sheet.state == "visible" and part.target in reader.valid_files
        ]


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except Refusal:
        raise
    except Exception:  # openpyxl raises many types for a malformed file
        raise Refusal("The workbook cannot be read. Save it as .xlsx or CSV.") from None


def _check_size(archive: ZipFile) -> None:
    parts = archive.infolist()
    if sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
        raise Refusal(f"The workbook unpacks to over {MAX_UNPACKED_BYTES:,} bytes.", 413)
    for part in parts:
        if part.file_size > MAX_SHARED_BYTES and not part.filename.startswith(STREAMED_OR_UNREAD):
            raise Refusal(
                f"The workbook's texts or styles unpack to over {MAX_SHARED_BYTES:,} bytes. "
                "Save the worksheet as CSV.",
                413,
            )


def _rows(reader: Any, path: str) -> Iterator[Row]:
    book = reader.wb
    sheet = Worksheet(book)  # through which a cell finds its number format
    with _refusing_damage(), reader.archive.open(path) as source:
        parser: Any = WorkSheetParser(
            source,
            reader.shared_strings,
            data_only=True,
            epoch=book.epoch,
            date_formats=book._date_formats,
            timedelta_formats=book._timedelta_formats,
        )
        number, cells = 0, {}
        for element in _ended_elements(source):
            # An empty cell with no address must still be counted, to place those after it.
            if element.tag == CELL_TAG and (len(element) or "r" not in element.attrib):
                cell = ReadOnlyCell(sheet, **parser.parse_cell(element))
                if cell.value is not None:
                    cells[cell.column - 1] = _typed(cell)
            elif element.tag == ROW_TAG:
                number = int(element.get("r", number + 1))
                yield Row.of(number, cells.items())
                cells, parser.col_counter = {}, 0


def _ended_elements(source: IO[bytes]) -> Iterator[Element]:
    """Yields each XML element down to the cells as it ends, and then forgets it."""
    open_elements = []
    for event, element in iterparse(source, ("start", "end")):
        if event == "start":
            open_elements.append(element)
            continue
        depth = len(open_elements)
        open_elements.pop()
        if 1 < depth <= CELL_DEPTH:
            yield element
            open_elements[-1].remove(element)


def _typed(cell: Any) -> Cell:
    """Returns a cell's value. A time that shows no seconds is given as its two parts, in text.

    A spreadsheet takes a typed 12:30 for hours and minutes, whatever its typist meant.
    """
    value = cell.value
    if not isinstance(value, time | timedelta) or "s" in cell.number_format.lower():
        return value
    if isinstance(value, time):
        return f"{value:%H:%M}"
    hours, minutes = divmod(value // timedelta(minutes=1), 60)
    return f"{hours}:{minutes:02}"
