"""Gives event labels an id and an author, and lets comments be edited and sent again safely."""

import sqlalchemy as sa
from alembic import op
from uuid_utils.compat import uuid7

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    _rebuild_event_labels()
    op.add_column("comments", sa.Column("edited_at", sa.DateTime(timezone=True), nullable=True))
    op.add_column("comments", sa.Column("idempotency_key", sa.Text(), nullable=True))


def _rebuild_event_labels() -> None:
    """Makes the table anew, as SQLite cannot change a primary key. Old labels get no author."""
    old = sa.table(
        "event_labels",
        sa.column("case_id", sa.Uuid()),
        *map(sa.column, ("position", "event", "start", "end")),
    )
    connection = op.get_bind()
    rows = connection.execute(sa.select(old).order_by(old.c.case_id, old.c.position)).all()
    # Python's SQLite driver opens a transaction only at a change of rows. Without one, the table
    # would be dropped for good, even if the rest then failed.
    connection.execute(sa.delete(old))
    op.drop_table("event_labels")
    new = op.create_table(
        "event_labels",
        sa.Column("case_id", sa.Uuid(), nullable=False),
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("author", sa.Text(), nullable=True),
        sa.Column("event", sa.Text(), nullable=False),
        sa.Column("start", sa.Double(), nullable=False),
        sa.Column("end", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["case_id"], ["cases.id"], name=op.f("fk_event_labels_case_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("case_id", "id", name=op.f("pk_event_labels")),
    )
    labels = [
        {"case_id": case_id, "id": uuid7(), "event": event, "start": start, "end": end}
        for case_id, _, event, start, end in rows
    ]
    op.bulk_insert(new, labels)
