"""A case's views, calibration and stitch times."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("cases", sa.Column("setup", sa.JSON(none_as_null=True), nullable=True))
