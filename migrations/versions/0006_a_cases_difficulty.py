"""Adds a case's rated difficulty."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("cases", sa.Column("difficulty", sa.Double(), nullable=True))
