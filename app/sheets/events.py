"""Checks the event labels of a file against their cases."""

from collections import defaultdict
from functools import cache
from uuid import UUID

from app.core.errors import Refusal
from app.procedures.catalogue import match_name
from app.procedures.schemas import plain_spelling
from app.ratings.event_labels import check_ends_in_video
from app.ratings.schemas import MAX_EVENT_LABELS, EventSpan
from app.sheets.cells import Entry
from app.sheets.event_formats import read_spans
from app.sheets.importing import CaseFinder, FoundCase, NoSuchCase
from app.sheets.spans import SheetSpan, SheetSpans
from app.sheets.values import Marks, TimeUnit, is_clock, seconds_in_unit

DAY = 24 * 3600


def read_events(
    data: bytes, fps: float | None, find_case: CaseFinder, case_name: str | None
) -> tuple[dict[UUID, list[EventSpan]], SheetSpans]:
    """Returns the checked event labels by the id of their case, and the file as it was read.

    `case_name` is the case of a file that names none. One refusal lists all of the file's faults.
    """
    named = find_case(case_name) if case_name else None
    procedures = [named.procedure] if named else find_case.procedures.values()
    known_events = {plain_spelling(event) for each in procedures for event in each.events}
    found = read_spans(data, fps, known_events, case_is_named=named is not None)
    if not named and any(span.case is None for span in found.spans):
        raise Refusal("The file has no `case` column, so name its case with --case (?case=).")

    checker = _SpanChecker(found, find_case, named)
    labels: defaultdict[UUID, list[EventSpan]] = defaultdict(list)
    for span in found.spans:
        case = checker.case_of(span)
        if (label := checker.label_of(span, case)) and case:
            labels[case.id].append(label)
            if len(labels[case.id]) == MAX_EVENT_LABELS + 1:
                message = f"A case may have {MAX_EVENT_LABELS:,} event labels at most."
                found.faults.add(span.event, message)
    found.faults.refuse_if_any()
    if not labels:
        raise Refusal("The file holds no event.")
    return labels, found


class _SpanChecker:
    """Checks each cell of a file's spans. Where one is at fault, it records that and gives None."""

    def __init__(self, found: SheetSpans, find_case: CaseFinder, named: FoundCase | None) -> None:
        self._found = found
        self._faults = found.faults
        self._find_case = find_case
        self._named = named
        self._length_of = cache(find_case.length_of)
        self._case_names = {span.case.text for span in found.spans if span.case}
        times = [entry.value for span in found.spans for entry in (span.start, span.end)]
        self._marks = Marks.of(times, found.usual_decimal)
        self._has_clock_times = any(map(is_clock, times))
        self._cases_past_one_second = {
            span.case and span.case.text for span in found.spans if not self._ends_at_once(span)
        }

    def case_of(self, span: SheetSpan) -> FoundCase | None:
        if span.case is None:
            return self._named
        with self._faults.at(span.case):
            try:
                case = self._find_case(span.case.text)
            except NoSuchCase as unknown:
                if not self._found.own_case_names:
                    raise
                if len(self._case_names) > 1:
                    raise Refusal(f"{unknown} Rename it, or export it alone.") from None
                if not self._named:
                    raise Refusal(f"{unknown} Name the case with --case (?case=).") from None
                return self._named
            if self._named and case.id != self._named.id:
                raise Refusal("This row is of another case than the one named.")
            return case
        return None

    def label_of(self, span: SheetSpan, case: FoundCase | None) -> EventSpan | None:
        """Returns a span's label. The times are checked even if the case is not known."""
        event = None
        if case:
            with self._faults.at(span.event):
                event = match_name(span.event.text, case.procedure.events, "event")
        start = self._time(span.start, self._found.start_unit)
        end = self._time(span.end, self._found.end_unit)
        if start is None or end is None:
            return None
        with self._faults.at(span.end):
            if end <= start:
                raise Refusal("The end must be after the start.")
            self._check_not_fractions_of_a_day(span, start, end)
            if case:
                check_ends_in_video(end, self._length_of(case.id))
            return EventSpan(event=event, start=start, end=end) if event else None
        return None

    def _time(self, entry: Entry, unit: TimeUnit) -> float | None:
        with self._faults.at(entry):
            time = seconds_in_unit(entry.value, unit, self._marks)
            if not 0 <= time <= DAY:
                raise Refusal(f"A time must be from 0 to 24 hours, and this is {time:g} s.")
            return time
        return None

    def _ends_at_once(self, span: SheetSpan) -> bool:
        try:
            return seconds_in_unit(span.end.value, self._found.end_unit, self._marks) < 1
        except Refusal:
            return False

    def _check_not_fractions_of_a_day(self, span: SheetSpan, start: float, end: float) -> None:
        """Refuses what a spreadsheet's times become once they lose their format.

        Such a number is below 1. It is believed as seconds only among other numbers of seconds:
        its case goes on for longer, and the event does not end at once on an endless decimal.
        """
        entries = ((span.start, start), (span.end, end))
        small = [time for entry, time in entries if 0 < time < 1 and not is_clock(entry.value)]
        if not small or not self._found.typed_times:
            return
        case_goes_on = (span.case and span.case.text) in self._cases_past_one_second
        ends_oddly = end < 1 and round(end, 3) != end
        if self._has_clock_times or ends_oddly or not case_goes_on:
            raise Refusal(
                f"{small[-1]:g} looks like a fraction of a day, which is how a spreadsheet stores "
                f"{small[-1] * DAY:.6g} s. Format the times as h:mm:ss, or write seconds."
            )
