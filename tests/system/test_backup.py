"""The manual's commands for backup and restore, on a site that keeps changing."""

import io
import tarfile
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import timedelta
from uuid import UUID, uuid4

import psycopg
import pytest
from PIL import Image

from app.cases.retention import remove_old_videos
from app.cases.tables import Case, lock_case
from app.core import storage as keys
from app.core.removals import remove_due
from app.playback.pieces import PieceId
from tests.support.compose import documented_commands, make_checkout, start_commands
from tests.support.servers import eventually

pytestmark = pytest.mark.parametrize("service", ["postgres"], indirect=True)

(BACKUP,) = documented_commands("backup.md", "Backing up")
(RESTORE,) = documented_commands("backup.md", "Restoring")
STOPPED_BACKUP, TWO_FILE_RESTORE = documented_commands(
    "backup.md", "Saving the database and the files separately"
)
RELEASED_BACKUP = """
docker compose exec -T postgres pg_dump -U surgiscore -Fc surgiscore > surgiscore.dump
docker compose exec -T api tar c -C /data storage > storage.tar
"""


def state(data_dir, database_url):
    """The rows that describe stored files, and every file but checkpoints and segments."""
    with psycopg.connect(database_url) as connection:
        rows = {
            table: sorted(connection.execute(f"SELECT t::text FROM {table} t"))
            for table in ("cases", "case_files", "tool_masks", "jobs")
        }
    files = {
        str(path.relative_to(data_dir)): path.read_bytes()
        for path in (data_dir / "storage").rglob("*")
        if path.is_file()
        and "checkpoint" not in path.relative_to(data_dir).parts
        and path.suffix != ".ts"
    }
    return rows, files


class Installation:
    """A site with three cases, on which the manual's commands can be run."""

    def __init__(self, api, postgres, folder):
        self.api, self.service, self._postgres = api, api.service, postgres
        self.folder = make_checkout(folder)
        self._places = self.service.settings.data_dir, self.service.settings.database_url
        self.deleted, self.expired, self.edited = (
            UUID(api.upload(video)["id"]) for video in (b"deleted", b"expired", b"edited")
        )
        self.attach_kinematics(1)
        self.attach_mask(1)
        self.replace_playback()
        self.service.storage.write(f"{keys.checkpoint_folder(self.edited)}/piece", b"half done")
        self.service.storage.write(PieceId(self.edited, "v", "segment", 0).storage_key, b"cached")
        job_id = api.ok("GET", f"/v1/cases/{self.expired}")["job_id"]
        api.ok("POST", f"/v1/jobs/{job_id}/cancel")  # retention spares a case with a job to do
        with self.service.transaction() as session:
            session.get_one(Case, self.expired).created_at -= timedelta(days=9)

    def attach_kinematics(self, value):
        rows = (f"{value} " * 14 + "\n") * 2
        self.api.ok("PUT", f"/v1/cases/{self.edited}/kinematics?rate=30", content=rows)

    def attach_mask(self, value):
        Image.new("L", (4, 4), value).save(png := io.BytesIO(), "PNG")
        self.api.ok("PUT", f"/v1/cases/{self.edited}/masks/0", content=png.getvalue())

    def replace_playback(self):
        """Changes the files as a playback job does, outside any transaction."""
        self.service.storage.delete_folder(keys.playback_folder(self.edited))
        self.service.storage.write(keys.playback_key(self.edited, uuid4()), b"copy")

    def apply_retention(self):
        self.service.settings.video_retention_days = 7
        remove_old_videos(self.service)
        remove_due(self.service)

    def changes(self):
        return [
            lambda: self.api.ok("DELETE", f"/v1/cases/{self.deleted}"),
            lambda: self.api.upload(b"later"),
            lambda: self.attach_kinematics(2),
            lambda: self.attach_mask(2),
            self.replace_playback,
            self.apply_retention,
        ]

    def state(self):
        return state(*self._places)

    def start(self, script):
        return start_commands(script, self.folder, *self._places, [self.folder / "programs"])

    def substitute(self, name, script):
        """Has the commands run `script` in place of a program, whose path is then `$real`."""
        (folder := self.folder / "programs").mkdir(exist_ok=True)
        real = f"real=$(PATH=${{PATH#*:}}; command -v {name})"
        (folder / name).write_text(f"#!/bin/sh\n{real}\n{script}\n")
        (folder / name).chmod(0o755)

    def restored_state(self, script=RESTORE):
        places = self.folder / "restored", self._postgres.new_database()
        places[0].mkdir()
        finish(start_commands(script, self.folder, *places))
        return state(*places)


