"""Puts Pydantic's errors into sentences for a person. They never repeat the value that was sent."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from app.core.schemas import FieldError

MOST_ERRORS = 100  # that one answer lists
MOST_SENTENCES = 5  # in a summary

_DATE = "must be a date, such as 2025-03-14"
_MOMENT = "must be a date and time with its zone, such as 2025-03-14T09:30:00Z"
_WHOLE_NUMBER = "must be a whole number"
_OBJECT = "must be a JSON object"
# By Pydantic's type of error. The braces are filled from the error's context.
_RULES = {
    "missing": "is required",
    "extra_forbidden": "is not known",
    "string_type": "must be text",
    "string_too_long": "must have at most {max_length:,} characters",
    "too_long": "must have at most {max_length:,} entries",
    "greater_than": "must be more than {gt}",
    "greater_than_equal": "must be at least {ge}",
    "less_than": "must be less than {lt}",
    "less_than_equal": "must be at most {le}",
    "float_type": "must be a number",
    "float_parsing": "must be a number",
    "int_type": _WHOLE_NUMBER,
    "int_parsing": _WHOLE_NUMBER,
    "int_from_float": _WHOLE_NUMBER,
    "bool_type": "must be true or false",
    "bool_parsing": "must be true or false",
    "uuid_parsing": "must be an id that Surgiscore gave",
    "date_type": _DATE,
    "date_parsing": _DATE,
    "date_from_datetime_parsing": _DATE,
    "date_from_datetime_inexact": _DATE,
    "datetime_type": _MOMENT,
    "datetime_parsing": _MOMENT,
    "datetime_from_date_parsing": _MOMENT,
    "timezone_aware": _MOMENT,
    "dict_type": _OBJECT,
    "model_type": _OBJECT,
    "model_attributes_type": _OBJECT,
}


def field_errors(errors: Sequence[Mapping[str, Any]], noun: str = "field") -> list[FieldError]:
    """Returns a sentence for each of Pydantic's errors. `noun` is what a field is called."""
    return [_field_error(error, noun) for error in errors[:MOST_ERRORS]]


def summarise(errors: Sequence[FieldError]) -> str:
    """Returns the first few errors as one line, and says if there are others."""
    sentences = [error.message for error in errors[:MOST_SENTENCES]]
    if len(errors) > MOST_SENTENCES:
        sentences.append("There are further errors.")
    return " ".join(sentences)


def _field_error(error: Mapping[str, Any], noun: str) -> FieldError:
    if error["type"] == "json_invalid":
        return FieldError(field="", message=f"The input is not JSON: {error['ctx']['error']}.")
    path = error["loc"]
    if error["type"] == "value_error" and not path:
        sentence = _reason(error)  # a check of the whole input, which names the fields itself
    else:
        sentence = f"{_name(path, noun)} {_rule(error)}"
    return FieldError(field=".".join(map(str, path)), message=f"{_capitalised(sentence)}.")


def _name(path: Sequence[str | int], noun: str) -> str:
    """Names a place in the input, such as 'the field "start" of entry 3 of "events"'."""
    if not path:
        return "the input"
    steps = [f"entry {step + 1}" if isinstance(step, int) else f'"{step}"' for step in path]
    place = " of ".join(reversed(steps))
    return place if isinstance(path[-1], int) else f"the {noun} {place}"


def _rule(error: Mapping[str, Any]) -> str:
    """Says what is wrong, as the rest of a sentence that begins with the field's name."""
    kind, context = error["type"], error.get("ctx", {})
    if kind in _RULES:
        return _RULES[kind].format_map({name: _tidy(value) for name, value in context.items()})
    if kind in ("string_too_short", "too_short") and context["min_length"] == 1:
        return "must not be empty"
    if kind == "string_pattern_mismatch" and context["pattern"].startswith(r"^[^\x00"):
        return "must not hold control characters"
    if demand := re.match(r"\w+ should (.+?)( after validation|$)", error["msg"]):
        return f"must {demand[1]}"
    return f"is not valid: {_reason(error)}"


def _reason(error: Mapping[str, Any]) -> str:
    return error["msg"].removeprefix("Value error, ").rstrip(".")


def _tidy(value: object) -> object:
    """Returns 24.0 as 24, and any other value as it is."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _capitalised(sentence: str) -> str:
    """Raises the first letter, unless the first word is a field's name such as `stitch_times`."""
    if "_" in sentence.partition(" ")[0]:
        return sentence
    return sentence[:1].upper() + sentence[1:]
