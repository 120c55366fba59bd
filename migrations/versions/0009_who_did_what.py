"""Records who sent, read and exported what."""

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    pass
