"""The base of all requests and answers."""

from typing import Annotated, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

T = TypeVar("T")

# Postgres refuses NUL in text, and no name needs a control character.
Name = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f]*$"
    ),
]
Seconds = Annotated[float, Field(ge=0, le=24 * 3600)]


class Input(BaseModel):
    """The base of every request body. A misspelt field is an error, not something to ignore."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Output(BaseModel):
    """The base of every answer. It can be built from a table's row."""

    model_config = ConfigDict(
        from_attributes=True, json_schema_serialization_defaults_required=True
    )


class Page(Output, Generic[T]):
    items: list[T]
    next_cursor: str | None = Field(description="Pass as `cursor` for the next page.")


class FieldError(Output):
    """One fault in a request's input."""

    field: str = Field(description="Its path, such as `events.2.start`. Empty for the whole input.")
    message: str = Field(description="A sentence for a person, which names the field.")


class Problem(Output):
    """Why a request failed, as RFC 9457 problem details."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str = Field(description="A sentence for a person. Its wording may change.")
    code: str | None = Field(default=None, description="A stable word for a program to act on.")
    errors: list[FieldError] = Field(default=[], description="Each fault of invalid input.")
