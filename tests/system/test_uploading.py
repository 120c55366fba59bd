import json
import random
from datetime import date
from uuid import uuid4

import pytest

from surgiscore.client import ApiError, resumable
from tests.support.interrupted import sha256, upload_with_interruptions
from tests.support.site import Site


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The API alone: no job needs to run."""
    folder = tmp_path_factory.mktemp("uploading")
    with Site(
        folder, database_url=f"sqlite:///{folder}/db", queues=(), upload_idle_seconds=1
    ) as site:
        site.environment |= {"SURGISCORE_URL": site.url, "SURGISCORE_KEY": site.key}
        yield site


def noise(path, size):
    path.write_bytes(b"\0" + random.Random(path.name).randbytes(size - 1))
    return path


def test_tuspy_resumes_through_three_interruptions(site, tmp_path):
    upload_with_interruptions(site, noise(tmp_path / "large", 40_000_000), chunk_size=2_000_000)


def test_the_client_resumes_after_the_api_dies_and_after_it_was_stopped_itself(
    site, tmp_path, monkeypatch
):
    monkeypatch.setattr(resumable, "CHUNK_BYTES", 1000)
    path, shares = noise(tmp_path / "video", 10_000), []

    def misbehave(share):
        shares.append(share)
        if shares == [0, 0.1, 0.2]:
            site.kill("api")
            site.start("api", "api", "--port", site.port)
        if share == 0.5 and shares.count(0.5) == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        site.client.upload(path, on_progress=misbehave)
    case = site.client.upload(path, on_progress=misbehave)
    assert shares == sorted(shares) and shares[-1] == 1
    assert site.client.request("GET", f"/v1/cases/{case['id']}")["files"][0]["sha256"] == sha256(
        path
    )


def test_the_client_takes_a_date_and_passes_over_a_detail_that_is_none(site, tmp_path):
    sent = site.client.upload(
        noise(tmp_path / "dated", 100), surgeon=None, performed_on=date(2026, 3, 2)
    )
    case = site.client.request("GET", f"/v1/cases/{sent['id']}")
    assert (case["surgeon"], case["performed_on"]) == (None, "2026-03-02")


def test_a_folder_is_one_case_in_natural_order_and_its_sheet_imports(site, tmp_path):
    for number in (10, 2, 1):
        noise(tmp_path / f"VID{number}.MP4", number)
    (tmp_path / "ratings.csv").write_text("Case;GRS\nor-5;20,5\n")
    command = ["upload", tmp_path, "--reference", "OR-5", "--json"]
    ((case,), (again,)) = (json.loads(site.output(*command)) for _ in "12")
    assert again == case | {"duplicate": True}
    files = site.client.request("GET", f"/v1/cases/{case['id']}")["files"]
    assert [file["size"] for file in files] == [1, 2, 10]
    assert (
        site.output("import", "ratings", tmp_path / "ratings.csv")
        == "Imported 1 ratings of 1 case(s).\n"
    )
    assert next(site.client.each(f"/v1/cases/{case['id']}/ratings"))["grs"] == 20.5


def test_the_command_sends_a_case_again_under_another_procedure_or_with_a_repaired_part(
    site, tmp_path
):
    def sizes_sent(*options):
        (case,) = json.loads(site.output("upload", tmp_path, "--json", *options))
        assert not case["duplicate"]
        files = site.client.request("GET", f"/v1/cases/{case['id']}")["files"]
        return [file["size"] for file in files]

    noise(tmp_path / "part1.ts", 50)
    noise(tmp_path / "part2.ts", 7)
    assert sizes_sent() == sizes_sent("--procedure", "gastrectomy") == [50, 7]
    noise(tmp_path / "part2.ts", 70)
    assert sizes_sent("--procedure", "gastrectomy") == [50, 70]


def test_the_client_corrects_a_case(site, tmp_path):
    case = site.client.upload(noise(tmp_path / "misfiled", 100), surgeon="A")["id"]
    site.client.rate(case, grs=20)
    changes = {"procedure": "open-suturing", "surgeon": None, "performed_on": date(2026, 3, 2)}
    with pytest.raises(ApiError, match="1 rating") as refused:
        site.client.correct(case, **changes)
    assert refused.value.code == "would_discard"
    corrected = site.client.correct(case, discard=True, **changes)
    assert [corrected[name] for name in changes] == ["open-suturing", None, "2026-03-02"]


def test_a_real_server_frames_an_overridden_method_as_the_one_that_was_sent(site):
    http, tus = site.client.http, {"Tus-Resumable": "1.0.0"}
    location = http.post("/v1/uploads", headers=tus | {"Upload-Length": "4"}).headers["Location"]
    chunk = tus | {"Upload-Offset": "0", "Content-Type": "application/offset+octet-stream"}
    # In chunks, as Java sends it.
    http.post(location, headers=chunk | {"X-HTTP-Method-Override": "PATCH"}, content=iter([b"\0"]))
    head = tus | {"X-HTTP-Method-Override": "HEAD"}
    assert http.post(location, headers=head).headers["Upload-Offset"] == "1"
    assert http.post(f"/v1/uploads/{uuid4()}", headers=head).json()["status"] == 404
