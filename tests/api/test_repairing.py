"""Moving a case to another procedure, and sending again a video that retention removed."""

import io
from datetime import timedelta
from functools import partial
from itertools import count
from uuid import UUID, uuid4

import pytest
from alembic import command
from PIL import Image
from sqlalchemy import Uuid, column, insert, select, table, update

from app.cases.retention import remove_old_videos
from app.cases.tables import Case
from app.core.database import alembic_config, connect, migrate
from app.core.removals import remove_due
from app.core.settings import Settings
from app.core.tables import now
from app.jobs.kinds import RescoringOptions
from app.jobs.queue import add_job
from app.procedures.catalogue import built_in
from app.uploads.tables import Upload
from tests.support.api import both_databases, refusal
from tests.support.clips import write_clip
from tests.support.racing import interrupted
from worker.jobs.rescoring import rescore_case
from worker.runtime.leases import Lease
from worker.runtime.runner import run_attempt
from worker.store.models import active_pipeline

VIDEO = b"\0" * 200


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("clip") / "clip.mp4", range(40)).read_bytes()


def path_of(case):
    return f"/v1/cases/{case['id']}"


def label(api, case, *events):
    spans = [{"event": event, "start": n, "end": n + 1} for n, event in enumerate(events)]
    api.ok("PUT", f"{case}/events", json={"events": spans})


def work_on(api, case):
    ratings = api.ok("GET", f"{case}/ratings")["items"]
    labels = api.ok("GET", f"{case}/events")["events"]
    return [rating["grs"] for rating in ratings], [each["event"] for each in labels]


@both_databases
def test_a_moved_case_shows_no_old_assessment_and_gets_that_of_a_fresh_upload(api, clip):
    case = path_of(sent := api.upload(clip))
    api.work()
    moved = api.ok("PATCH", case, json={"procedure": "Demo"})
    assert moved["procedure"] == "demo" and moved["job_id"] != sent["job_id"]
    assert api.ok("GET", case)["score"] is None
    refusal(api.get(f"{case}/assessment"), 404)
    api.work()
    assessed = api.ok("GET", f"{case}/assessment")
    assert assessed["coverage"]["sample_rate"] == built_in()["demo"].sample_rate
    assert api.upload(clip, procedure="demo")["id"] == sent["id"]

    api.ok("DELETE", case)
    fresh = path_of(api.upload(clip, procedure="demo"))
    api.work()
    assert api.ok("GET", f"{fresh}/assessment")["measures"] == assessed["measures"]


def test_work_that_began_under_the_old_procedure_stores_no_assessment(api, clip):
    case = path_of(sent := api.upload(clip))
    api.work()
    api.ok("PATCH", case, json={"procedure": "gastrectomy"})
    run_attempt(api.claim())  # the inspection
    analysis = api.claim()
    api.ok("PATCH", case, json={"procedure": "cholecystectomy"})
    assert api.ok("GET", "/v1/jobs")["items"][1]["cancel_requested"]
    run_attempt(analysis)
    with api.service.transaction() as session:
        job = add_job(session, RescoringOptions(), "laparoscopy")
    rescoring = Lease.claim(api.service, job.id, job.queue)  # as if it had listed the case before
    rescore_case(UUID(sent["id"]), active_pipeline(api.service, "laparoscopy"), rescoring)
    assert "queued" in refusal(api.get(f"{case}/assessment"), 404)


@both_databases
def test_ratings_and_labels_that_fit_go_with_the_case(api):
    case = path_of(api.upload(headers=(uploader := api.key("uploader"))))
    api.ok("POST", f"{case}/ratings", json={"grs": 20})
    label(api, case, "Bleeding", "SpecimenRemoval")
    api.ok("PATCH", case, json={"procedure": "gastrectomy"}, headers=uploader)
    assert work_on(api, case) == ([20], ["Bleeding", "SpecimenRemoval"])
    jobs = api.ok("GET", "/v1/jobs")["items"]
    assert [(job["procedure"], job["status"]) for job in jobs] == [
        ("gastrectomy", "queued"),
        ("laparoscopy", "cancelled"),
    ]


@both_databases
def test_work_that_does_not_fit_is_deleted_only_when_an_admin_says_so(api):
    bench = {"name": "bench", "title": "Bench", "in_body": False, "sample_rate": 2}
    bench |= {"scale": {"low": 0, "high": 100}, "events": ["bleeding"]}
    api.ok("POST", "/v1/procedures", json=bench)
    case = path_of(api.upload(headers=(uploader := api.key("uploader"))))
    api.ok("POST", f"{case}/ratings", json={"grs": 20})  # of 35, which is not 20 of 100
    label(api, case, "Bleeding", "Suturing", "Dissection")
    Image.new("L", (4, 4)).save(png := io.BytesIO(), "PNG")
    api.ok("PUT", f"{case}/masks/2000", content=png.getvalue())
    before, changes = api.ok("GET", case), {"procedure": "bench", "surgeon": "B"}

    asked = api.patch(case, json=changes)
    assert "1 rating, 2 event labels, 1 mask" in refusal(asked, 409)
    assert asked.json()["code"] == "would_discard"
    refusal(api.patch(f"{case}?discard=true", json=changes, headers=uploader), 403)
    assert api.ok("GET", case) == before
    assert work_on(api, case) == ([20], ["Bleeding", "Suturing", "Dissection"])

    assert api.ok("PATCH", f"{case}?discard=true", json=changes).items() >= changes.items()
    assert work_on(api, case) == ([], ["bleeding"])
    assert len(api.stored_files()) == 1


