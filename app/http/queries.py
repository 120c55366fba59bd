"""Refuses a query that would otherwise be half ignored, such as `?dryrun=true` for `dry_run`."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import get_args, get_origin

from cachetools import cached
from fastapi import Request, params
from fastapi.dependencies.utils import get_flat_params
from fastapi.routing import APIRoute

from app.core.errors import InvalidInput
from app.core.invalid_input import MOST_ERRORS
from app.core.schemas import FieldError

# Video players add these by themselves: HLS's delivery directives, and CTA-5004's client data.
_PLAYERS_OWN = ("_HLS_", "CMCD")
_LONGEST_QUOTED = 100  # characters of a name


async def check_query(request: Request) -> None:
    """Refuses a parameter that the route does not declare, and two values where it takes one."""
    query = request.query_params
    if not query or not request.scope["path"].startswith("/v1/"):
        return
    takes_several = _declared(request.scope["route"])
    errors = []
    for name in query:
        if name in takes_several:
            if len(set(query.getlist(name))) > 1 and not takes_several[name]:
                message = f'The parameter "{name}" takes one value, and was given several.'
                errors.append(FieldError(field=name, message=message))
        elif not name.startswith(_PLAYERS_OWN) and len(errors) < MOST_ERRORS:
            errors.append(_unknown(name[:_LONGEST_QUOTED], sorted(takes_several)))
    if errors:
        raise InvalidInput(errors)


@cached({}, key=lambda route: route.endpoint)
def _declared(route: APIRoute) -> Mapping[str, bool]:
    """Returns the names of a route's query parameters, and whether each takes a list."""
    return {
        field.alias: _is_list(field.field_info.annotation)
        for field in get_flat_params(route.dependant)
        # The fields of a model that stands for the whole query are of no kind.
        if not isinstance(field.field_info, params.Path | params.Header | params.Cookie)
    }


def _is_list(annotation: object) -> bool:
    return get_origin(annotation) is list or any(map(_is_list, get_args(annotation)))


def _unknown(name: str, known: list[str]) -> FieldError:
    if nearest := get_close_matches(name.lower(), known, n=1):
        advice = f'Did you mean "{nearest[0]}"?'
    elif known:
        advice = f"This route takes: {', '.join(known)}."
    else:
        advice = "This route takes none."
    return FieldError(field=name, message=f'The parameter "{name}" is not known. {advice}')
