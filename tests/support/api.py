"""The API in this process, with jobs run on demand by the workers' own code."""

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import select

from app.accounts.keys import create_key
from app.accounts.schemas import NewKey
from app.jobs.tables import Job
from app.main import create_api
from worker.runtime.leases import Lease
from worker.runtime.runner import run_attempt

both_databases = pytest.mark.parametrize("service", ["sqlite", "postgres"], indirect=True)


class Api(TestClient):
    """Calls as an admin, unless given other `headers`."""

    def __init__(self, service):
        super().__init__(create_api(service))
        self.service = service
        self.headers.update(self.key("admin"))

    def key(self, role, name=None, **limits):
        with self.service.transaction() as session:
            _, secret = create_key(session, NewKey(role=role, name=name, **limits))
        return {"Authorization": f"Bearer {secret}"}

    def ok(self, method, path, **options):
        response = self.request(method, path, **options)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def upload(self, content=b"video", headers=None, **details):
        """A few words may stand in for a video. They get a zero byte, as plain text is refused."""
        content = b"\0" + content if len(content) < 100 else content
        return self.ok("POST", "/v1/cases", content=content, params=details, headers=headers)

    def job(self, case):
        return self.ok("GET", f"/v1/jobs/{case['job_id']}")

    def claim(self):
        with self.service.transaction() as session:
            job = session.scalar(select(Job).where(Job.status == "queued").order_by(Job.id))
        return job and Lease.claim(self.service, job.id, job.queue)

    def work(self):
        while lease := self.claim():
            run_attempt(lease)

    def stored_files(self):
        folders = (
            self.service.settings.data_dir / "storage/cases",
            self.service.staging,
            self.service.uploads,
        )
        return [path for folder in folders for path in folder.rglob("*") if path.is_file()]


def operations(api):
    """Each route's method, path and description."""
    for path, methods in api.get("/openapi.json").json()["paths"].items():
        for method, operation in methods.items():
            yield method, path, operation


def refusal(response, status):
    """The detail of a well-formed problem."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status and response.json()["title"]
    return response.json()["detail"]
