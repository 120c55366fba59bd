"""Watches a case as a player would, with a real streamer working beside the API."""

import io
import threading
from contextlib import contextmanager
from urllib.parse import urljoin

import av
import numpy as np
from PIL import Image
from sqlalchemy import select

from app.playback.tables import Piece
from tests.support.clips import HEIGHT, WIDTH
from worker.runtime.streamer import Streamer

BLACK = 20  # no pixel of a hidden picture is brighter


def shaded(number):
    """A picture that gives a number in two shades, as bars or digits would be covered as text."""
    row = np.repeat(60 + 14 * np.array(divmod(number, 12), np.uint8), WIDTH // 2)
    return np.broadcast_to(row[:, None], (HEIGHT, WIDTH, 3))


def number_in(image):
    dozens, rest = (round((half.mean() - 60) / 14) for half in np.array_split(image, 2, axis=1))
    return 12 * dozens + rest


@contextmanager
def streaming(service):
    """Runs a streamer in a thread. On leaving, it first makes all that is still asked for."""
    streamer, stopping = Streamer(service), threading.Event()

    def work():
        while streamer.make_next() or not stopping.wait(0.01):
            pass
        streamer.close()

    (thread := threading.Thread(target=work)).start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


def fetch(http, address, **options):
    answer = http.get(address, **options)
    assert answer.status_code == 200, answer.text
    return answer.content


def segment_addresses(http, case):
    lines = fetch(http, f"{case}/stream.m3u8").decode().splitlines()
    return [urljoin(f"{case}/stream.m3u8", line) for line in lines if not line.startswith("#")]


def frames_of(video):
    """Each frame by its time, counted from the first."""
    with av.open(io.BytesIO(video)) as container:
        assert [stream.codec_context.name for stream in container.streams] == ["h264"]
        frames = [(f.time, f.to_ndarray(format="rgb24")) for f in container.decode(video=0)]
    return {round(time - frames[0][0], 3): image for time, image in frames}


def watch_stream(http, case):
    return frames_of(b"".join(fetch(http, each) for each in segment_addresses(http, case)))


def download_copy(api, case):
    api.ok("POST", f"{case}/playback")
    api.work()
    return fetch(api, f"{case}/video")


def thumbnail(http, case, time):
    return np.array(Image.open(io.BytesIO(fetch(http, f"{case}/thumbnail?time={time}"))))


def black_times(frames):
    return {time for time, image in frames.items() if image.max() <= BLACK}


def stored(api, suffix):
    return sorted(path for path in api.stored_files() if path.suffix == suffix)


def waiting(api):
    with api.service.reading() as session:
        due = select(Piece.kind, Piece.number).where(Piece.due.is_not(None)).order_by(Piece.due)
        return [tuple(row) for row in session.execute(due)]
