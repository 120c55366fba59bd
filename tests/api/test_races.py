"""Whatever happens between any two statements of a request or a job, nothing breaks or is lost."""

import io
import shutil
from collections import defaultdict
from functools import partial
from itertools import count
from unittest.mock import Mock
from uuid import UUID, uuid4

import pytest
from PIL import Image
from sqlalchemy import delete, insert, select, update

from app.assessments.tables import Assessment
from app.cases.tables import Case
from app.core.tables import Base
from app.jobs.tables import Job
from app.training.tables import ActiveModel
from tests.support.api import operations
from tests.support.cohort import signals_of
from tests.support.racing import interrupted
from tests.support.training import SKILLS, activate, add_cases, store_signals, train
from worker.analysis.case import NotExtracted
from worker.jobs import rescoring
from worker.runtime.runner import run_attempt

pytestmark = pytest.mark.parametrize("service", ["postgres"], indirect=True)

STRETCH = {"start": 2, "end": 9}
LABEL = STRETCH | {"event": "Bleeding"}
PICTURE = io.BytesIO()
Image.new("L", (8, 8)).save(PICTURE, "PNG")
# What a route needs beside its path, to get as far as it can.
REQUESTS = {
    "upload_case": {"content": b"\0raced", "params": {"procedure": "demo"}},
    "correct_case": {"json": {"surgeon": "Dr B"}},
    "rate_case": {"json": {"grs": 9}},
    "save_label": {"json": LABEL},
    "label_events": {"json": {"events": [LABEL]}},
    "attach_kinematics": {"content": (b"1 " * 14 + b"\n") * 2, "params": {"rate": 1}},
    "attach_mask": {"content": PICTURE.getvalue()},
    "set_up_case": {"json": {}},
    "edit_setup": {"json": {}},
    "correct_stretch": {"json": STRETCH | {"view": "outside"}},
    "report_leak": {"json": STRETCH},
    "hide_stretch": {"json": STRETCH},
    "release_stretch": {"json": STRETCH},
    "add_comment": {"json": {"text": "Why?"}},
    "edit_comment": {"json": {"text": "Why not?"}},
    "list_cases": {},
    "list_jobs": {},
    "list_audit_entries": {},
    "export_cases": {"params": {"rows": "phases"}},
    "list_wanted_ratings": {"params": {"procedure": "demo"}},
}
JOB_STATUS = {"cancel_job": "queued", "retry_job": "failed"}
WAITS_FOR_A_STREAMER = 16  # statements, after which such a route only repeats its last one


class SavedCase:
    """A case with one of everything, which can be put back as it was, under the same ids."""

    def __init__(self, api, tmp_path):
        self.api = api
        case = api.upload(b"raced", procedure="demo", surgeon="Dr A")
        self.address = f"/v1/cases/{case['id']}"
        api.ok("POST", f"/v1/jobs/{case['job_id']}/cancel")
        store_signals(api, UUID(case["id"]), signals_of(0.5, 0)[0])
        self.ids = {"case_id": case["id"], "version": "any"}
        self.ids |= dict.fromkeys(("milliseconds", "position", "number"), 0)
        analyse(api, case["id"])
        for name, path, body in (
            ("rating_id", "ratings", {"grs": 9, "rater": "Ada"}),
            ("comment_id", "comments", {"text": "Hm."}),
            ("stretch_id", "hidden-stretches", {"start": 20, "end": 22}),
            ("correction_id", "corrections", STRETCH | {"view": "outside"}),
        ):
            self.ids[name] = api.ok("POST", f"{self.address}/{path}", json=body)["id"]
        self.ids["label_id"] = api.ok("PUT", f"{self.address}/labels/{uuid4()}", json=LABEL)["id"]
        api.work()
        self.ids["job_id"] = api.ok("GET", self.address)["job_id"]
        tables = [t for t in Base.metadata.sorted_tables if t.name == "cases" or "case_id" in t.c]
        with api.service.engine.connect() as database:
            self._rows = {t: database.execute(select(t)).mappings().all() for t in tables}
        self._folder = api.service.settings.data_dir / "storage"
        self._files = shutil.copytree(self._folder, tmp_path / "saved")

    def restore(self, job_status="succeeded"):
        with self.api.service.engine.begin() as database:
            database.execute(delete(Case))
            for table, rows in self._rows.items():
                if rows:
                    database.execute(insert(table), [dict(row) for row in rows])
            database.execute(update(Job).filter_by(id=self.ids["job_id"]).values(status=job_status))
        shutil.copytree(self._files, self._folder, dirs_exist_ok=True)


