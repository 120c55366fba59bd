"""A large sheet takes only the memory that its content needs, or is refused at once."""

import io
import tracemalloc
import zipfile

import pytest

from app.core.errors import Refusal
from app.sheets import grid, workbooks
from app.sheets.event_formats import read_spans
from tests.support.api import refusal
from tests.support.sheets import send, workbook

ONE_EVENT = workbook([["event", "start", "end"], ["Dissection", 2, 12]])
ROWS = 20_000


def with_text_before(marker, text):
    """The workbook of one event, with this XML put in wherever the marker is."""
    source, file = zipfile.ZipFile(io.BytesIO(ONE_EVENT)), io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in source.namelist():
            archive.writestr(name, source.read(name).replace(marker, text.encode() + marker))
    return file.getvalue()


def spans_and_peak_bytes(data):
    read_spans(ONE_EVENT, None, (), case_is_named=True)  # so that no import is counted
    tracemalloc.start()
    try:
        spans = read_spans(data, None, (), case_is_named=True).spans
        values = [(span.start.value, span.end.value) for span in spans]
        return values, tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_formatted_empty_column_takes_no_memory():
    row = '<row r="{0}" ht="15" customHeight="1"><c r="GR{0}" s="0"/></row>'
    last = f'<row r="{ROWS}"><c r="B{ROWS}"><v>20</v></c><c r="C{ROWS}"><v>30</v></c></row>'
    rows = "".join(map(row.format, range(3, ROWS))) + last
    spans, peak = spans_and_peak_bytes(with_text_before(b"</sheetData>", rows))
    assert spans == [(2, 12), (20, 30)] and peak < 1_500_000


def test_a_row_for_each_frame_takes_a_few_bytes():
    data = ("Frame\tPhase\n" + "".join(f"{n}\tDissection\n" for n in range(ROWS))).encode()
    spans, peak = spans_and_peak_bytes(data)
    assert spans == [(0, ROWS / 25)] and peak < 5 * len(data)


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda: bytes(grid.MAX_BYTES + 1), "50,000,000 bytes"),
        (lambda: b"Frame\tPhase\n" + b"?\n" * grid.MAX_ROWS, "2,200,000 rows"),
        (lambda: b"event,start,end\n" + b"," * 2_000_000, "1,000,000 characters"),
        (lambda: b"event,start,end" + b",x" * grid.MAX_COLUMNS, "16,384 columns"),
        (lambda: with_text_before(b"</styleSheet>", " " * workbooks.MAX_SHARED_BYTES), "styles"),
    ],
    ids=["bytes", "rows", "line", "columns", "styles"],
)
def test_a_sheet_past_a_limit_is_refused_for_that(api, cases, make, limit):
    assert limit in refusal(send(api, "events", make(), case="007"), 413)


def test_the_events_held_in_memory_are_limited(monkeypatch):
    monkeypatch.setattr(grid, "MAX_RECORDS", 5)
    with pytest.raises(Refusal, match="5 ratings or events at most"):
        read_spans(b"1 2 G1\n" * 6, None, (), case_is_named=True)
