"""A network link to a test server: a loopback proxy that counts, slows or cuts the traffic."""

import re
import socket
import time
from contextlib import suppress
from threading import Event, Lock, Thread
from urllib.parse import urlsplit

CHUNK_BYTES = 16 << 10
REQUEST_LINE = re.compile(rb"([A-Z]+ \S+) HTTP/1\.1\r\n")
UNAVAILABLE = b"HTTP/1.1 503 Unavailable\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"


def _drop(sockets):
    for each in list(sockets):
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
        each.close()


class Link:
    """Forwards `endpoint` to the server. All connections share one `bytes_per_second`.

    `latency` holds each request back for that many seconds. `unavailable` is a regular expression:
    a request whose "METHOD /path" holds it is answered 503, as by a proxy whose server is down.
    """

    def __init__(self, server_url):
        self._server = ("127.0.0.1", urlsplit(server_url).port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = []
        self.endpoint = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.bytes_per_second = None
        self.latency = 0
        self.unavailable = None
        self.downloaded = 0
        self._is_cut = False
        self._stall_at = float("inf")
        self._carried = 0
        self._turn, self._closed = Lock(), Event()
        Thread(target=self._accept, daemon=True).start()

    def stall_after(self, count):
        """Carries `count` more bytes, and then keeps every connection open and silent."""
        self._stall_at = self._carried + count

    def cut(self):
        """Drops every connection, and each new one, until `mend`."""
        self._is_cut = True
        _drop(self._sockets)

    def mend(self):
        self._is_cut = False

    def close(self):
        """Drops every connection and refuses new ones, as a dead server does."""
        self._closed.set()
        _drop([self._listener, *self._sockets])

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                server = self._connect()
                if not server:
                    _drop([client])
                    continue
                self._sockets += [client, server]
                Thread(target=self._forward, args=(client, server, False), daemon=True).start()
                Thread(target=self._forward, args=(server, client, True), daemon=True).start()

    def _connect(self):
        """Returns a connection to the server, or None while the link is cut or the server down."""
        with suppress(ConnectionError):
            return None if self._is_cut else socket.create_connection(self._server)

    def _forward(self, source, target, is_download):
        with suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while chunk := source.recv(CHUNK_BYTES):
                if self._carried >= self._stall_at:
                    self._closed.wait()
                    return  # what was held back must not slip through as the link closes
                if not is_download and (request := REQUEST_LINE.match(chunk)):
                    time.sleep(self.latency)
                    if self.unavailable and re.search(self.unavailable, request[1].decode()):
                        source.sendall(UNAVAILABLE)
                        break
                with self._turn:
                    self._carried += len(chunk)
                    if is_download:
                        self.downloaded += len(chunk)
                    if self.bytes_per_second:
                        time.sleep(len(chunk) / self.bytes_per_second)
                target.sendall(chunk)
                time.sleep(0)  # lets another connection take its turn
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)
