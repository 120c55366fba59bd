"""Requests and answers about comments."""

from datetime import datetime
from typing import Annotated
from uuid import UUID

from pydantic import Field, StringConstraints

from app.core.schemas import Input, Output, Seconds

Text = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=5000, pattern=r"^[^\x00]*$"),
]


class NewComment(Input):
    time: Seconds | None = None
    text: Text


class CommentChange(Input):
    text: Text
    time: Seconds | None = Field(default=None, description="If left out, it stays as it is.")


class CommentOut(Output):
    id: UUID
    created_at: datetime
    edited_at: datetime | None
    author: str
    time: float | None
    text: str
