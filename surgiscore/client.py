"""A Python client for the HTTP API."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Self

import httpx

Json = dict[str, Any]


class ApiError(Exception):
    """The server refused a request, or a job did not succeed. `status` is None for a job."""

    def __init__(self, detail: str, status: int | None = None) -> None:
        super().__init__(detail)
        self.status = status


class Client:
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
        """Every item of a paged list."""
        while True:
            page = self.request("GET", path, params=filters)
            yield from page["items"]
            if not page["next_cursor"]:
                return
            filters["cursor"] = page["next_cursor"]

    def upload(self, video: Path | str, **details: str) -> Json:
        """Returns the case's `id` and `job_id`. Details are `procedure`, `surgeon` and so on."""
        with Path(video).open("rb") as file:
            return self.request("POST", "/v1/cases", params=details, content=file)

    def wait(self, job_id: str, on_progress: Callable[[Json], object] = lambda job: None) -> Json:
        """Poll a job until it ends. Raises unless it succeeds."""
        pause = 0.05
        while True:
            job = self.request("GET", f"/v1/jobs/{job_id}")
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

    def rate(self, case_id: str, **rating: Any) -> Json:
        return self.request("POST", f"/v1/cases/{case_id}/ratings", json=rating)

    def label_events(self, case_id: str, events: list[Json]) -> Json:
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


def check(response: httpx.Response) -> httpx.Response:
    if response.is_success:
        return response
    is_problem = response.headers.get("content-type") == "application/problem+json"
    detail = response.json()["detail"] if is_problem and response.content else None
    raise ApiError(detail or f"The server answered {response.status_code}.", response.status_code)
