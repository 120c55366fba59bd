"""Event labels as a file gives them, before they are checked. Every format is read into this."""

from dataclasses import dataclass, field
from typing import NamedTuple

from app.sheets.cells import Entry
from app.sheets.faults import Faults
from app.sheets.grid import check_record_count
from app.sheets.values import TimeUnit


class SheetSpan(NamedTuple):
    case: Entry | None  # None if the file names no cases
    event: Entry
    start: Entry
    end: Entry


@dataclass
class SheetSpans:
    """A file's spans, and what its format says about how to read them."""

    format: str
    faults: Faults = field(default_factory=Faults)
    ignored_columns: list[str] = field(default_factory=list)
    start_unit: TimeUnit = "s"
    end_unit: TimeUnit = "s"
    usual_decimal: str | None = "."
    typed_times: bool = True  # and so perhaps pasted as fractions of a day
    own_case_names: bool = False  # an annotation tool's names need not be references
    spans: list[SheetSpan] = field(default_factory=list)

    def add(self, case: Entry | None, event: Entry, start: Entry, end: Entry) -> None:
        self.spans.append(SheetSpan(case, event, start, end))
        check_record_count(len(self.spans))
