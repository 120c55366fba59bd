"""What every import shares: finding the cases that a sheet names, and locking them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import ColumnElement
from sqlalchemy.orm import Session

from app.accounts.tables import ApiKey
from app.cases.length import known_length
from app.cases.scope import visible_cases
from app.cases.tables import Case, lock_case
from app.core.errors import Conflict, Refusal
from app.core.service import Service
from app.procedures.catalogue import all_procedures, find_procedure
from app.procedures.schemas import Procedure

CASE_HEADINGS = (
    "reference",
    "case reference",
    "case",
    "case id",
    "video",
    "video id",
    "trial",
    "case number",
    "video name",
    "id",
    "record id",
)
# A sheet may name a case by its file, with or without the folder.
_FILE = re.compile(r"(?:.*[/\\])?(.+)\.(?:eaf|mp4|mov|avi|mkv|mpg|m4v|mts|ts|wmv)", re.IGNORECASE)


class NoSuchCase(Refusal):
    """No case that the key may see has this reference or id."""


class FoundCase(NamedTuple):
    id: UUID
    name: str  # as the sheet gave it
    procedure: Procedure


class CaseFinder:
    """Looks up the cases that a sheet names, among those that a key may see.

    Each look-up has a session of its own. Reading a sheet can take long, and Postgres ends a
    transaction that is left idle.
    """

    def __init__(self, service: Service, key: ApiKey, procedure: str | None) -> None:
        self._service = service
        self._query = visible_cases(key).with_only_columns(Case.id, Case.procedure, Case.reference)
        with service.reading() as session:
            self.procedures = all_procedures(session)
            only = find_procedure(session, procedure) if procedure else None
        if only:
            self.procedures = {only.name: only}
            self._query = self._query.where(Case.procedure == only.name)
        self._matches: dict[str, list[tuple[UUID, str]]] = {}
        self._found: dict[UUID, FoundCase] = {}

    def __call__(self, name: str) -> FoundCase:
        """Returns a case by its id, or by its reference in any letter case."""
        if not name:
            raise Refusal("The case is missing. Name it in every row, and merge no cells.")
        if name not in self._matches:
            self._matches[name] = self._match(name)
        if not (matches := self._matches[name]):
            raise NoSuchCase(f"No case has the reference or id {name[:200]!r}.")
        if len(matches) > 1:
            raise Refusal(
                f"Several cases have the reference {name!r}. Name the procedure, or use ids."
            )
        ((case_id, procedure),) = matches
        return self._found.setdefault(case_id, FoundCase(case_id, name, self.procedures[procedure]))

    def _match(self, name: str) -> list[tuple[UUID, str]]:
        """Returns the id and procedure of each case that the name could mean."""
        if "\0" in name:  # Postgres cannot be asked for it
            return []
        if cases := self._where(Case.reference == name):
            return cases
        with suppress(ValueError):
            if cases := self._where(Case.id == UUID(name)):
                return cases
        if cases := self._by_folded_reference.get(_folded(name), []):
            return cases
        file = _FILE.fullmatch(name[-300:])
        return self._by_folded_reference.get(_folded(file[1]), []) if file else []

    def _where(self, condition: ColumnElement[bool]) -> list[tuple[UUID, str]]:
        with self._service.reading() as session:
            rows = session.execute(self._query.where(condition).limit(2))
            return [(row.id, row.procedure) for row in rows]

    @cached_property
    def _by_folded_reference(self) -> dict[str, list[tuple[UUID, str]]]:
        """Every case by its folded reference. One query costs less than a scan for each name."""
        cases = defaultdict(list)
        with self._service.reading() as session:
            for row in session.execute(self._query.where(Case.reference.is_not(None))):
                cases[_folded(row.reference)].append((row.id, row.procedure))
        return cases

    def length_of(self, case_id: UUID) -> float | None:
        """Returns a case's seconds of video, or None until it has been analysed."""
        with self._service.reading() as session:
            return known_length(session, case_id)

    def lock(self, session: Session, case_ids: Iterable[UUID]) -> None:
        """Locks found cases for a transaction, and refuses if one is no longer as it was found.

        They are locked in order of id, so that two imports cannot deadlock.
        """
        for case_id in sorted(case_ids):
            case = self._found[case_id]
            lock_case(session, case_id)
            now = session.execute(self._query.where(Case.id == case_id)).first()
            if not now or now.procedure != case.procedure.name:
                raise Conflict(
                    f"The case {case.name!r} was deleted or changed during the import, "
                    "so nothing was imported.",
                    code="changed_meanwhile",
                )


def _folded(reference: str) -> str:
    """Returns a reference without its letter case, and with one form of each accent and space."""
    return unicodedata.normalize("NFKC", reference).casefold()
