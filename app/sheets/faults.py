"""Collects a sheet's faults, so that one refusal names them all."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus

from openpyxl.utils import get_column_letter
from pydantic import ValidationError

from app.core.errors import Refusal, describe_invalid
from app.core.schemas import FieldError
from app.sheets.cells import Entry

MAX_LISTED = 100
MAX_REPEATS = 10  # of one message, so that a mistake in every row leaves room for the others
MAX_COUNTED = 10_000  # after which the rest of the sheet is not read
MAX_MESSAGE_LENGTH = 2000  # a message may quote a cell


class Faults:
    """The faults found so far in one sheet. `header` gives each column's heading, by its index."""

    def __init__(self, header: Mapping[int, str] | None = None) -> None:
        self.count = 0
        self._header = header or {}
        self._listed: list[tuple[int, FieldError]] = []
        self._repeats: Counter[str] = Counter()
        self._status: int = HTTPStatus.UNPROCESSABLE_ENTITY

    def add(self, place: Entry, message: str) -> None:
        """Records a fault of a cell, or of a whole row if the place has no column."""
        self.count += 1
        message = message[:MAX_MESSAGE_LENGTH]
        if len(self._listed) < MAX_LISTED and self._repeats[message] < MAX_REPEATS:
            self._repeats[message] += 1
            self._listed.append((place.row, self._describe(place, message)))
        if self.count == MAX_COUNTED:
            self.refuse_if_any()

    @contextmanager
    def at(self, place: Entry) -> Iterator[None]:
        """Records a refusal that the block raises as a fault of this place, and carries on."""
        try:
            yield
        except Refusal as refusal:
            if refusal.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
                raise
            if refusal.status == HTTPStatus.FORBIDDEN:
                self._status = refusal.status
            self.add(place, str(refusal))
        except ValidationError as invalid:
            self.add(place, describe_invalid(invalid.errors()))

    def refuse_if_any(self) -> None:
        """Raises one refusal with a line for each fault, in the order of their rows."""
        if not self.count:
            return
        errors = [error for _, error in sorted(self._listed, key=lambda listed: listed[0])]
        lines = [error.message for error in errors]
        if self.count > 1:
            at_least = "at least " if self.count >= MAX_COUNTED else ""
            lines.insert(0, f"The file has {at_least}{self.count:,} errors.")
        if unlisted := self.count - len(errors):
            lines.append(f"The other {unlisted:,} are not listed.")
        raise Refusal("\n".join(lines), self._status, code="invalid_input", errors=errors)

    def _describe(self, place: Entry, message: str) -> FieldError:
        if place.column is None:
            return FieldError(field=str(place.row), message=f"Row {place.row}: {message}")
        column = self._column_name(place.column)
        return FieldError(
            field=f"{get_column_letter(place.column + 1)}{place.row}",
            message=f"Row {place.row}, {column}: {message}",
        )

    def _column_name(self, index: int) -> str:
        """Returns a column's letter and heading, as in `column C (grs)`."""
        letter = get_column_letter(index + 1)
        heading = self._header.get(index)
        return f"column {letter} ({heading[:60]})" if heading else f"column {letter}"
