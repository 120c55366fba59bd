"""The audit log says who did what to each case, and can be searched."""

import csv
import io
from datetime import datetime, timedelta

from sqlalchemy import update

from app.accounts.tables import AuditEntry
from tests.support.api import both_databases, refusal

pytestmark = both_databases


def entries(api, **query):
    """Oldest first, and without those that reading the log adds."""
    found = api.ok("GET", "/v1/audit", params=query | {"limit": 500})["items"][::-1]
    return [entry for entry in found if entry["action"] != "list_audit_entries"]


def deeds(api, **query):
    return [(entry["actor"], entry["action"]) for entry in entries(api, **query)]


def test_every_export_is_recorded_with_each_case_that_it_held(api):
    first, second = (api.upload(name.encode(), surgeon=name)["id"] for name in "AB")
    ada, bo = api.key("viewer", "Ada"), api.key("viewer", "Bo")
    for key, query in ((ada, ""), (ada, "format=xlsx"), (bo, "surgeon=B"), (bo, "surgeon=C")):
        assert api.get(f"/v1/exports/cases?{query}", headers=key).is_success
    api.ok("DELETE", f"/v1/cases/{second}")
    by_ada, by_bo = ("Ada", "export_cases"), ("Bo", "export_cases")
    assert deeds(api, action="export_cases", target_id=first) == [by_ada] * 2
    assert deeds(api, action="export_cases", target_id=second) == [by_ada, by_ada, by_bo]
    exports = entries(api, action="export_cases")
    held = [[each["target_id"] for each in entries(api, part_of=e["id"])] for e in exports]
    assert held == [[first, second], [first, second], [second], []]


def test_each_download_is_recorded_though_repeated_views_are_merged(api):
    case = api.upload()["id"]
    for path in ("", "", "/files/0", "/files/0"):
        assert api.get(f"/v1/cases/{case}{path}").is_success
    actions = [action for _, action in deeds(api, target_id=case)]
    assert actions == ["upload_case", "read_case", "download_original", "download_original"]


def test_the_log_is_searched_by_person_reference_and_date(api):
    ada = api.key("uploader", "Ada")
    case = api.upload(b"one", ada, reference="ØR-1")
    api.upload(b"two", api.key("uploader", "Bo"), reference="ØR-12")
    api.ok("POST", f"/v1/jobs/{case['job_id']}/cancel", headers=ada)
    by_ada = [("Ada", "upload_case"), ("Ada", "cancel_job")]
    assert deeds(api, actor="Ada") == deeds(api, reference="ør-1") == by_ada
    assert entries(api, actor="Bo")[0]["reference"] == "ØR-12"
    assert deeds(api, reference="none") == deeds(api, reference="ØR-1", actor="Bo") == []
    assert deeds(api, reference="%") == deeds(api, actor="nobody") == []

    midnight = datetime.fromisoformat("2025-03-14T00:00:00Z")
    with api.service.transaction() as session:
        for actor, moment in (("Ada", midnight - timedelta(seconds=1)), ("Bo", midnight)):
            session.execute(update(AuditEntry).filter_by(actor=actor).values(created_at=moment))
    assert deeds(api, before="2025-03-14") == by_ada
    assert deeds(api, since="2025-03-14", before="2025-03-15") == [("Bo", "upload_case")]
    assert len(deeds(api, since="2025-03-14T00:00:00+01:00", before="2025-03-15")) == 3
    for query in ("since=2025-03-15&before=2025-03-14", "since=0001-01-01T00:00:00%2B01:00"):
        refusal(api.get(f"/v1/audit?{query}"), 422)


def test_an_export_has_the_difficulty_and_invents_no_date(api):
    api.upload(b"plain")
    api.upload(b"full", difficulty=4, performed_on="2025-03-14")
    rows = csv.DictReader(io.StringIO(api.get("/v1/exports/cases").content.decode("utf-8-sig")))
    found = [(row["performed_on"], row["difficulty"]) for row in rows]
    assert found == [("", ""), ("2025-03-14", "4.0")]
