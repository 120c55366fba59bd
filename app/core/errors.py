"""Refusals that the API turns into problems and the command line into one plain message."""

from collections.abc import Sequence
from http import HTTPStatus
from typing import Any

from app.core.invalid_input import field_errors, summarise
from app.core.schemas import FieldError


class Refusal(Exception):
    """A request that will not be carried out.

    `detail` is a sentence for a person, and `code` a stable word on which a program can act.
    `errors` lists the faults of invalid input one by one.
    """

    def __init__(
        self,
        detail: str,
        status: int = HTTPStatus.UNPROCESSABLE_ENTITY,
        headers: dict[str, str] | None = None,
        *,
        code: str | None = None,
        errors: Sequence[FieldError] = (),
    ) -> None:
        super().__init__(detail)
        self.status = status
        self.headers = headers
        self.code = code
        self.errors = list(errors)


class NotFound(Refusal):
    def __init__(self, detail: str, *, code: str | None = None) -> None:
        super().__init__(detail, HTTPStatus.NOT_FOUND, code=code)


class Conflict(Refusal):
    def __init__(self, detail: str, *, code: str | None = None) -> None:
        super().__init__(detail, HTTPStatus.CONFLICT, code=code)


class InvalidInput(Refusal):
    """Input with one or more faults, each of which names its field."""

    def __init__(self, errors: Sequence[FieldError]) -> None:
        super().__init__(summarise(errors), code="invalid_input", errors=errors)


class StorageUnavailable(Exception):
    """The bucket did not answer. Worth trying again, unlike a refusal."""


def describe_invalid(errors: Sequence[Any]) -> str:
    """Returns the errors of a Pydantic `ValidationError` as a few plain sentences."""
    return summarise(field_errors(errors))
