"""How the client reports what a server refused."""

import httpx


class ApiError(Exception):
    """The server refused a request, or a job did not succeed. `status` is None for a job.

    `code` is the problem's stable name, if it has one.
    """

    def __init__(self, detail: str, status: int | None = None, code: str | None = None) -> None:
        super().__init__(detail)
        self.status = status
        self.code = code


def check(response: httpx.Response) -> httpx.Response:
    """Returns a successful response, and raises `ApiError` with the server's reason otherwise."""
    if response.is_success:
        return response
    is_problem = response.headers.get("content-type") == "application/problem+json"
    problem = response.json() if is_problem and response.content else {}
    detail = problem.get("detail") or f"The server answered {response.status_code}."
    raise ApiError(detail, response.status_code, problem.get("code"))
