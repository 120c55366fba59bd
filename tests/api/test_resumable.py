"""The tus protocol, and what happens when a case is sent twice."""

import base64
import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from uuid import UUID

import pytest
from sqlalchemy import update

from app.cases.tables import Case
from app.core.s3_storage import PART_BYTES, S3Storage
from app.core.tables import now
from app.uploads import resumable
from app.uploads.tables import Upload
from tests.support.api import both_databases, refusal
from tests.support.servers import Bucket

TUS = {"Tus-Resumable": "1.0.0"}
VIDEO = bytes(range(250)) * 4


def b64(data):
    return base64.b64encode(data).decode()


def create(api, length=1000, headers=(), **metadata):
    encoded = ",".join(f"{name} {b64(value.encode())}" for name, value in metadata.items())
    own = {"Upload-Length": str(length), "Upload-Metadata": encoded}
    return api.post("/v1/uploads", headers=TUS | own | dict(headers))


def append(api, location, offset, data, headers=()):
    own = {"Upload-Offset": str(offset), "Content-Type": "application/offset+octet-stream"}
    return api.patch(location, content=data, headers=TUS | own | dict(headers))


def offset_of(api, location):
    return int(api.head(location, headers=TUS).headers["Upload-Offset"])


def held(api, data):
    """Sends a file as the clients do: only what the server lacks of it."""
    fingerprint = {"Idempotency-Key": hashlib.sha256(data).hexdigest()}
    created = create(api, len(data), fingerprint, hold="").headers
    if created["Upload-Offset"] == "0":
        assert "Surgiscore-Case-Id" not in append(api, created["Location"], 0, data).headers
    return created["Location"].rsplit("/")[-1]


def join(api, *parts, **details):
    uploads = [held(api, part) for part in parts]
    return api.ok("POST", "/v1/cases/from-uploads", json={"uploads": uploads, **details})


def originals(api, case):
    count = len(api.ok("GET", f"/v1/cases/{case['id']}")["files"])
    return [api.get(f"/v1/cases/{case['id']}/files/{n}").content for n in range(count)]


@both_databases
def test_an_upload_survives_a_crash_and_becomes_a_case(api):
    created = create(api, surgeon="Zoë", reference="OR-7", filename="Jane Doe.mp4")
    location = created.headers["Location"]
    assert created.status_code == 201 and created.headers["Upload-Expires"].endswith("GMT")
    assert append(api, location, 0, VIDEO[:300]).headers["Upload-Offset"] == "300"

    resumable._hashes.clear()  # a new process, and bytes that were never recorded
    with next(api.service.uploads.iterdir()).open("ab") as file:
        file.write(b"junk")
    head = api.head(location, headers=TUS).headers
    assert (head["Upload-Offset"], head["Upload-Length"]) == ("300", "1000")
    assert (head["Cache-Control"], head["Tus-Resumable"]) == ("no-store", "1.0.0")
    assert "filename" not in head["Upload-Metadata"]

    case_id = append(api, location, 300, VIDEO[300:]).headers["Surgiscore-Case-Id"]
    (case,) = api.ok("GET", "/v1/cases", params={"reference": "OR-7"})["items"]
    assert (case["id"], case["surgeon"]) == (case_id, "Zoë")
    assert case["files"][0]["sha256"] == hashlib.sha256(VIDEO).hexdigest()
    assert api.ok("GET", location)["job_id"] == case["job_id"]
    refusal(append(api, location, 1000, b"more"), 409)
    assert [path.read_bytes() for path in api.stored_files()] == [VIDEO]


@pytest.mark.parametrize("algorithm", ["sha1", "sha256", "md5"])
def test_a_chunk_that_fails_its_checksum_is_discarded(api, algorithm):
    location = create(api).headers["Location"]
    checksum = {"Upload-Checksum": f"{algorithm} {b64(hashlib.new(algorithm, VIDEO).digest())}"}
    refusal(append(api, location, 0, VIDEO[::-1], checksum), 460)
    assert offset_of(api, location) == 0
    assert append(api, location, 0, VIDEO, checksum).status_code == 204
    assert [path.read_bytes() for path in api.stored_files()] == [VIDEO]


@pytest.mark.parametrize(
    ("offset", "data", "headers", "status"),
    [
        (5, b"x", {}, 409),
        (0, VIDEO + b"x", {}, 413),
        (0, b"x", {"Content-Type": "video/mp4"}, 415),
        (0, b"x", {"Tus-Resumable": "0.2.2"}, 412),
        (0, b"x", {"Upload-Checksum": "crc99 AAAA"}, 400),
    ],
)
def test_a_bad_chunk_changes_nothing(api, offset, data, headers, status):
    location = create(api).headers["Location"]
    refusal(append(api, location, offset, data, headers), status)
    assert offset_of(api, location) == 0


