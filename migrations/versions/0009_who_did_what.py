"""Records which cases an export held, indexes the audit log, and marks outdated assessments."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("audit_entries", sa.Column("part_of", sa.Uuid(), nullable=True))
    op.create_index(op.f("ix_audit_entries_part_of_id"), "audit_entries", ["part_of", "id"])
    op.create_index(op.f("ix_audit_entries_actor_id"), "audit_entries", ["actor", "id"])
    op.create_index(op.f("ix_audit_entries_created_at"), "audit_entries", ["created_at"])
    op.add_column(
        "assessments",
        sa.Column("outdated", sa.Boolean(), server_default=sa.false(), nullable=False),
    )
