"""Which cases a key may see, and in whose name it may act."""

from typing import Any, NamedTuple
from uuid import UUID

from sqlalchemy import ColumnElement, Select, select
from sqlalchemy.orm import Session

from app.accounts.roles import Role
from app.accounts.tables import ApiKey
from app.cases.tables import Case, lock_case
from app.core.errors import NotFound, Refusal


class Reach(NamedTuple):
    """The limits on which cases a key may see.

    An uploader sees only what it sent, and a surgeon's key only that surgeon's cases.
    """

    uploaded_by: str | None = None
    surgeon: str | None = None

    @classmethod
    def of(cls, key: ApiKey) -> "Reach":
        return cls(key.name if key.role == Role.uploader else None, key.surgeon)

    @property
    def limits(self) -> list[ColumnElement[bool]]:
        """Returns the limits as SQL conditions on `Case`."""
        return [getattr(Case, name) == value for name, value in self._asdict().items() if value]


def visible_cases(key: ApiKey) -> Select[Any]:
    return select(Case).where(*Reach.of(key).limits)


def get_case(session: Session, key: ApiKey, case_id: UUID, *, lock: bool = False) -> Case:
    """Returns the case, or raises `NotFound` if it does not exist or the key may not see it."""
    if lock:
        lock_case(session, case_id)
    if case := session.scalar(visible_cases(key).where(Case.id == case_id)):
        return case
    raise NotFound("There is no such case.")


def check_rater(key: ApiKey, rater: str | None) -> None:
    """Refuses a key that rates in another's name, unless it is an admin's.

    A rater must not be able to overwrite a colleague's rating.
    """
    if key.role != Role.admin and rater not in (None, key.name):
        raise Refusal(f"This key rates as {key.name!r}. Only an admin may act for another.", 403)


def check_rates_difficulty(key: ApiKey) -> None:
    """Refuses a key that is bound to a surgeon, as a case's difficulty can raise its score."""
    if key.surgeon:
        raise Refusal("A surgeon may not rate the difficulty of their own case.", 403)


def check_surgeon(key: ApiKey, surgeon: str | None) -> None:
    """Refuses a key that is bound to another surgeon than this one."""
    if key.surgeon and surgeon != key.surgeon:
        raise Refusal(f"This key is bound to the surgeon {key.surgeon!r}.", 403)
