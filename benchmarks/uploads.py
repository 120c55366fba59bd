"""Large uploads: speed and memory beside copying and hashing, and tus through interruptions."""

import hashlib
import http.client
import os
import tempfile
import threading
from pathlib import Path

import psutil
import typer

from benchmarks.timing import timed
from tests.support.interrupted import upload_with_interruptions
from tests.support.site import Site

BLOCK = 4 << 20


def write_noise(path: Path, gigabytes: float) -> Path:
    block = os.urandom(BLOCK)
    with path.open("wb") as file:
        for index in range(int(gigabytes * 1e9) // BLOCK + 1):
            file.write(index.to_bytes(8) + block[8:])
        os.fsync(file.fileno())
    return path


def copy_and_hash(source: Path, target: Path) -> None:
    """Synced to disk, as an upload is."""
    digest = hashlib.sha256()
    with source.open("rb") as reading, target.open("wb") as writing:
        while block := reading.read(BLOCK):
            digest.update(block)
            writing.write(block)
        os.fsync(writing.fileno())


def post(site: Site, path: Path) -> None:
    connection = http.client.HTTPConnection("127.0.0.1", site.port, blocksize=1 << 20)
    headers = {"Authorization": f"Bearer {site.key}", "Content-Length": str(path.stat().st_size)}
    with path.open("rb") as file:
        connection.request("POST", "/v1/cases", file, headers)
    assert connection.getresponse().status == 202


def main(folder: Path, gigabytes: float = 20, tus_gigabytes: float = 5) -> None:
    with (
        tempfile.TemporaryDirectory(dir=folder) as scratch,
        Site(
            Path(scratch), queues=(), database_url=f"sqlite:///{scratch}/db", upload_idle_seconds=5
        ) as site,
    ):
        large = write_noise(Path(scratch, "large"), gigabytes)
        copying, _ = timed(copy_and_hash, large, Path(scratch, "copy"))
        Path(scratch, "copy").unlink()
        api, done = psutil.Process(site.processes["api"].pid), threading.Event()
        memory = [api.memory_info().rss]

        def watch() -> None:
            while not done.wait(0.05):
                memory.append(api.memory_info().rss)

        threading.Thread(target=watch, daemon=True).start()
        posting, _ = timed(post, site, large)
        done.set()
        print(f"{gigabytes:g} GB: POST {posting:.0f} s, copy and hash {copying:.0f} s")
        print(f"The API grew by {(max(memory) - memory[0]) / 1e6:.0f} MB", flush=True)
        os.truncate(large, int(tus_gigabytes * 1e9))
        upload_with_interruptions(site, large, chunk_size=50_000_000)
        print(f"{tus_gigabytes:g} GB with tuspy, interrupted three times: the checksum matches")
        os.truncate(large, int(tus_gigabytes * 1e9) - 1)
        print(f"{tus_gigabytes:g} GB with our client: {timed(site.client.upload, large)[0]:.0f} s")


if __name__ == "__main__":
    typer.run(main)
