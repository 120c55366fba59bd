"""However a file was damaged, it is imported or refused with a reason, and never crashes."""

import re

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.sheets.test_annotation_tools import EXPORTS
from tests.sheets.test_raters import REDCAP
from tests.support.sheets import send

FILES = [
    *(("events", text) for text in EXPORTS.values() if isinstance(text, str)),
    *(("ratings", text) for text in REDCAP.values()),
    ("events", "Frame\tPhase\n0\tBleeding\n25\tBleeding\n50\tSuturing\n"),
    ("events", "45 89 G12\n90 179 G13\n"),
    ("events", "event;start (mm:ss);end (ms)\nBleeding;0:02;12000\n"),
]
SLIPS = ["", "\n", "\t", ",", '"', "\0", "-1", "0", "1e99", "NA", "#", "1:2", "STOP", "x" * 300]


@settings(max_examples=80)
@given(st.sampled_from(FILES), st.lists(st.tuples(st.integers(0, 200), st.sampled_from(SLIPS))))
def test_a_damaged_file_never_crashes_an_import(api, cases, file, slips):
    kind, text = file
    pieces = re.split(r"([\t\n,;])", text)
    for position, slip in slips:
        pieces[-1 - position % len(pieces)] = slip
    query = {"case": "007"} if kind == "events" else {}
    assert send(api, kind, "".join(pieces), dry_run=True, **query).status_code in (200, 422)
