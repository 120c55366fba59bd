"""Turns every failure into an RFC 9457 problem."""

import errno
import json
import logging
from collections.abc import Sequence
from http.client import responses
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from sqlalchemy.exc import InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from app.core.errors import InvalidInput, Refusal, StorageUnavailable
from app.core.invalid_input import MOST_ERRORS, field_errors
from app.core.schemas import FieldError, Problem

log = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
_CONTENT = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
PROBLEM_RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "Refused; `detail` names the cause.", "content": _CONTENT},
    "5XX": {
        "description": "The service or something it needs is unavailable.",
        "content": _CONTENT,
    },
}


# What a value is called, by the part of the request that FastAPI found it in.
_NOUNS = {"query": "parameter", "path": "parameter", "header": "header"}


def problem(
    status: int,
    detail: str,
    headers: Any = None,
    *,
    code: str | None = None,
    errors: Sequence[FieldError] = (),
) -> Response:
    """Returns the answer for a request that failed."""
    title = responses.get(status, "Refused")
    body = Problem(title=title, status=status, detail=detail, code=code, errors=list(errors))
    # A message may quote input, and JSON input can hold lone surrogates.
    text = json.dumps(body.model_dump(), ensure_ascii=False).encode(errors="replace")
    return Response(text, status, headers, MEDIA_TYPE)


def describe_problems(schema: dict[str, Any]) -> dict[str, Any]:
    """Adds the schemas that `PROBLEM_RESPONSES` refers to, and returns the OpenAPI document."""
    described = Problem.model_json_schema(
        ref_template="#/components/schemas/{model}", mode="serialization"
    )
    schema["components"]["schemas"] |= described.pop("$defs") | {"Problem": described}
    return schema


def handle_problems(api: FastAPI) -> None:
    """Registers the handlers that answer each kind of exception with a problem."""

    @api.exception_handler(Refusal)
    async def refused(_: Request, error: Refusal) -> Response:
        return problem(
            error.status, str(error), error.headers, code=error.code, errors=error.errors
        )

    @api.exception_handler(HTTPException)
    async def http_error(_: Request, error: HTTPException) -> Response:
        return problem(error.status_code, error.detail, error.headers)

    @api.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        faults = []
        for fault in error.errors()[:MOST_ERRORS]:
            part, *path = fault["loc"]
            faults += field_errors([fault | {"loc": path}], _NOUNS.get(part, "field"))
        return await refused(request, InvalidInput(faults))

    @api.exception_handler(ClientDisconnect)
    async def disconnected(_: Request, error: ClientDisconnect) -> Response:
        return problem(400, "The connection closed before the body was complete.")

    @api.exception_handler(OperationalError)
    @api.exception_handler(InterfaceError)
    @api.exception_handler(PoolTimeout)
    async def database_down(_: Request, error: Exception) -> Response:
        log.error("The database is unavailable: %s", error)
        if "disk is full" in str(error) or "No space left" in str(error):
            return problem(507, "The database's disk is full. Free some space and try again.")
        return problem(503, "The database is unavailable. Try again.", {"Retry-After": "5"})

    @api.exception_handler(StorageUnavailable)
    async def storage_down(_: Request, error: Exception) -> Response:
        log.error("The storage is unavailable: %s", error)
        return problem(503, "The storage is unavailable. Try again.", {"Retry-After": "5"})

    @api.exception_handler(OSError)
    async def disk_full(_: Request, error: OSError) -> Response:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise error
        return problem(507, "The server's disk is full. Free some space and send it again.")

    @api.exception_handler(Exception)
    async def unexpected(_: Request, error: Exception) -> Response:
        return problem(500, "An internal error occurred. The server's log has the details.")