def finish(process):
    _, errors = process.communicate(timeout=60)
    assert (process.returncode, errors) == (0, "")


@pytest.fixture
def site(api, postgres, tmp_path):
    return Installation(api, postgres, tmp_path)


@pytest.mark.parametrize("step", ["cp", "pg_dump", "tar"])
def test_a_restore_is_of_one_instant_whatever_changes_during_the_backup(site, step):
    before = site.state()
    reached, go_on = site.folder / "reached", site.folder / "go-on"
    site.substitute(
        step, f"touch '{reached}'; until [ -e '{go_on}' ]; do sleep 0.05; done; exec $real \"$@\""
    )
    backup = site.start(BACKUP)
    with ThreadPoolExecutor(len(site.changes())) as pool:
        try:
            eventually(reached.exists, 30)
            changes = [pool.submit(change) for change in site.changes()]
            if step == "tar":  # the long step, which must hold nothing up
                assert not wait(changes, timeout=30).not_done
            else:
                assert not wait(changes, timeout=1).done
            site.api.ok("GET", f"/v1/cases/{site.edited}")  # reading never waits
        finally:
            go_on.touch()
        for change in changes:
            change.result()
    finish(backup)
    assert site.state() != before
    assert site.restored_state() == before
    assert not list(site.service.staging.iterdir())
    with tarfile.open(site.folder / "backup.tar") as archive:
        assert not [name for name in archive.getnames() if "checkpoint" in name or ".ts" in name]


def test_a_backup_waits_for_a_transaction_that_has_replaced_a_file(site):
    def backup_is_waiting():
        with psycopg.connect(site.service.settings.database_url) as connection:
            return connection.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchone()

    with site.service.transaction() as session:
        lock_case(session, site.edited)
        site.service.storage.write(keys.poses_key(site.edited), b"new poses")
        backup = site.start(BACKUP)
        eventually(backup_is_waiting, 30)
        session.get_one(Case, site.edited).reference = "goes with the new poses"
    finish(backup)
    assert site.restored_state() == site.state()


@pytest.mark.parametrize(
    ("name", "script"),
    [("psql", "exit 2"), ("cp", "exit 1"), ("pg_dump", "echo PGDMP; exit 1"), ("tar", "exit 2")],
)
def test_a_failed_backup_says_so_and_leaves_the_site_working(site, name, script):
    site.substitute(name, script)
    backup = site.start(BACKUP)
    backup.communicate(timeout=60)
    assert backup.returncode != 0
    assert not list(site.service.staging.iterdir())
    site.attach_kinematics(2)


def test_a_site_with_a_bucket_is_not_given_a_backup_without_its_files(site):
    (site.folder / "surgiscore.env").write_text("SURGISCORE_STORAGE_URL=s3://bucket/site\n")
    backup = site.start(BACKUP)
    assert "in a bucket" in backup.communicate(timeout=60)[1]
    assert backup.returncode != 0


@pytest.mark.parametrize("script", [STOPPED_BACKUP, RELEASED_BACKUP], ids=["stopped", "released"])
def test_a_quiet_site_is_restored_from_two_files(site, script):
    finish(site.start(script))
    assert site.restored_state(TWO_FILE_RESTORE) == site.state()
