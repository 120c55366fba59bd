import pytest

from tests.support.clips import write_clip
from tests.support.streaming import shaded, streaming


def add_sound_and_a_name(stream):
    stream.container.metadata["title"] = "Jane Doe"
    stream.container.add_stream("aac", 8000)


@pytest.fixture(scope="session")
def bench_video(tmp_path_factory):
    """12.3 s at 10 frames a second, each of which shows its number."""
    path = tmp_path_factory.mktemp("bench") / "bench.mkv"
    return write_clip(
        path, range(123), fps=10, codec="mpeg4", draw=shaded, prepare=add_sound_and_a_name
    )


@pytest.fixture
def bench(api, bench_video):
    """The address of an analysed case on a bench, all of which plays."""
    template = api.ok("GET", "/v1/procedures/laparoscopy")
    api.ok("POST", "/v1/procedures", json=template | {"name": "bench", "in_body": False})
    case = api.upload(bench_video.read_bytes(), procedure="bench")
    api.work()
    return f"/v1/cases/{case['id']}"


@pytest.fixture
def in_body(api, operation):
    """The address of an analysed operation, whose first two seconds are outside the body."""
    case = api.upload(operation.video.read_bytes())
    api.work()
    return f"/v1/cases/{case['id']}"


@pytest.fixture
def streamer(service):
    with streaming(service):
        yield
