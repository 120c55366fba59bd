"""Routes that import ratings and event labels from sheets."""

from itertools import islice
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request

from app.accounts.access import Rater
from app.core.schemas import Name
from app.http.bodies import raw_body_of, read_whole
from app.http.dependencies import Backend
from app.ratings.event_labels import count_labels_by_others, replace_own_labels
from app.ratings.labels import check_may_rate, save_rating
from app.ratings.schemas import EventsImport, ImportedRating, ImportedSpan, RatingsImport
from app.sheets.events import read_events
from app.sheets.grid import MAX_BYTES
from app.sheets.importing import CaseFinder
from app.sheets.ratings import count_replaced, read_ratings

router = APIRouter(prefix="/v1/imports", tags=["imports"])

SHOWN = 20  # imported rows that the answer repeats
_SHEET = raw_body_of("text/csv", "application/octet-stream")


async def _sheet(request: Request) -> bytes:
    return await read_whole(request, MAX_BYTES)


Sheet = Annotated[bytes, Depends(_sheet)]  # after the key, so that it is not read for a stranger
DryRun = Annotated[bool, Query(description="Check everything, and store nothing.")]
OfProcedure = Annotated[Name | None, Query(description="Look for cases of this procedure only.")]


@router.post("/ratings", openapi_extra=_SHEET)
def import_ratings(
    request: Request,
    key: Rater,
    body: Sheet,
    service: Backend,
    rater: Annotated[
        Name | None, Query(description="The rater, for a sheet with no rater column.")
    ] = None,
    procedure: OfProcedure = None,
    dry_run: DryRun = False,
) -> RatingsImport:
    """Import ratings from CSV or xlsx, all or nothing. A refusal lists each cell at fault."""
    check_may_rate(key)
    find_case = CaseFinder(service, key, procedure)
    sheet = read_ratings(body, find_case, key, rater)
    case_ids = {case_id for case_id, _ in sheet.ratings}
    with service.transaction() as session:
        if not dry_run:
            request.state.audited_ids = case_ids
            find_case.lock(session, case_ids)
        replaced = count_replaced(session, sheet, key)
        if not dry_run:
            for (case_id, _), rating in sheet.ratings.items():
                save_rating(session, case_id, rating, key.name)
    first = islice(sheet.ratings.items(), SHOWN)
    return RatingsImport(
        dry_run=dry_run,
        format="sheet",
        cases=len(case_ids),
        imported=len(sheet.ratings),
        replaced=replaced,
        ignored_columns=sheet.ignored_columns,
        first=[ImportedRating(case_id=case_id, **dict(rating)) for (case_id, _), rating in first],
    )


@router.post("/events", openapi_extra=_SHEET)
def import_events(
    request: Request,
    key: Rater,
    body: Sheet,
    service: Backend,
    case: Annotated[
        Name | None, Query(description="The case's reference or id, if the file names none.")
    ] = None,
    fps: Annotated[
        float | None,
        Query(ge=0.01, le=1000, description="The frame rate of the file's frame numbers."),
    ] = None,
    procedure: OfProcedure = None,
    dry_run: DryRun = False,
) -> EventsImport:
    """Import event labels, all or nothing. They replace your own labels of each case in the file.

    Reads CSV and xlsx, the exports of BORIS and ELAN, Cholec80 phase files, JIGSAWS transcriptions
    and MultiBypass140 JSON. A refusal lists each cell at fault.
    """
    find_case = CaseFinder(service, key, procedure)
    labels, file = read_events(body, fps, find_case, case)
    with service.transaction() as session:
        if not dry_run:
            request.state.audited_ids = set(labels)
            find_case.lock(session, labels)
            for case_id, spans in labels.items():
                replace_own_labels(session, case_id, spans, key.name)
        kept_labels = count_labels_by_others(session, labels.keys(), key.name)
    every_span = ((case_id, span) for case_id, spans in labels.items() for span in spans)
    first = islice(every_span, SHOWN)
    return EventsImport(
        dry_run=dry_run,
        format=file.format,
        cases=len(labels),
        imported=sum(map(len, labels.values())),
        kept_labels=kept_labels,
        ignored_columns=file.ignored_columns,
        first=[ImportedSpan(case_id=case_id, **dict(span)) for case_id, span in first],
    )