def test_a_set_up_is_not_dropped_silently(api):
    case = path_of(api.upload(procedure="open-suturing", setup='{"dominant_hand": "left"}'))
    assert "the set-up" in refusal(api.patch(case, json={"procedure": "demo"}), 409)
    assert api.ok("PATCH", f"{case}?discard=true", json={"procedure": "demo"})["setup"] is None


def test_a_move_that_cannot_be_made_names_the_cause(api):
    own = api.key("uploader", surgeon="A")
    case = path_of(sent := api.upload(VIDEO, own))
    api.upload(VIDEO, procedure="demo")

    def move(procedure, headers=None):
        return api.patch(case, json={"procedure": procedure}, headers=headers)

    assert "already a case" in refusal(move("demo"), 409)
    assert "Unknown procedure" in refusal(move("nope"), 422)
    assert "must have a procedure" in refusal(move(None), 422)
    assert "their own case" in refusal(move("gastrectomy", own), 403)
    assert move("laparoscopy", own).json()["job_id"] == sent["job_id"]
    with api.service.transaction() as session:
        session.execute(update(Case).values(video_removed_at=now()))
    assert "retention" in refusal(move("gastrectomy"), 409)


def age(api, days):
    """Makes the case so much older, and has retention mark it if it is then too old."""
    with api.service.transaction() as session:
        case = session.scalars(select(Case)).one()
        case.created_at -= timedelta(days)
        if case.video_restored_at:
            case.video_restored_at -= timedelta(days)
    api.service.settings.video_retention_days = 30
    remove_old_videos(api.service)


@both_databases
@pytest.mark.parametrize("removal_is_done", [True, False])
def test_a_removed_video_that_is_sent_again_is_kept_for_a_whole_period(api, removal_is_done):
    case = path_of(sent := api.upload(VIDEO))
    api.ok("POST", f"{case}/ratings", json={"grs": 20})
    api.ok("POST", f"/v1/jobs/{sent['job_id']}/cancel")  # retention spares a case with a job to do
    age(api, 31)
    if removal_is_done:
        remove_due(api.service)

    again = api.upload(VIDEO)
    assert (again["id"], again["duplicate"], again["restored"]) == (sent["id"], True, True)
    assert api.job(again)["status"] == "queued" and work_on(api, case) == ([20], [])
    assert not api.upload(VIDEO)["restored"]
    api.ok("POST", f"/v1/jobs/{again['job_id']}/cancel")
    for days, stored in ((0, [VIDEO]), (29, [VIDEO]), (2, [])):
        age(api, days)
        remove_due(api.service)
        assert [path.read_bytes() for path in api.stored_files()] == stored
        assert bool(api.ok("GET", case)["video_removed_at"]) == (not stored)


def test_a_restored_case_can_be_watched_again(api, clip):
    case = path_of(api.upload(clip, procedure="jigsaws-suturing"))

    def copy():
        api.ok("POST", f"{case}/playback")
        api.work()
        return api.get(f"{case}/video")

    api.work()
    assert copy().is_success
    age(api, 31)
    remove_due(api.service)
    assert api.ok("GET", f"{case}/playback")["status"] == "unavailable"
    api.upload(clip, procedure="jigsaws-suturing")
    assert copy().is_success


@pytest.mark.parametrize("service", ["postgres"], indirect=True)
@pytest.mark.parametrize("repair", ["move", "restore"])
def test_a_repair_that_races_a_deletion_leaves_no_stray_video(api, repair):
    for position in count():
        case = path_of(sent := api.upload(VIDEO))
        attempt = partial(api.patch, case, json={"procedure": "demo"})
        if repair == "restore":
            api.ok("POST", f"/v1/jobs/{sent['job_id']}/cancel")
            age(api, 31)
            attempt = partial(api.post, "/v1/cases", content=VIDEO)
        with interrupted(api.service, position, partial(api.delete, case)) as rival:
            assert attempt().status_code in (200, 202, 404, 409)
        if not rival:
            break
        assert rival[0].result().status_code == 204
        remaining = api.ok("GET", "/v1/cases")["items"]
        assert len(api.stored_files()) == len(remaining), position
        for each in remaining:
            api.ok("DELETE", path_of(each))
    assert position > 10


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_the_migration_makes_old_cases_searchable_and_keeps_uploads_with_their_surgeons(
    database, request, tmp_path
):
    url = request.getfixturevalue("postgres").new_database() if database == "postgres" else None
    engine = connect(Settings(data_dir=tmp_path, database_url=url))
    types = {"id": Uuid, "job_id": Uuid}

    def add(name, /, **row):
        row |= {"id": uuid4(), "created_at": now()}
        connection.execute(insert(table(name, *(column(c, types.get(c)) for c in row))), row)

    with engine.begin() as connection:
        (config := alembic_config()).attributes["connection"] = connection
        command.upgrade(config, "0007")
        case = {"procedure": "demo", "uploaded_by": "x", "content_digest": "x", "job_id": uuid4()}
        add("cases", surgeon="Ødegård", **case)
        for name, surgeon in (("own", "A"), ("own", "A"), ("shared", "A"), ("shared", None)):
            add("api_keys", digest=uuid4().hex, name=name, role="uploader", surgeon=surgeon)
        upload = {"length": 1, "expires_at": now()}
        senders = [("own", "hold"), ("shared", ""), ("shared", "surgeon Qg==,hold")]
        for offset, (name, metadata) in enumerate(senders):
            add("uploads", uploaded_by=name, tus_metadata=metadata, offset=offset, **upload)
    migrate(engine)
    with engine.connect() as connection:
        assert connection.scalar(select(Case.search_text)) == "ødegard"
        surgeons = connection.scalars(select(Upload.surgeon).order_by(Upload.offset)).all()
    engine.dispose()
    assert surgeons == ["A", None, "B"]
