"""Routes with which an admin manages keys."""

from uuid import UUID

from fastapi import APIRouter, Request
from sqlalchemy import select

from app.accounts import keys
from app.accounts.access import Admin
from app.accounts.schemas import CreatedKey, KeyOut, NewKey
from app.accounts.tables import ApiKey
from app.core.schemas import Page
from app.http.dependencies import Backend
from app.http.paging import Paging

router = APIRouter(prefix="/v1", tags=["administration"])


@router.post("/keys", status_code=201)
def create_key(request: Request, wanted: NewKey, _: Admin, service: Backend) -> CreatedKey:
    """Make a key. It is shown only in this answer."""
    with service.transaction() as session:
        row, secret = keys.create_key(session, wanted)
    request.state.audited_ids = {row.id}
    return CreatedKey(key=secret, **dict(KeyOut.model_validate(row)))


@router.get("/keys")
def list_keys(_: Admin, service: Backend, paging: Paging) -> Page[KeyOut]:
    """Keys, newest first, without their secrets."""
    with service.reading() as session:
        return paging.of(session, select(ApiKey), KeyOut.model_validate)


@router.delete("/keys/{key_id}", status_code=204)
def revoke_key(key_id: UUID, _: Admin, service: Backend) -> None:
    """Revoke a key, from its next request on."""
    with service.transaction() as session:
        keys.revoke_key(session, key_id)
