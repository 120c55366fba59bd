"""Every route, with no key and with each role."""

import re
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from uuid import uuid4

import pytest
from sqlalchemy import text, update
from typer.testing import CliRunner

from app.accounts import access
from app.accounts.roles import Role
from app.accounts.tables import ApiKey
from app.core.tables import now
from surgiscore.cli import cli
from tests.support.api import both_databases, operations, refusal

EVERYONE, READERS = set(Role), {"viewer", "rater", "admin"}
# A route that is missing here fails the walk, so none is ever opened by oversight.
ALLOWED = {
    "check_alive check_ready sign_in read_session": {None, *EVERYONE},
    "list_cases read_case list_jobs read_job read_assessment list_assessments read_sequences "
    "list_procedures read_procedure follow_job export_observation sign_out read_setup": EVERYONE,
    "upload_case join_uploads correct_case cancel_job retry_job attach_kinematics describe_uploads "
    "edit_setup "
    "set_up_case create_upload read_offset read_upload append_to_upload delete_upload": {
        "uploader",
        "admin",
    },
    "list_ratings read_events read_trend read_readiness list_training_runs read_training_run "
    "list_models read_model plot_model read_metrics list_surgeons export_cases "
    "read_playback prepare_playback watch_video read_tool_masks add_comment list_comments "
    "delete_comment export_poses list_corrections read_stream prepare_stream watch_stream "
    "watch_segment read_thumbnail report_leak list_labels edit_comment": READERS,
    "rate_case delete_rating label_events attach_mask import_ratings import_events "
    "list_wanted_ratings correct_stretch withdraw_correction save_label delete_label": {
        "rater",
        "admin",
    },
    "delete_case add_procedure start_training activate_model deactivate_model "
    "export_model import_model add_webhook "
    "list_webhooks delete_webhook list_deliveries create_key list_keys revoke_key "
    "list_audit_entries list_workers download_original read_masked_regions mask_regions "
    "list_masked_regions add_masked_region remove_masked_region read_hidden hide_stretch "
    "release_stretch remove_stretch list_leak_reports": {"admin"},
}


@pytest.mark.parametrize("role", [None, *Role])
def test_every_route_admits_exactly_its_roles(api, role):
    allowed = {name: roles for names, roles in ALLOWED.items() for name in names.split()}
    headers = api.key(role) if role else {"Authorization": ""}
    for method, path, operation in operations(api):
        status = api.request(
            method, re.sub(r"{\w+}", str(uuid4()), path), headers=headers
        ).status_code
        if role in allowed.pop(operation["operationId"]):
            assert status not in (401, 403, 500), (method, path)
        else:
            assert status == (403 if role else 401), (method, path)
    assert not allowed


def test_the_description_is_complete_and_its_page_is_self_hosted(api):
    for _, path, operation in operations(api):
        assert operation["description"], path
        assert "application/problem+json" in operation["responses"]["4XX"]["content"]
    assert set(re.findall(r"https?://([^/]+)", api.get("/docs").text)) <= {"testserver"}


@pytest.mark.parametrize(
    "limits", [{"role": "rater", "surgeon": "A"}, {"role": "uploader", "surgeon": "A"}]
)
def test_a_surgeons_key_reaches_nothing_of_another(api, limits):
    key = api.key(**limits, name="theirs")
    own = api.upload(b"own", api.key("uploader", "theirs"), surgeon="A")
    other = api.upload(b"other", api.key("uploader", "theirs"), surgeon="B", reference="B1")
    for listing, field in (("cases", "id"), ("jobs", "job_id")):
        assert [each["id"] for each in api.ok("GET", f"/v1/{listing}", headers=key)["items"]] == [
            own[field]
        ]
    bodies = {
        "rate_case": {"grs": 9},
        "label_events": {"events": []},
        "correct_case": {},
        "set_up_case": {},
        "edit_setup": {},
        "save_label": {"event": "Bleeding", "start": 0, "end": 1},
        "add_comment": {"text": "x"},
        "edit_comment": {"text": "x"},
        "report_leak": {"start": 0, "end": 9},
        "correct_stretch": {"start": 0, "end": 9, "view": "inside"},
    }
    for method, path, operation in operations(api):
        if "{case_id}" in path or "{job_id}" in path:
            ids = {"case_id": other["id"], "job_id": other["job_id"]}
            numbers = dict.fromkeys(("milliseconds", "position", "number"), 0)
            url = path.format_map(defaultdict(uuid4, ids | numbers))
            answer = api.request(
                method, url, headers=key, json=bodies.get(operation["operationId"])
            )
            assert answer.status_code in (403, 404) or operation["operationId"].startswith(
                "attach"
            ), url
    for url in ("/v1/models", "/v1/trends?surgeon=B", "/metrics"):
        refusal(api.get(url, headers=key), 403)
    assert not api.post("/v1/imports/ratings", content=b"case,grs\nB1,9", headers=key).is_success
    assert not api.put(
        f"/v1/cases/{other['id']}/kinematics?rate=1",
        content=b"1 " * 14 + b"\n" + b"1 " * 14,
        headers=key,
    ).is_success
    refusal(api.post("/v1/cases?surgeon=B", content=b"new", headers=key), 403)
    refusal(api.patch(f"/v1/cases/{own['id']}", json={"surgeon": "B"}, headers=key), 403)
    assert api.ok("GET", f"/v1/cases/{own['id']}")["surgeon"] == "A"


