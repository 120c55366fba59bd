"""Requests and answers about keys and the audit log."""

from datetime import datetime
from typing import Self
from uuid import UUID

from pydantic import AwareDatetime, Field, field_validator, model_validator

from app.accounts.roles import Role
from app.core.schemas import Input, Name, Output
from app.core.tables import now


class NewKey(Input):
    role: Role
    name: Name | None = Field(
        default=None, description="Who holds it. Keys of one name share their uploads and ratings."
    )
    surgeon: Name | None = Field(default=None, description="Limits it to this surgeon's cases.")
    expires_at: AwareDatetime | None = None

    @field_validator("expires_at")
    @classmethod
    def _still_to_come(cls, expires_at: datetime | None) -> datetime | None:
        if expires_at and expires_at <= now():
            raise ValueError("that time has passed, so the key would never work")
        if expires_at and expires_at.year >= 3000:
            raise ValueError("it must lie before the year 3000")
        return expires_at

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if self.surgeon and self.role == Role.admin:
            raise ValueError("an admin key cannot be bound to a surgeon")
        return self


class KeyOut(Output):
    id: UUID
    created_at: datetime
    name: str
    role: Role
    surgeon: str | None
    expires_at: datetime | None
    revoked_at: datetime | None


class CreatedKey(KeyOut):
    key: str = Field(description="Shown only this once.")


class AuditEntryOut(Output):
    id: UUID
    created_at: datetime
    key_id: UUID | None = Field(description="Null for the command line and for retention.")
    actor: str
    action: str = Field(description="The operation's id in this API, such as `read_assessment`.")
    target_id: UUID | None
    status: int | None = Field(description="403 records an attempt that was refused.")
    address: str | None
    reference: str | None = Field(
        default=None, description="Of the case that `target_id` names, unless it has been deleted."
    )
    part_of: UUID | None = Field(description="The entry of the export that held this case.")
