"""Adds the tables of streamed playback, and withdraws the copies that 0.1.0 made.

Only a colour rule judged those copies, so they can show a room or a name.
"""

from datetime import UTC, datetime, timedelta
from uuid import uuid4

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

CASES = sa.table("cases", sa.column("id", sa.Uuid), sa.column("playback_job_id"))
JOBS = sa.table(
    "jobs",
    sa.column("kind"),
    sa.column("case_id", sa.Uuid),
    sa.column("status"),
    sa.column("options", sa.JSON),
    sa.column("finished_at", sa.DateTime(timezone=True)),
)
REMOVALS = sa.table("removals", sa.column("folder"), sa.column("due"))
SITE_SETTINGS = sa.table("site_settings", sa.column("name"), sa.column("value", sa.JSON))


def upgrade() -> None:
    _move_regions_to_a_table()
    _create_manual_stretches()
    _create_pieces()
    _withdraw_copies()


def _of_a_case(table: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(
        ["case_id"], ["cases.id"], name=op.f(f"fk_{table}_case_id"), ondelete="CASCADE"
    )


def _move_regions_to_a_table() -> None:
    regions = op.create_table(
        "masked_regions",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("case_id", sa.Uuid(), nullable=True),
        sa.Column("left", sa.Double(), nullable=False),
        sa.Column("top", sa.Double(), nullable=False),
        sa.Column("right", sa.Double(), nullable=False),
        sa.Column("bottom", sa.Double(), nullable=False),
        _of_a_case("masked_regions"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_masked_regions")),
    )
    op.create_index(op.f("ix_masked_regions_case_id"), "masked_regions", ["case_id"])
    stored = sa.select(SITE_SETTINGS.c.value).where(SITE_SETTINGS.c.name == "masked_regions")
    now = datetime.now(UTC)
    op.bulk_insert(
        regions,
        [
            {"id": uuid4(), "created_at": now + timedelta(microseconds=position), **region}
            for position, region in enumerate(op.get_bind().scalar(stored) or [])
        ],
    )
    op.drop_table("site_settings")


def _create_manual_stretches() -> None:
    op.create_table(
        "manual_stretches",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("case_id", sa.Uuid(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("start", sa.Double(), nullable=False),
        sa.Column("end", sa.Double(), nullable=False),
        sa.Column("note", sa.Text(), nullable=True),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("removed_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("removed_by", sa.Text(), nullable=True),
        _of_a_case("manual_stretches"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_manual_stretches")),
    )
    op.create_index(op.f("ix_manual_stretches_case_id"), "manual_stretches", ["case_id"])


def _create_pieces() -> None:
    op.create_table(
        "playback_pieces",
        sa.Column("case_id", sa.Uuid(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("asked_at", sa.Double(), nullable=False),
        sa.Column("due", sa.Double(), nullable=True),
        sa.Column("ahead_of", sa.Uuid(), nullable=True),
        sa.Column("claimed_until", sa.Double(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("size", sa.Integer(), nullable=True),
        sa.Column("hidden", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("covered", sa.JSON(none_as_null=True), nullable=True),
        _of_a_case("playback_pieces"),
        sa.PrimaryKeyConstraint(
            "case_id", "version", "kind", "number", name=op.f("pk_playback_pieces")
        ),
    )
    for column in ("asked_at", "due"):
        op.create_index(op.f(f"ix_playback_pieces_{column}"), "playback_pieces", [column])


def _withdraw_copies() -> None:
    """Stops serving and making the old copies. The API's upkeep then deletes their files."""
    is_playback = JOBS.c.kind == "playback"
    case_ids = op.get_bind().scalars(sa.select(JOBS.c.case_id).where(is_playback).distinct())
    folders = [{"folder": f"cases/{case_id}/video/playback", "due": 0} for case_id in case_ids]
    op.bulk_insert(REMOVALS, folders)
    op.execute(CASES.update().values(playback_job_id=None))
    op.execute(JOBS.update().where(is_playback).values(options={"version": "withdrawn"}))
    unfinished = JOBS.update().where(is_playback, JOBS.c.status.in_(["queued", "running"]))
    op.execute(unfinished.values(status="cancelled", finished_at=datetime.now(UTC)))
