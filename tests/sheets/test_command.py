"""`surgiscore import`, against a server on loopback."""

import os
import socket
import subprocess
from threading import Thread

import pytest
import uvicorn

from tests.support.sheets import send
from tests.support.site import COMMAND


@pytest.fixture
def run_import(api, tmp_path):
    """Imports a sheet's text with the command, and returns the finished process."""
    listener = socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    server = uvicorn.Server(uvicorn.Config(api.app, lifespan="off", log_config=None))
    serving = Thread(target=server.run, args=([listener],))
    serving.start()

    def run(kind, text):
        (tmp_path / "sheet.csv").write_text(text)
        key = {"SURGISCORE_KEY": api.headers["Authorization"].removeprefix("Bearer ")}
        command = [COMMAND, "import", kind, tmp_path / "sheet.csv", "--url", url]
        return subprocess.run(command, env=os.environ | key, capture_output=True, text=True)

    yield run
    server.should_exit = True
    serving.join()


def test_every_fault_is_printed_on_a_line_of_its_own(cases, run_import):
    done = run_import("ratings", "case,rater,grs\nOR-9,A,20\n007,A,21\nOR-2,A,36\n")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.splitlines() == [
        "The file has 2 errors.",
        "Row 2, column A (case): No case has the reference or id 'OR-9'.",
        "Row 4, column C (grs): The GRS is 36; the scale runs from 7 to 35.",
    ]


def test_a_replaced_rating_is_announced(api, cases, run_import):
    send(api, "ratings", "case,rater,grs\n007,A,21")
    done = run_import("ratings", "case,rater,grs\n007,A,22\n007,B,30")
    assert "1 of them replace(s) the same rater's earlier rating" in done.stdout
