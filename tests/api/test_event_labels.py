"""Event labels by several people, and labels that do not fit their video."""

from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest
import sqlalchemy as sa
from alembic import command

from app.core.database import alembic_config, migrate
from app.core.service import Service
from app.core.settings import Settings
from app.ratings import event_labels
from models.progress import ignore_progress
from tests.support.api import Api, both_databases, refusal
from tests.support.lengths import add_measured_case, set_length
from tests.support.training import add_cases
from worker.store.examples import load_examples
from worker.store.procedures import site_method


def span(start, end, event="Bleeding"):
    return {"event": event, "start": start, "end": end}


def mark(api, case, label, key=None):
    """Adds a label, and returns its address."""
    address = f"{case}/labels/{uuid4()}"
    api.ok("PUT", address, json=label, headers=key)
    return address


def listed(api, case, *fields):
    labels = api.ok("GET", f"{case}/labels")["labels"]
    return [tuple(label[field] for field in fields) for label in labels]


@pytest.fixture
def case(api):
    return add_measured_case(api, seconds=100)


@both_databases
def test_two_raters_keep_each_others_labels(api, case):
    ada, ben = api.key("rater", "Ada"), api.key("rater", "Ben")
    first = mark(api, case, span(1, 2), ada)
    mark(api, case, span(5, 6), ada)
    mark(api, case, span(3, 4, "BLEEDING"), ben)
    assert listed(api, case, "author", "start") == [("Ada", 1), ("Ben", 3), ("Ada", 5)]
    assert api.ok("GET", f"{case}/events") == {"events": [span(1, 2), span(3, 4), span(5, 6)]}

    assert "Only Ada" in refusal(api.put(first, json=span(0, 9), headers=ben), 403)
    assert "Only Ada" in refusal(api.delete(first, headers=ben), 403)
    refusal(api.delete(first, headers=api.key("viewer", "Ada")), 403)
    assert api.ok("PUT", first, json=span(0, 2))["author"] == "Ada"  # by an admin
    for _ in range(2):
        api.ok("DELETE", first, headers=ada)
    assert listed(api, case, "start") == [(3,), (5,)]


@both_databases
def test_labels_that_arrive_together_or_twice_are_each_stored_once(api, case):
    saves = [(f"{case}/labels/{uuid4()}", span(n, n + 1)) for n in range(8)]
    with ThreadPoolExecutor(4) as pool:
        twice = [save for save in saves for _ in range(2)]
        list(pool.map(lambda save: api.ok("PUT", save[0], json=save[1]), twice))
    assert api.ok("GET", f"{case}/events")["events"] == [label for _, label in saves]


@both_databases
def test_a_whole_list_may_overlap_and_a_bad_one_changes_nothing(api, case):
    events = [span(0, 90, "Dissection"), span(30, 40)]
    sent = {"events": [span(30, 40, "BLEEDING"), events[0]]}
    assert api.ok("PUT", f"{case}/events", json=sent) == {"events": events}
    for wrong, cause in ((span(0, 1, "Lunch"), "Unknown event"), (span(1, 0), "after start")):
        assert cause in refusal(api.put(f"{case}/events", json={"events": [wrong]}), 422)
    assert api.ok("GET", f"{case}/events") == {"events": events}


@both_databases
def test_a_stale_whole_list_is_refused_and_a_fresh_one_keeps_authors(api, case):
    ada, ben = api.key("rater", "Ada"), api.key("rater", "Ben")

    def add_to(read):
        events = [*read.json()["events"], span(7.25, 8)]
        headers = ben | {"If-Match": read.headers["ETag"]}
        return api.put(f"{case}/events", json={"events": events}, headers=headers)

    stale = api.get(f"{case}/events")
    mark(api, case, span(1e-7, 2), ada)
    before = listed(api, case, "id", "author")
    assert add_to(stale).json()["code"] == "changed_meanwhile"
    assert listed(api, case, "id", "author") == before
    assert add_to(api.get(f"{case}/events")).is_success
    kept, (_, author) = listed(api, case, "id", "author")
    assert [kept] == before and author == "Ben"


