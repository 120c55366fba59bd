"""A Python client for the HTTP API."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Self

import httpx

from surgiscore.client.errors import ApiError, check
from surgiscore.client.resumable import PATIENCE_SECONDS, send_file

__all__ = ["ApiError", "Client", "Json"]

Json = dict[str, Any]


class Client:
    """A connection to one server with one API key. A refused request raises `ApiError`."""

    def __init__(self, url: str, key: str) -> None:
        headers = {"Authorization": f"Bearer {key}"}
        self.http = httpx.Client(
            base_url=url, headers=headers, timeout=httpx.Timeout(300, connect=10)
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.http.close()

    def request(self, method: str, path: str, **options: Any) -> Any:
        """Call any route, and return its JSON."""
        response = check(self.http.request(method, path, **options))
        return response.json() if response.content else None

    def each(self, path: str, **filters: Any) -> Iterator[Json]:
        """Yield every item of a paged list."""
        while True:
            page = self.request("GET", path, params=filters)
            yield from page["items"]
            if not page["next_cursor"]:
                return
            filters["cursor"] = page["next_cursor"]

    def upload(
        self,
        *files: Path | str,
        on_progress: Callable[[float], None] = lambda share: None,
        **details: Any,
    ) -> Json:
        """Send one case's files, resuming and retrying. Returns its `id` and `job_id`.

        The details are `procedure`, `surgeon`, `reference`, `performed_on`, `difficulty` and
        `setup`.
        """
        paths = [Path(file) for file in files]
        total = sum(path.stat().st_size for path in paths)
        sent = 0
        uploads: list[str] = []

        def report(arrived: int) -> None:
            on_progress((sent + arrived) / total)

        setup = details.pop("setup", None)
        # As text, so that a date may be given as a `date`.
        metadata = {name: str(value) for name, value in details.items() if value is not None}
        for path in paths:
            uploads.append(send_file(self.http, path, metadata | {"hold": ""}, report))
            sent += path.stat().st_size
        return self._patiently(
            "POST", "/v1/cases/from-uploads", json={**metadata, "setup": setup, "uploads": uploads}
        )

    def _patiently(self, method: str, path: str, **options: Any) -> Any:
        """Make a request that is safe to repeat, retrying to outlast a restart of the server."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                return self.request(method, path, **options)
            except (httpx.TransportError, ApiError) as error:
                refused = isinstance(error, ApiError) and error.status not in (502, 503, 504)
                if refused or time.monotonic() > deadline:
                    raise
            time.sleep(1)

    def wait(self, job_id: str, on_progress: Callable[[Json], object] = lambda job: None) -> Json:
        """Poll a job until it ends. Raises unless it succeeds."""
        pause = 0.05
        while True:
            job = self._patiently("GET", f"/v1/jobs/{job_id}")
            on_progress(job)
            if job["status"] == "succeeded":
                return job
            if job["status"] in ("failed", "cancelled"):
                raise ApiError(job["error"] or "The job was cancelled.")
            time.sleep(pause)
            pause = min(1.0, pause * 1.3)

    def assessment(self, case_id: str) -> Json:
        return self.request("GET", f"/v1/cases/{case_id}/assessment")

    def sequences(self, case_id: str) -> Json:
        return self.request("GET", f"/v1/cases/{case_id}/sequences")

    def correct(self, case_id: str, *, discard: bool = False, **details: Any) -> Json:
        """Change a case's `procedure`, `surgeon`, `reference`, `performed_on` or `difficulty`.

        None clears a detail. `discard` deletes ratings and labels that do not fit a new procedure.
        """
        changes = {name: None if value is None else str(value) for name, value in details.items()}
        path = f"/v1/cases/{case_id}"
        return self.request("PATCH", path, params={"discard": discard}, json=changes)

    def set_up(self, case_id: str, **setup: Any) -> Json:
        """Replace a case's `views`, `dominant_hand` and `stitch_times`. Returns its `job_id`."""
        return self.request("PUT", f"/v1/cases/{case_id}/setup", json=setup)

    def rate(self, case_id: str, **rating: Any) -> Json:
        """Rate a case. The rating's fields are `grs`, `items`, `clearness` and `rater`."""
        return self.request("POST", f"/v1/cases/{case_id}/ratings", json=rating)

    def label_events(self, case_id: str, events: list[Json]) -> Json:
        """Replace a case's event labels, each an `event` with a `start` and `end` in seconds."""
        return self.request("PUT", f"/v1/cases/{case_id}/events", json={"events": events})

    def train(
        self,
        procedure: str,
        on_progress: Callable[[Json], object] = lambda job: None,
        **options: Any,
    ) -> Json:
        """Train, wait, and return the model's card."""
        run = self.request("POST", "/v1/training-runs", json={"procedure": procedure, **options})
        self.wait(run["id"], on_progress)
        run = self.request("GET", f"/v1/training-runs/{run['id']}")
        return self.request("GET", f"/v1/models/{run['model_id']}")

    def activate(self, model_id: str, force: bool = False) -> Json:
        """Activate a model, and wait until stored features have been rescored."""
        path = f"/v1/models/{model_id}/activate"
        return self.wait(self.request("POST", path, params={"force": force})["job_id"])
