"""Imports on Postgres that meet a delete, or each other."""

from concurrent.futures import ThreadPoolExecutor
from uuid import UUID

import pytest
from sqlalchemy import delete, text, update

from app.cases.tables import Case, lock_case
from app.sheets.grid import SheetFile
from tests.support.api import refusal
from tests.support.servers import eventually
from tests.support.sheets import send, stored_events, stored_ratings

pytestmark = [
    pytest.mark.parametrize("service", ["postgres"], indirect=True),
    pytest.mark.parametrize("kind", ["ratings", "events"]),
]


def sheet_of(kind, references):
    if kind == "ratings":
        return "case,rater,grs\n" + "".join(f"{name},A,21\n" for name in references)
    return "case,event,start,end\n" + "".join(f"{name},Bleeding,1,2\n" for name in references)


def wait_until_blocked(service, requests):
    waiting = text(
        "SELECT count(*) FROM pg_stat_activity "
        "WHERE wait_event_type = 'Lock' AND datname = current_database()"
    )
    with service.polling() as session:  # a transaction would see one snapshot of the activity
        eventually(lambda: session.scalar(waiting) == requests, seconds=30)


@pytest.mark.parametrize(
    "change", [delete(Case), update(Case).values(procedure="demo")], ids=["deleted", "moved"]
)
def test_a_case_that_changes_under_an_import_stops_it_whole(api, cases, kind, change):
    with ThreadPoolExecutor() as threads, api.service.transaction() as session:
        session.execute(change.where(Case.id == UUID(cases[1])))
        importing = threads.submit(send, api, kind, sheet_of(kind, ["007", "OR-2"]))
        wait_until_blocked(api.service, 1)
    assert "'OR-2' was deleted or changed" in refusal(importing.result(), 409)
    assert stored_ratings(api, cases[:1]) == [[]] and stored_events(api, cases[0]) == []


def test_two_imports_of_the_same_cases_in_opposite_orders_both_succeed(api, cases, kind):
    with ThreadPoolExecutor() as threads, api.service.transaction() as session:
        for case in cases:
            lock_case(session, UUID(case))
        sheets = sheet_of(kind, ["007", "OR-2"]), sheet_of(kind, ["OR-2", "007"])
        imports = [threads.submit(send, api, kind, sheet) for sheet in sheets]
        wait_until_blocked(api.service, 2)
    assert [each.result().status_code for each in imports] == [200, 200]


def test_imports_that_race_deletes_succeed_or_name_the_cause(api, kind):
    names = [f"case {n}" for n in range(12)]
    ids = [api.upload(name.encode(), reference=name)["id"] for name in names]
    with ThreadPoolExecutor(3) as threads:
        for n, case in enumerate(ids):
            sheets = sheet_of(kind, names[n:]), sheet_of(kind, reversed(names[n:]))
            imports = [threads.submit(send, api, kind, sheet) for sheet in sheets]
            assert threads.submit(api.delete, f"/v1/cases/{case}").result().status_code == 204
            assert {each.result().status_code for each in imports} <= {200, 409, 422}


def test_no_transaction_idles_while_a_sheet_is_read(api, cases, kind, monkeypatch):
    connections, read_table = [], SheetFile.table

    def counting(*arguments):
        connections.append(api.service.engine.pool.checkedout())
        return read_table(*arguments)

    monkeypatch.setattr(SheetFile, "table", counting)
    assert send(api, kind, sheet_of(kind, ["007"])).is_success
    assert connections == [0]
