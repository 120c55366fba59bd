import hashlib
import random
import unicodedata
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import select

from app.assessments.tables import Assessment, Measure
from app.cases.searching import folded
from app.cases.tables import CaseFile
from app.ratings.tables import Rating
from app.uploads.sniffing import HEAD_BYTES, other_kind
from tests.support.api import both_databases, refusal
from tests.support.clips import write_clip


def described(*contents):
    return [{"size": len(each), "sha256": hashlib.sha256(each).hexdigest()} for each in contents]


@both_databases
def test_a_body_is_stored_whole_and_its_job_queued(api):
    video = bytes(range(256)) * 50_000
    case = api.upload(
        video, surgeon="Ørjan'; --", performed_on="2026-03-01", procedure="Gastrectomy"
    )
    shown = api.ok("GET", f"/v1/cases/{case['id']}")
    assert (shown["surgeon"], shown["procedure"]) == ("Ørjan'; --", "gastrectomy")
    assert shown["files"] == described(video)
    assert [path.read_bytes() for path in api.stored_files()] == [video]
    assert api.job(case)["status"] == "queued"
    assert "queued" in refusal(api.get(f"/v1/cases/{case['id']}/assessment"), 404)


def test_multipart_files_keep_their_order_and_lose_their_names(api):
    parts = [b"\0second\r\n--", b"\0irst" * 2_000_000]
    files = [("video", (f"../Jane Doe {n}.mp4", part)) for n, part in enumerate(parts)]
    case = api.ok("POST", "/v1/cases", files=files)
    assert api.ok("GET", f"/v1/cases/{case['id']}")["files"] == described(*parts)
    assert not any("Jane" in str(path) for path in api.stored_files())


CUT_SHORT = {
    "content": b'--b\r\nContent-Disposition: form-data; name="v"; filename="v"\r\n\r\nhalf',
    "headers": {"Content-Type": "multipart/form-data; boundary=b"},
}


@pytest.mark.parametrize(
    ("request_options", "status", "cause"),
    [
        ({"content": b""}, 422, "empty"),
        ({"files": [("v", ("a", b"x")), ("v", ("b", b""))]}, 422, "File 2 is empty"),
        ({"content": b"x", "params": {"procedure": "nope"}}, 422, "Known: cholecystectomy"),
        ({"content": b"x", "params": {"surgoen": "A"}}, 422, "surgoen"),
        ({"content": b"x", "params": {"surgeon": "A\0"}}, 422, "surgeon"),
        ({"files": {"v": ("a", b"x")}, "data": {"procedure": "demo"}}, 422, "in the query"),
        ({"json": {"video": "case.mp4"}}, 422, "is JSON, and not a video"),
        ({"content": b"case.mp4"}, 422, "is text"),  # curl's -d, without the @
        ({"content": "<html>Zoë</html>".encode("utf-16")}, 422, "is text"),
        ({"content": b"%PDF-1.7\n\0"}, 422, "is a PDF"),
        ({"content": b"PK\3\4\0"}, 422, "is a zip"),
        (
            {"files": [("v", ("a", b"\0")), ("v", ("b", b"\xff\xd8\xff\xe0"))]},
            422,
            "File 2 is a pic",
        ),
        ({"json": [{}], "params": {"procedure": "open-suturing"}}, 422, "or a sheet of keypoints"),
        (CUT_SHORT, 400, "cut short"),
        (CUT_SHORT | {"content": b"not multipart"}, 400, "multipart"),
        ({"content": b"x" * 2001}, 413, "2,000 bytes"),
        ({"content": iter([b"x" * 1500] * 2)}, 413, "2,000 bytes"),
        ({"files": [("v", ("a", b"x"))] * 4}, 413, "3 files"),
        ({"content": b"x", "headers": {"Authorization": "Bearer wrong"}}, 401, "API key"),
    ],
)
def test_a_refused_upload_names_the_cause_and_leaves_nothing(api, request_options, status, cause):
    api.service.settings.max_case_bytes, api.service.settings.max_case_files = 2000, 3
    assert cause in refusal(api.post("/v1/cases", **request_options), status)
    assert api.stored_files() == [] and api.ok("GET", "/v1/cases")["items"] == []


@pytest.mark.parametrize("sheet", [b"[trial 2]\ntime,part,joint,x,y\n", b"PK\3\4\0"])
def test_open_surgery_takes_a_sheet_of_keypoints(api, sheet):
    assert api.post("/v1/cases?procedure=open-suturing", content=sheet).status_code == 202


def test_a_stream_that_is_cut_at_any_byte_or_starts_with_padding_could_be_video(operation):
    video = operation.video.read_bytes()
    cuts = random.Random(0).sample(range(len(video) - HEAD_BYTES), 2000)
    null_packets = (b"\x47\x1f\xff\x10" + b"\xff" * 184) * 30
    heads = [video[cut : cut + HEAD_BYTES] for cut in cuts]
    assert not any(map(other_kind, [*heads, null_packets, b"\xff" * HEAD_BYTES]))


