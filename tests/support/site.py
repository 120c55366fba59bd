"""A whole installation, as separate processes started by the real command."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

from app.jobs.kinds import QUEUES
from surgiscore.client import Client
from tests.support.servers import eventually, free_port

COMMAND = str(Path(sys.executable).with_name("surgiscore"))


class Site:
    """Embedded, unless given a `database_url` and a `broker_url`."""

    def __init__(self, folder, queues=QUEUES, **settings):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.port, self.processes = folder, free_port(), {}
        self.url, self.log = f"http://127.0.0.1:{self.port}", folder / "log"
        self._queues = queues
        self.embedded = "database_url" not in settings
        self.settings = {"data_dir": folder / "state", **settings}
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith("SURGISCORE_")}
        self.environment |= {f"SURGISCORE_{k.upper()}": str(v) for k, v in self.settings.items()}

    def __enter__(self):
        try:
            if not self.embedded:
                self.output("migrate")
                if self._queues:
                    self.start("worker", "worker", *(f"--queue={queue}" for queue in self._queues))
            self.start_api()
            self.connect()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_):
        self.close()

    def connect(self):
        self.wait_for_api()
        self.key = self.output("keys", "create", "--role", "admin").strip()
        self.client = Client(self.url, self.key)

    def new_key(self, role, name=None, **limits):
        wanted = {"role": role, "name": name, **limits}
        return self.client.request("POST", "/v1/keys", json=wanted)["key"]

    def close(self):
        for name in list(self.processes):
            self.kill(name)
        if "PYTEST_CURRENT_TEST" in os.environ and self.log.exists():
            print(self.log.read_text())  # shown if the test fails

    def run(self, *arguments, **options):
        options = {"env": self.environment, "cwd": self.folder, **options}
        command = [COMMAND, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, check=False, **options)

    def output(self, *arguments, **options):
        done = self.run(*arguments, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def start(self, name, *arguments):
        with self.log.open("a") as log:
            self.processes[name] = subprocess.Popen(
                [COMMAND, *map(str, arguments)],
                env=self.environment,
                cwd=self.folder,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def start_api(self):
        self.start("api", "serve" if self.embedded else "api", "--port", self.port)
        self.wait_for_api()

    def wait_for_api(self):
        def answers():
            assert self.processes["api"].poll() is None, self.log.read_text()
            return httpx.get(f"{self.url}/healthz").is_success

        eventually(answers, errors=httpx.TransportError)

    def signal(self, name, number):
        with suppress(ProcessLookupError):
            os.killpg(self.processes[name].pid, number)

    def kill(self, name):
        self.signal(name, signal.SIGKILL)
        self.processes.pop(name).wait()

    def family(self, name):
        parent = psutil.Process(self.processes[name].pid)
        return [parent, *parent.children(recursive=True)]
