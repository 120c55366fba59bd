"""Reads a sheet with one row for each case and rater."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from uuid import UUID

from pydantic import TypeAdapter
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.accounts.roles import Role
from app.accounts.tables import ApiKey
from app.cases.scope import check_rater
from app.core.errors import Conflict, Refusal
from app.core.schemas import Name
from app.procedures.catalogue import match_name
from app.procedures.schemas import Scale, plain_spelling
from app.ratings.labels import check_range, checked_rating
from app.ratings.schemas import CLEARNESS_RANGE, NewRating
from app.ratings.tables import Rating
from app.sheets import raters
from app.sheets.cells import Entry, Row
from app.sheets.grid import Layout, SheetFile, Table, check_record_count
from app.sheets.importing import CASE_HEADINGS, CaseFinder
from app.sheets.redcap import whole_rows
from app.sheets.values import grade, is_blank

GRS_HEADINGS = ("grs", "global rating score", "total", "total score", "score", "rating")
GRS_HEADINGS_OF_FORMS = ("grs total", "grs score", "osats", "osats total", "osats score")
ITEM = "item "  # prefixes a scale item's field, to keep it apart from the others
NEEDS = "a column `case` or `reference`, and `grs`, `clearness` or the rating scale's items"
_NAME = TypeAdapter(Name)


@dataclass
class SheetRatings:
    """A sheet's checked ratings, by their case's id and their rater."""

    ignored_columns: list[str]
    rater_is_assumed: bool  # neither the sheet nor the request names one, so it is the key's name
    ratings: dict[tuple[UUID, str], NewRating] = field(default_factory=dict)


def read_ratings(
    data: bytes, find_case: CaseFinder, key: ApiKey, named_rater: str | None
) -> SheetRatings:
    """Reads and checks a sheet of ratings. One refusal lists all of its faults."""
    table = SheetFile(data).table([_layout(find_case, named_rater)], NEEDS)
    raters.check_one_rater_column(table)
    assumed = "rater" not in table.columns and not named_rater
    if assumed:
        raters.check_title_names_no_rater(table)
    found = SheetRatings(list(table.unused.values()), assumed)
    value_fields = [name for name in table.columns if name not in ("case", "rater")]
    doubtful_columns: set[int] = set()
    for row in whole_rows(table):
        entries = {name: table.entry(row, name) for name in value_fields}
        if not (given := {name: e for name, e in entries.items() if not is_blank(e.value)}):
            continue  # not rated yet
        if assumed:
            for column in sorted(raters.columns_that_may_name(table, row) - doubtful_columns):
                doubtful_columns.add(column)
                table.faults.add(Entry("", table.header_row, column), raters.MAY_NAME_RATERS)
        case, place = None, table.entry(row, "case")
        with table.faults.at(place):
            case = find_case(place.text)
        rater = _rater(table, row, key, named_rater or key.name)
        rating = _rating(table, row, given, case.procedure.scale if case else None)
        if case and rater and rating:
            rating.rater = rater
            if found.ratings.setdefault((case.id, rater), rating) != rating:
                message = f"An earlier row gives another rating of this case by {rater}."
                table.faults.add(place, message)
            check_record_count(len(found.ratings))
    table.faults.refuse_if_any()
    if not found.ratings:
        raise Refusal("The sheet holds no rating.")
    return found


def count_replaced(session: Session, sheet: SheetRatings, key: ApiKey) -> int:
    """Returns how many stored ratings the sheet would change.

    An admin imports other people's sheets. Where two of those name no rater, the second may be by
    someone else than the first, so it is refused if it would change anything.
    """
    replaced = 0
    for rater in {rater for _, rater in sheet.ratings}:
        values = select(Rating.case_id, Rating.grs, Rating.items, Rating.clearness)
        for case_id, *stored in session.execute(values.where(Rating.rater == rater)):
            new = sheet.ratings.get((case_id, rater))
            if new and [new.grs, new.items, new.clearness] != stored:
                replaced += 1
    if replaced and sheet.rater_is_assumed and key.role == Role.admin:
        raise Conflict(
            f"The sheet names no rater, and would replace {replaced:,} rating(s) filed under "
            f"{key.name!r}. Name the rater with --rater (?rater=), even if it is the same.",
            code="rater_unknown",
        )
    return replaced


def _layout(find_case: CaseFinder, named_rater: str | None) -> Layout:
    items = (item for known in find_case.procedures.values() for item in known.scale.items)
    aliases = {
        "case": CASE_HEADINGS,
        "rater": raters.RATER_HEADINGS + (() if named_rater else raters.TEACHER_HEADINGS),
        "grs": GRS_HEADINGS + GRS_HEADINGS_OF_FORMS,
        "clearness": ("clearness", "field clearness"),
        **{ITEM + plain_spelling(name): (name,) for name in items},
    }
    return Layout(
        "sheet", aliases, lambda found: "case" in found and bool(found - {"case", "rater"})
    )


def _rater(table: Table, row: Row, key: ApiKey, default: str) -> str | None:
    """Returns a row's rater, or records a fault and returns None."""
    entry = table.entry(row, "rater")
    with table.faults.at(entry):
        if "rater" in table.columns and entry.value == "":
            raise Refusal("The rater is missing. Name them in every row, and merge no cells.")
        rater = _NAME.validate_python(" ".join(entry.text.split()) or default)
        check_rater(key, rater)
        return rater
    return None


def _rating(
    table: Table, row: Row, given: Mapping[str, Entry], scale: Scale | None
) -> NewRating | None:
    """Returns a row's rating, or records its faults and returns None.

    The scale is None if the case is not known. The cells are then only checked to be numbers.
    """
    rating, faults_before = NewRating(), table.faults.count
    for name, entry in given.items():
        with table.faults.at(entry):
            value = grade(entry.value)
            if name == "clearness":
                rating.clearness = check_range(value, *CLEARNESS_RANGE, "The clearness")
            elif scale and name == "grs":
                rating.grs = check_range(value, scale.low, scale.high, "The GRS")
            elif scale:
                item = match_name(name.removeprefix(ITEM), scale.items, "item")
                rating.items[item] = check_range(value, *scale.item_range, item)
    if not scale or table.faults.count > faults_before:
        return None
    lacking = [ITEM + plain_spelling(name) for name in scale.items if name not in rating.items]
    culprit = next(name for name in (*lacking, "grs", *given) if name in table.columns)
    with table.faults.at(table.entry(row, culprit)):
        return checked_rating(rating, scale)
    return None