def test_an_uploader_sees_only_what_its_name_sent(api):
    case = f"/v1/cases/{api.upload(headers=api.key('uploader', 'theatre 1'))['id']}"
    api.ok("GET", case, headers=api.key("uploader", "theatre 1"))
    refusal(api.get(case, headers=api.key("uploader", "theatre 2")), 404)


@both_databases
def test_keys_expire_are_revoked_and_are_stored_hashed(api):
    brief = api.key("viewer", "brief", expires_at=now() + timedelta(1))
    api.ok("GET", "/v1/cases", headers=brief)
    with api.service.transaction() as session:
        session.execute(update(ApiKey).filter_by(name="brief").values(expires_at=now()))
    refusal(api.get("/v1/cases", headers=brief), 401)
    made = api.ok(
        "POST", "/v1/keys", json={"role": "viewer", "expires_at": "2999-01-01T00:00:00+05:00"}
    )
    key = {"Authorization": f"Bearer {made['key']}"}
    api.ok("GET", "/v1/cases", headers=key)
    with api.service.reading() as session:
        assert made["key"][4:] not in str(session.execute(text("SELECT * FROM api_keys")).all())
    api.ok("DELETE", f"/v1/keys/{made['id']}")
    refusal(api.get("/v1/cases", headers=key), 401)


def test_a_key_that_has_expired_already_is_not_made(api, monkeypatch):
    for past in ((now() - timedelta(seconds=1)).isoformat(), "0001-01-01T00:00:00+14:00"):
        answer = api.post("/v1/keys", json={"role": "viewer", "expires_at": past})
        assert "that time has passed" in refusal(answer, 422)
    monkeypatch.setenv("SURGISCORE_DATA_DIR", str(api.service.settings.data_dir))
    for days in ("0", "-1", "nan", "1"):
        done = CliRunner().invoke(cli, ["keys", "create", "--role", "viewer", "--days", days])
        assert done.exit_code == (0 if days == "1" else 2), done.output
    assert [key["role"] for key in api.ok("GET", "/v1/keys")["items"]] == ["viewer", "admin"]


def test_every_route_refuses_a_parameter_that_it_does_not_know(api):
    for method, path, operation in operations(api):
        if not path.startswith("/v1/"):
            continue
        address = re.sub(r"{\w+}", str(uuid4()), path)
        declared = [each for each in operation.get("parameters", []) if each["in"] == "query"]
        query = {each["name"]: "1" for each in declared} | {"zzz": "1"}
        answer = api.request(method, address, params=query)
        assert answer.status_code == 422, (method, path)
        if method != "head":
            assert [error["field"] for error in answer.json()["errors"]] == ["zzz"], path


def test_repeated_bad_keys_are_slowed_and_good_ones_are_not(api, monkeypatch):
    monkeypatch.setattr(access, "BAD_KEY_DELAY", 0)
    answers = [api.get("/v1/cases", headers={"Authorization": f"Bearer {n}"}) for n in range(12)]
    assert [answer.status_code for answer in answers] == [401] * 10 + [429] * 2
    api.ok("GET", "/v1/cases")


@both_databases
def test_the_audit_log_says_who_did_what_and_outlives_the_case(api):
    case_id = api.upload(headers=api.key("uploader", "theatre"))["id"]
    ada = api.key("rater", "Ada")
    for _ in range(3):
        api.ok("GET", f"/v1/cases/{case_id}", headers=ada)
    api.ok("POST", "/v1/imports/ratings", content=f"case,grs\n{case_id},9", headers=ada)
    refusal(api.delete(f"/v1/cases/{case_id}", headers=ada), 403)
    api.ok("DELETE", f"/v1/cases/{case_id}", headers=api.key("admin", "ops"))
    entries = api.ok("GET", "/v1/audit", params={"target_id": case_id})["items"][::-1]
    assert [(entry["actor"], entry["action"], entry["status"]) for entry in entries] == [
        ("theatre", "upload_case", 202),
        ("Ada", "read_case", 200),
        ("Ada", "import_ratings", 200),
        ("Ada", "delete_case", 403),
        ("ops", "delete_case", 204),
    ]


@both_databases
def test_views_that_arrive_together_are_each_recorded(api):
    cases = [api.upload(b"%d" % n)["id"] for n in range(20)]
    with api, ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda case: api.ok("GET", f"/v1/cases/{case}"), cases))
    entries = api.ok("GET", "/v1/audit", params={"limit": 100})["items"]
    assert sorted(e["target_id"] for e in entries if e["action"] == "read_case") == cases
