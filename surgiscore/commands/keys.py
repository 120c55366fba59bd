"""Manages API keys straight in the database, so it needs no key itself."""

from datetime import timedelta
from uuid import UUID

from sqlalchemy import select

from app.accounts import keys
from app.accounts.schemas import NewKey
from app.accounts.tables import ApiKey, AuditEntry
from app.core.service import Service
from app.core.tables import now

ACTOR = "command line"


def create_key(service: Service, days: float | None = None, **wanted: object) -> str:
    """Creates a key with the fields of `NewKey`, audits that, and returns its secret."""
    expires_at = None if days is None else now() + timedelta(days)
    with service.transaction() as session:
        key, secret = keys.create_key(
            session, NewKey.model_validate(wanted | {"expires_at": expires_at})
        )
        session.add(AuditEntry(actor=ACTOR, action="create_key", target_id=key.id))
    return secret


def revoke_key(service: Service, key_id: UUID) -> None:
    with service.transaction() as session:
        keys.revoke_key(session, key_id)
        session.add(AuditEntry(actor=ACTOR, action="revoke_key", target_id=key_id))


def print_keys(service: Service) -> None:
    with service.reading() as session:
        for key, valid in session.execute(select(ApiKey, keys.IN_FORCE).order_by(ApiKey.id)):
            if valid:
                state = "valid"
            elif key.revoked_at:
                state = "revoked"
            else:
                state = "expired"
            limit = f"(only {key.surgeon})" if key.surgeon else ""
            print(key.id, f"{key.role:8} {state:7}", key.name, limit)
