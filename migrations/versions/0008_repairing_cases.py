"""Adds a case's text for searching, the time its video was restored, and an upload's surgeon."""

import base64
import unicodedata

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

CASES = sa.table("cases", *map(sa.column, ("id", "reference", "surgeon", "search_text")))
UPLOADS = sa.table("uploads", *map(sa.column, ("id", "uploaded_by", "tus_metadata", "surgeon")))
KEYS = sa.table("api_keys", sa.column("name"), sa.column("surgeon"))


def upgrade() -> None:
    op.add_column("cases", sa.Column("search_text", sa.Text(), nullable=False, server_default=""))
    op.add_column("cases", sa.Column("video_restored_at", sa.DateTime(timezone=True)))
    op.add_column("uploads", sa.Column("surgeon", sa.Text()))
    _fill_search_text()
    _fill_surgeons_of_uploads()


def _fill_search_text() -> None:
    connection = op.get_bind()
    cases = connection.execute(sa.select(CASES.c.id, CASES.c.reference, CASES.c.surgeon))
    texts = [
        {"case_id": case_id, "text": "\n".join(_folded(name) for name in names if name)}
        for case_id, *names in cases
    ]
    if texts:
        this_case = CASES.update().where(CASES.c.id == sa.bindparam("case_id"))
        connection.execute(this_case.values(search_text=sa.bindparam("text")), texts)


def _folded(text: str) -> str:
    """The form that searches had at this revision. It must not follow later changes."""
    decomposed = unicodedata.normalize("NFKD", text).casefold()
    return "".join(letter for letter in decomposed if not unicodedata.combining(letter))


def _fill_surgeons_of_uploads() -> None:
    """An upload is of the surgeon that it names, or to whom all keys of its name are bound."""
    connection = op.get_bind()
    uploads = sa.select(UPLOADS.c.id, UPLOADS.c.uploaded_by, UPLOADS.c.tus_metadata)
    for upload_id, name, metadata in connection.execute(uploads).all():
        encoded = dict(pair.partition(" ")[::2] for pair in metadata.split(","))
        surgeon = base64.b64decode(encoded.get("surgeon", "")).decode().strip() or None
        bindings = set(connection.scalars(sa.select(KEYS.c.surgeon).where(KEYS.c.name == name)))
        if not surgeon and len(bindings) == 1:
            (surgeon,) = bindings
        connection.execute(
            UPLOADS.update().where(UPLOADS.c.id == upload_id).values(surgeon=surgeon)
        )