def queue_analysis(api, case_id):
    """Queues the case's analysis past its inspection, as only its signals are real."""
    with api.service.transaction() as session:
        job = session.get_one(Job, session.get_one(Case, UUID(case_id)).job_id)
        job.status, job.queue = "queued", "analysis"


def analyse(api, case_id):
    queue_analysis(api, case_id)
    api.work()


def test_no_route_fails_as_its_case_is_deleted(api, tmp_path):
    case = SavedCase(api, tmp_path)
    deletion, failures = partial(api.delete, case.address), []
    for method, path, operation in operations(api):
        name = operation["operationId"]
        if not ("{case_id}" in path or "{job_id}" in path or name in REQUESTS):
            continue
        assert "requestBody" not in operation or name in REQUESTS, f"{name} needs a body here"
        address = path.format_map(defaultdict(uuid4, case.ids))
        waits = path.endswith((".ts", "thumbnail"))
        for position in range(WAITS_FOR_A_STREAMER) if waits else count():
            case.restore(JOB_STATUS.get(name, "succeeded"))
            with interrupted(api.service, position, deletion) as rival:
                try:
                    status = api.request(method, address, **REQUESTS.get(name, {})).status_code
                except Exception as error:
                    status = repr(error)[:60]
            if not rival:
                assert position > 0, f"{name} never reached the database"
                break
            outcome = status, rival[0].result().status_code
            if status not in (200, 201, 202, 204, 404, 409, 422) or outcome[1] not in (204, 404):
                failures.append((name, position, *outcome))
    assert failures == []


def test_an_analysis_and_a_deletion_never_deadlock(api, tmp_path, caplog):
    case = SavedCase(api, tmp_path)
    for position in count():
        case.restore()
        queue_analysis(api, case.ids["case_id"])
        lease = api.claim()
        with interrupted(api.service, position, partial(api.delete, case.address)) as rival:
            run_attempt(lease)
        if not rival:
            break
        assert rival[0].result().status_code == 204, position
    assert position > 10 and "deadlock" not in caplog.text


@pytest.fixture
def two_models(api):
    """The address of the one case that is left, and those of two models."""
    cases = add_cases(api)
    models = train(api, cases, SKILLS), train(api, cases, 0.9 * SKILLS)
    for case in cases[1:]:
        api.ok("DELETE", case)
    return cases[0], *models


def model_of(api, case):
    model = api.ok("GET", f"{case}/assessment")["model"]
    return model and f"/v1/models/{model['id']}"


def test_a_case_follows_a_change_of_model_at_any_moment_of_its_analysis(
    api, two_models, monkeypatch
):
    case, old, new = two_models
    # The worst case: the new model needs a signal that only an analysis can make.
    monkeypatch.setattr(rescoring, "stored_case", Mock(side_effect=NotExtracted))

    def make_active(model):
        if model:
            activate(api, model, force=True)
        else:
            api.ok("POST", f"{old}/deactivate")
            api.work()

    for before, after in ((None, old), (new, old), (old, None)):
        for position in count():
            with api.service.transaction() as session:
                session.execute(delete(Assessment))
                session.execute(delete(ActiveModel))
                if before:
                    session.add(ActiveModel(procedure="demo", model_id=UUID(before[-36:])))
            queue_analysis(api, case[-36:])
            lease = api.claim()
            with interrupted(api.service, position, partial(make_active, after)) as rival:
                run_attempt(lease)
            if not rival:
                break
            rival[0].result()
            assert model_of(api, case) == after, (before, position)
        assert position > 10


def test_a_rollback_does_not_revive_a_score_from_before_a_correction(api, two_models):
    case, old, new = two_models
    activate(api, old, force=True)
    stale = api.ok("GET", f"{case}/assessment")
    api.ok("POST", f"{case}/corrections", json={"start": 10, "end": 60, "view": "outside"})
    activate(api, new, force=True)  # before the case is assessed again
    activate(api, old, force=True)
    revived = api.ok("GET", f"{case}/assessment")
    assert model_of(api, case) == old and revived["coverage"] != stale["coverage"]