def test_mistakes_are_refused_before_any_byte_is_sent(api):
    assert "Unknown procedure" in refusal(create(api, procedure="nope"), 422)
    assert "surgoen" in refusal(create(api, surgoen="A"), 422)
    assert "empty" in refusal(create(api, 0), 422)
    refusal(create(api, int(api.options("/v1/uploads").headers["Tus-Max-Size"]) + 1), 413)


def test_uploads_end_by_request_or_by_expiry_and_belong_to_their_sender(api):
    ended, expired, fresh = (create(api).headers["Location"] for _ in range(3))
    assert api.head(fresh, headers=TUS | api.key("uploader")).status_code == 404
    api.ok("DELETE", ended, headers=TUS)
    with api.service.transaction() as session:
        this = Upload.id == UUID(expired.rsplit("/")[-1])
        session.execute(update(Upload).where(this).values(expires_at=now() - timedelta(seconds=1)))
    for path in api.service.uploads.iterdir():
        os.utime(path, (0, 0))
    resumable.remove_expired_uploads(api.service)
    assert [api.head(each, headers=TUS).status_code for each in (ended, expired, fresh)] == [
        404,
        404,
        200,
    ]
    assert [path.name for path in api.service.uploads.iterdir()] == [fresh.rsplit("/")[-1]]


def test_held_uploads_are_joined_in_the_order_given(api):
    first, second = held(api, b"\0ne"), held(api, b"\0econd")
    unfinished = create(api, hold="").headers["Location"].rsplit("/")[-1]
    refusal(api.post("/v1/cases/from-uploads", json={"uploads": [first, unfinished]}), 409)
    case, again = (
        api.ok("POST", "/v1/cases/from-uploads", json={"uploads": [second, first]}) for _ in "12"
    )
    assert [file["size"] for file in api.ok("GET", f"/v1/cases/{case['id']}")["files"]] == [6, 3]
    assert again == case | {"duplicate": True}


@both_databases
def test_the_same_content_makes_no_second_case(api):
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: api.upload(VIDEO, surgeon="A"), range(4)))
    assert sorted(answer.pop("duplicate") for answer in answers) == [False, True, True, True]
    by_tus = append(api, create(api).headers["Location"], 0, VIDEO).headers["Surgiscore-Case-Id"]
    assert {answer["id"] for answer in answers} == {by_tus}
    assert "another surgeon" in refusal(api.post("/v1/cases?surgeon=B", content=VIDEO), 409)
    assert by_tus not in refusal(
        api.post("/v1/cases", content=VIDEO, headers=api.key("uploader")), 409
    )
    assert len(api.stored_files()) == len(api.ok("GET", "/v1/jobs")["items"]) == 1
    assert api.upload(VIDEO, procedure="gastrectomy")["id"] != by_tus


def test_an_idempotency_key_never_swallows_another_video(api):
    key = {"Idempotency-Key": "abc"}
    assert api.upload(VIDEO, key)["id"] == api.upload(VIDEO, key)["id"]
    assert "used before" in refusal(api.post("/v1/cases", content=b"\0ther", headers=key), 422)
    assert (
        create(api, headers=key).headers["Location"] == create(api, headers=key).headers["Location"]
    )


@both_databases
def test_a_file_can_be_sent_again_under_another_procedure_or_beside_a_repaired_part(api):
    first, broken, repaired = b"\0 first", b"\0 bro", b"\0 repaired"
    wrong = join(api, first, broken)
    moved = join(api, first, broken, procedure="gastrectomy")
    api.ok("DELETE", f"/v1/cases/{wrong['id']}")
    mended = join(api, first, repaired, procedure="gastrectomy")
    assert not moved["duplicate"] and originals(api, moved) == [first, broken]
    api.ok("DELETE", f"/v1/cases/{moved['id']}")
    assert not mended["duplicate"] and originals(api, mended) == [first, repaired]
    assert len(api.stored_files()) == 2


