"""API keys. Only a digest is stored; a key is random enough to need no slow hash."""

import hashlib
import secrets

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.roles import Role
from app.tables import ApiKey, new_id


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def create_key(session: Session, role: Role, name: str | None = None) -> str:
    secret, key_id = f"sgs_{secrets.token_urlsafe(32)}", new_id()
    name = name or f"{role}-{key_id.hex[-8:]}"
    session.add(ApiKey(id=key_id, digest=_digest(secret), name=name, role=role))
    return secret


def find_key(session: Session, secret: str) -> ApiKey | None:
    return session.scalar(select(ApiKey).where(ApiKey.digest == _digest(secret)))