def test_it_may_already_be_tomorrow_where_the_operation_was(api):
    foremost = (datetime.now(UTC) + timedelta(hours=14)).date()
    case = f"/v1/cases/{api.upload(performed_on=str(foremost))['id']}"
    later = {"performed_on": str(foremost + timedelta(2))}
    assert "in the future" in refusal(api.patch(case, json=later), 422)


@both_databases
def test_a_search_ignores_letter_case_and_how_letters_are_composed(api):
    decomposed = unicodedata.normalize("NFD", "Ødegård")
    names = ["Ødegård", decomposed, "Straße", "ΟΔΥΣΣΕΑΣ", "İnce", "100%"]
    ids = {name: api.upload(name.encode(), surgeon=name, reference="OR_1")["id"] for name in names}

    def found(search):
        cases = api.ok("GET", "/v1/cases", params={"search": search})["items"]
        return {case["surgeon"] for case in cases}

    assert found("ødegård") == found(decomposed.upper()) == found("gard") == set(names[:2])
    assert [found(each) for each in ("STRASSE", "οδυσσέας", "ince", "%")] == [
        {name} for name in names[2:]
    ]
    assert found("or_1") == set(names) and found("or__") == found("1 Ød") == set()
    api.ok("PATCH", f"/v1/cases/{ids['Straße']}", json={"surgeon": "Åse"})
    assert (found("straße"), found("åse")) == (set(), {"Åse"})


@given(st.text(st.characters(max_codepoint=0x4FF, categories=["L", "Nd", "Zs"]), min_size=1))
def test_any_spelling_of_a_name_is_searched_alike(name):
    spellings = [name.lower(), unicodedata.normalize("NFD", name), name.casefold()]
    assert {folded(spelling) for spelling in spellings} == {folded(name)}


def test_a_nearly_full_disk_refuses_uploads(api):
    api.service.settings.min_free_bytes = 2**60
    assert "disk" in refusal(api.post("/v1/cases", content=b"x"), 507)
    assert "storage" in refusal(api.get("/readyz"), 503)


def test_a_json_body_past_the_limit_is_refused(api):
    assert "at most" in refusal(api.post("/v1/procedures", json="x" * 10_000_001), 413)


@both_databases
def test_paging_is_stable_while_cases_arrive(api):
    ids = [api.upload(b"%d" % n, surgeon="AB"[n % 2])["id"] for n in range(9)]
    query, seen = {"limit": 2, "surgeon": "A"}, []
    while query.get("cursor", True):
        page = api.ok("GET", "/v1/cases", params=query)
        seen += [case["id"] for case in page["items"]]
        query["cursor"] = page["next_cursor"]
        api.upload(b"later %d" % len(seen), surgeon="A")
    assert seen == ids[::-2]


def test_details_can_be_corrected_one_at_a_time(api):
    path = f"/v1/cases/{api.upload(performed_on='2026-03-01')['id']}"
    changed = api.ok("PATCH", path, json={"surgeon": "B"})
    assert (changed["surgeon"], changed["performed_on"]) == ("B", "2026-03-01")
    assert api.ok("GET", path).items() >= changed.items()


@both_databases
def test_with_no_model_a_case_gets_measures_and_no_grs(api, operation):
    case = api.upload(operation.video.read_bytes())
    api.work()
    assessment = api.ok("GET", f"/v1/cases/{case['id']}/assessment")
    assert assessment["grs"] is None and "No skill model" in assessment["unscored_reason"]
    assert assessment["coverage"]["out_of_body"] == [{"start": 0, "end": 2}]
    assert assessment["measures"]["duration"] == {
        "value": 20,
        "unit": "seconds",
        "percentile": None,
        "higher_than": None,
        "same_as": None,
        "title": "Duration",
        "explanation": "The length of the recording.",
        "moments": [],
    }
    assert 0 < assessment["measures"]["field_clearness"]["value"] < 1
    sequences = api.ok("GET", f"/v1/cases/{case['id']}/sequences")
    assert sequences["time"] == list(range(0, 20, 2)) and sequences["paths"] == {}
    assert api.job(case)["details"]["decoder"] == "cpu"

    api.ok("POST", f"/v1/cases/{case['id']}/ratings", json={"grs": 20})
    api.ok("DELETE", f"/v1/cases/{case['id']}")
    assert api.stored_files() == []
    refusal(api.get(f"/v1/jobs/{case['job_id']}"), 404)
    with api.service.transaction() as session:
        for table in (Assessment, CaseFile, Measure, Rating):
            assert session.scalars(select(table)).all() == []


def test_measures_are_ranked_among_the_sites_other_cases(api, tmp_path):
    clips = [write_clip(tmp_path / f"{n}.mp4", range(10 * n)) for n in range(1, 7)]
    cases = [api.upload(clip.read_bytes()) for clip in clips]
    api.work()
    assessments = [api.ok("GET", f"/v1/cases/{case['id']}/assessment") for case in cases]
    assert [a["measures"]["duration"]["percentile"] for a in assessments] == [
        0,
        20,
        40,
        60,
        80,
        100,
    ]