def test_a_bucket_lends_one_cases_file_to_another(api, tmp_path, monkeypatch):
    large = VIDEO * (PART_BYTES // len(VIDEO) + 1)
    with closing(Bucket(tmp_path)) as bucket:
        for name, value in bucket.credentials.items():
            monkeypatch.setenv(name, value)
        api.service.storage = S3Storage("s3://surgiscore/site", bucket.endpoint)
        join(api, large, VIDEO)
        assert originals(api, join(api, VIDEO, large)) == [VIDEO, large]


def test_an_upload_whose_case_lost_its_video_is_sent_afresh(api):
    case = join(api, VIDEO)
    with api.service.transaction() as session:
        session.execute(update(Case).values(video_removed_at=now()))
    api.stored_files()[0].unlink()
    assert join(api, VIDEO)["restored"] and originals(api, case) == [VIDEO]


@both_databases
def test_a_shared_name_does_not_open_one_surgeons_upload_to_another(api):
    mine, rotated, theirs = (api.key("uploader", "theatre", surgeon=each) for each in "AAB")
    same_request = {"Idempotency-Key": "1"}
    for metadata in ({}, {"hold": ""}):
        location = create(api, headers=mine | same_request, **metadata).headers["Location"]
        other = create(api, headers=theirs | same_request, **metadata).headers["Location"]
        assert other != location
        refusal(append(api, location, 0, VIDEO, theirs), 404)
        assert append(api, location, 0, VIDEO, rotated).status_code == 204
        for method in ("HEAD", "GET", "DELETE"):
            assert api.request(method, location, headers=TUS | theirs).status_code == 404
    joining = {"uploads": [location.rsplit("/")[-1]], "procedure": "demo"}
    refusal(api.post("/v1/cases/from-uploads", json=joining, headers=theirs), 404)
    api.ok("POST", "/v1/cases/from-uploads", json=joining, headers=rotated | same_request)
    api.upload(VIDEO[::-1], theirs | same_request)

    def surgeons_seen(key):
        return [case["surgeon"] for case in api.ok("GET", "/v1/cases", headers=key)["items"]]

    assert (surgeons_seen(rotated), surgeons_seen(theirs)) == (["A", "A"], ["B"])


def overridden(api, sent, meant, location, headers=(), content=None):
    headers = TUS | {"X-HTTP-Method-Override": meant} | dict(headers)
    return api.request(sent, location, headers=headers, content=content)


def test_a_client_that_can_only_post_uploads_by_method_override(api):
    video = VIDEO * 11_000  # more than a POST may hold
    location, abandoned = (create(api, len(video)).headers["Location"] for _ in "12")
    chunk = {"Upload-Offset": "0", "Content-Type": "application/offset+octet-stream"}
    assert overridden(api, "POST", "HEAD", location).headers["Upload-Offset"] == "0"
    done = overridden(api, "POST", "PATCH", location, chunk, video)
    assert overridden(api, "GET", "delete", abandoned).status_code == 204
    assert [path.read_bytes() for path in api.stored_files()] == [video]
    case_id = done.headers["Surgiscore-Case-Id"]
    (entry,) = api.ok("GET", "/v1/audit", params={"target_id": case_id})["items"]
    assert entry["action"] == "append_to_upload"
    overridden(api, "GET", "DELETE", f"/v1/cases/{case_id}")  # only tus has the header
    assert api.ok("GET", f"/v1/cases/{case_id}")


def test_an_overridden_method_is_checked_as_the_method_that_it_names(api):
    location = create(api).headers["Location"]
    refusal(overridden(api, "POST", "DELETE", location, api.key("viewer")), 403)
    secret = api.headers.pop("Authorization").removeprefix("Bearer ")
    api.ok("POST", "/v1/session", json={"key": secret})
    assert "CSRF" in refusal(overridden(api, "GET", "DELETE", location), 403)
    refusal(overridden(api, "POST", "NONSENSE", location), 405)
    assert offset_of(api, location) == 0


def test_an_upload_that_was_begun_with_an_implausible_date_can_be_finished(api):
    location = create(api).headers["Location"]
    with api.service.transaction() as session:
        session.execute(update(Upload).values(details={"performed_on": "2962-03-01"}))
    case = f"/v1/cases/{append(api, location, 0, VIDEO).headers['Surgiscore-Case-Id']}"
    assert api.ok("PATCH", case, json={"surgeon": "A"})["performed_on"] == "2962-03-01"
    assert api.ok("PATCH", case, json={"performed_on": None})["performed_on"] is None


@pytest.mark.parametrize("day", ["2062-03-01", "0026-03-01", "1970-01-01"])
def test_an_implausible_date_is_refused_at_every_entrance(api, day):
    details = {"performed_on": day}
    answers = [
        api.post("/v1/cases", content=VIDEO, params=details),
        create(api, **details),
        api.post("/v1/cases/from-uploads", json={"uploads": [held(api, VIDEO)], **details}),
        api.patch(f"/v1/cases/{api.upload()['id']}", json=details),
    ]
    assert all(day in refusal(answer, 422) for answer in answers)


def test_json_is_refused_over_tus_too(api):
    json = b'{"video": "case.mp4"}'
    assert "JSON" in refusal(append(api, create(api, len(json)).headers["Location"], 0, json), 422)
    joining = {"uploads": [held(api, VIDEO), held(api, json)]}
    assert "File 2 is JSON" in refusal(api.post("/v1/cases/from-uploads", json=joining), 422)
    assert api.ok("GET", "/v1/cases")["items"] == []
