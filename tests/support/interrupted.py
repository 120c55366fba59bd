"""Uploads a file with tuspy, an independent client, through three interruptions."""

import hashlib
import socket
from urllib.parse import urlsplit

from tusclient.client import TusClient

from tests.support.servers import eventually


def upload_with_interruptions(site, path, chunk_size):
    """A dropped connection, a connection that goes silent, and a killed API. Returns the case."""
    size, headers = path.stat().st_size, {"Authorization": f"Bearer {site.key}"}
    tus = TusClient(f"{site.url}/v1/uploads", headers)
    options = {"chunk_size": chunk_size, "upload_checksum": True, "retries": 5, "retry_delay": 1}
    uploader = tus.uploader(str(path), metadata={"reference": "interrupted"}, **options)

    def send_part_of_a_request():
        connection = socket.create_connection(("127.0.0.1", site.port))
        fields = headers | {
            "Host": "localhost",
            "Tus-Resumable": "1.0.0",
            "Content-Type": "application/offset+octet-stream",
            "Upload-Offset": uploader.offset,
            "Content-Length": size - uploader.offset,
        }
        head = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
        connection.sendall(f"PATCH {urlsplit(uploader.url).path} HTTP/1.1\r\n{head}\r\n".encode())
        with path.open("rb") as file:
            connection.sendfile(file, uploader.offset, size // 20)
        return connection

    for quarter, fault in enumerate(("dropped", "silent", "killed"), 1):
        uploader.upload(stop_at=size * quarter // 4)
        reached, connection = uploader.offset, send_part_of_a_request()
        if fault == "killed":
            site.kill("api")
            site.start_api()
        else:
            if fault == "dropped":
                connection.shutdown(socket.SHUT_WR)
            eventually(lambda: uploader.get_offset() > reached)  # noqa: B023  (its bytes are kept)
        connection.close()
        uploader = tus.uploader(str(path), url=uploader.url, **options)
        assert uploader.offset >= reached
    uploader.upload()
    (case,) = site.client.each("/v1/cases", reference="interrupted")
    (stored,) = site.settings["data_dir"].glob(f"storage/cases/{case['id']}/video/0")
    assert case["files"] == [{"size": size, "sha256": sha256(path)}]
    assert sha256(stored) == case["files"][0]["sha256"]
    return case


def sha256(path):
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