@both_databases
def test_no_case_gets_more_labels_than_the_limit(api, case, monkeypatch):
    monkeypatch.setattr(event_labels, "MAX_EVENT_LABELS", 1)
    only = mark(api, case, span(1, 2))
    assert "at most" in refusal(api.put(f"{case}/labels/{uuid4()}", json=span(3, 4)), 422)
    api.ok("PUT", only, json=span(1, 3))
    assert listed(api, case, "end") == [(3,)]


@both_databases
def test_a_label_past_the_end_is_refused_or_flagged_once_the_length_is_known(api):
    for length, last_allowed in ((100, 102), (7200, 7230)):
        case = f"/v1/cases/{api.upload(b'%d' % length)['id']}"
        fits, late = span(1, last_allowed), span(2, last_allowed + 0.5)
        api.ok("PUT", f"{case}/events", json={"events": [fits, late]})
        assert listed(api, case, "past_the_end") == [(False,), (False,)]
        set_length(api, case, length)
        assert listed(api, case, "past_the_end") == [(False,), (True,)]
        cause = f"the video lasts {length} s"
        assert cause in refusal(api.put(f"{case}/labels/{uuid4()}", json=late), 422)
        assert cause in refusal(api.put(f"{case}/events", json={"events": [late]}), 422)
        api.ok("PUT", f"{case}/events", json={"events": [fits]})


@both_databases
def test_training_joins_two_peoples_labels_and_leaves_out_mistimed_ones(api):
    shared, alone, mistimed = add_cases(api)[:3]
    mark(api, shared, span(2, 8), api.key("rater", "Ada"))
    mark(api, shared, span(6, 12), api.key("rater", "Ben"))
    mark(api, alone, span(2, 12))
    api.ok("PUT", f"{mistimed}/events", json={"events": [span(2, 12), span(5000, 9000)]})
    api.ok("POST", f"{mistimed}/ratings", json={"grs": 20})
    set_length(api, mistimed, 60)
    assert api.ok("GET", "/v1/procedures/demo/readiness")["cases_with_events"] == 2

    pipeline = site_method(api.service, "demo").pipeline()
    loaded = load_examples(api.service, pipeline, False, ignore_progress)
    by_two, by_one, rated = loaded.examples
    assert by_two.events.max() == 1
    assert by_two.events.nonzero()[0].tolist() == by_one.events.nonzero()[0].tolist()
    assert rated.events is None and rated.marks
    (note,) = loaded.notes
    assert "ends after the video" in note


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_labels_from_before_authors_survive_and_anyone_may_mend_them(database, request, tmp_path):
    url = request.getfixturevalue("postgres").new_database() if database == "postgres" else None
    service = Service(Settings(data_dir=tmp_path, database_url=url))
    case_id = uuid4()
    old = [span(0, 5, "Dissection"), span(0, 5), span(1.5, 2)]
    with service.engine.begin() as connection:
        config = alembic_config()
        config.attributes["connection"] = connection
        command.upgrade(config, "0006")
        values = {"id": case_id.hex, "now": "2026-01-01 00:00:00"}
        connection.execute(
            sa.text(
                "INSERT INTO cases (id, created_at, procedure, uploaded_by, content_digest, job_id)"
                " VALUES (:id, :now, 'laparoscopy', 'Ada', '', :id)"
            ),
            values,
        )
        connection.execute(
            sa.text("INSERT INTO event_labels VALUES (:id, :position, :event, :start, :end)"),
            [values | label | {"position": n} for n, label in enumerate(old)],
        )
    migrate(service.engine)

    api, case = Api(service), f"/v1/cases/{case_id}"
    assert api.ok("GET", f"{case}/events") == {"events": old}
    (label_id, author), *_ = listed(api, case, "id", "author")
    assert author is None
    api.ok("DELETE", f"{case}/labels/{label_id}", headers=api.key("rater", "Ben"))
    assert api.ok("GET", f"{case}/events") == {"events": old[1:]}
    service.engine.dispose()
