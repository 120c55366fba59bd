"""Originals, masks, comments, exports and what pollers use."""

import base64
import csv
import io
import json

import numpy as np
import pytest
from fhir.resources.R4B.observation import Observation
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import load_workbook

from app.assessments.downsampling import downsample
from app.assessments.schemas import PathSequences, Sequences
from tests.support.api import both_databases, refusal
from tests.support.lengths import add_measured_case
from tests.support.training import SKILLS, activate, add_cases, train


def test_ranges_the_original_and_the_masks(api, operation):
    case = f"/v1/cases/{api.upload(operation.video.read_bytes())['id']}"
    api.work()
    whole = api.get(f"{case}/files/0").content
    assert whole == operation.video.read_bytes()
    for asked, part in (("10-19", whole[10:20]), ("10-", whole[10:]), ("-5", whole[-5:])):
        answer = api.get(f"{case}/files/0", headers={"Range": f"bytes={asked}"})
        assert (answer.status_code, answer.content) == (206, part)
    refusal(api.get(f"{case}/files/0", headers={"Range": f"bytes={len(whole)}-"}), 416)
    refusal(api.get(f"{case}/files/1"), 404)
    masks = api.ok("GET", f"{case}/tool-masks")
    bits = np.unpackbits(np.frombuffer(base64.b64decode(masks["bits"]), np.uint8)).reshape(
        10, 56, 56
    )
    assert masks["side"] == 56 and masks["boxes"][0] == [0, 0, 0, 0]  # it is outside the body
    assert bits[1:].any() and not bits[0].any()


def test_a_cookie_needs_its_csrf_token_and_ends_with_its_key(api):
    made = api.ok("POST", "/v1/keys", json={"role": "uploader"})
    admin = {"Authorization": api.headers.pop("Authorization")}
    refusal(api.post("/v1/session", json={"key": "wrong"}), 401)
    answer = api.post("/v1/session", json={"key": made["key"]})
    assert (
        "HttpOnly" in answer.headers["Set-Cookie"]
        and "SameSite=strict" in answer.headers["Set-Cookie"]
    )
    assert made["key"] not in answer.headers["Set-Cookie"]
    for headers in ({}, {"X-CSRF-Token": "guess"}):
        refusal(api.post("/v1/cases", content=b"x", headers=headers), 403)
    api.upload(headers={"X-CSRF-Token": answer.json()["csrf_token"]})
    api.ok("DELETE", f"/v1/keys/{made['id']}", headers=admin)
    refusal(api.get("/v1/cases"), 401)
    assert "unsafe" not in api.get("/").headers["Content-Security-Policy"]


def test_only_its_author_or_an_admin_deletes_a_comment(api):
    comments, ada = f"/v1/cases/{api.upload()['id']}/comments", api.key("viewer", "Ada")
    comment = api.ok("POST", comments, json={"time": 61.5, "text": "Good\nretraction"}, headers=ada)
    assert api.ok("GET", comments)["items"] == [comment] and comment["author"] == "Ada"
    refusal(api.delete(f"{comments}/{comment['id']}", headers=api.key("rater")), 403)
    api.ok("DELETE", f"{comments}/{comment['id']}", headers=ada)


@both_databases
def test_only_its_author_edits_a_comment(api):
    comments, ada = f"/v1/cases/{api.upload()['id']}/comments", api.key("viewer", "Ada")
    comment = api.ok("POST", comments, json={"time": 5, "text": "Goood"}, headers=ada)
    address = f"{comments}/{comment['id']}"
    assert "its author" in refusal(api.patch(address, json={"text": "Bad"}), 403)
    refusal(api.patch(address, json={"text": " "}, headers=ada), 422)
    assert api.ok("PATCH", address, json={"text": "Goood"}, headers=ada)["edited_at"] is None
    edited = api.ok("PATCH", address, json={"text": "Good"}, headers=ada)
    assert (edited["text"], edited["time"]) == ("Good", 5) and edited["edited_at"]
    assert api.ok("GET", comments)["items"] == [edited]
    assert api.ok("PATCH", address, json={"text": "Good", "time": 7}, headers=ada)["time"] == 7


@both_databases
def test_a_comment_that_is_sent_again_is_stored_once(api):
    comments = f"/v1/cases/{api.upload()['id']}/comments"
    for key, text in (("a", "Good"), ("a", "Good"), ("a", "Better"), ("b", "Good")):
        api.ok("POST", comments, json={"text": text}, headers={"Idempotency-Key": key})
    assert [each["text"] for each in api.ok("GET", comments)["items"]] == ["Good", "Better", "Good"]


@both_databases
def test_a_comment_may_not_lie_past_the_end(api):
    case = add_measured_case(api, seconds=20)
    comment = api.ok("POST", f"{case}/comments", json={"time": 20.9, "text": "The end"})
    late = {"time": 22, "text": "Later"}
    assert "lasts 20 s" in refusal(api.post(f"{case}/comments", json=late), 422)
    assert "lasts 20 s" in refusal(api.patch(f"{case}/comments/{comment['id']}", json=late), 422)
    assert api.ok("GET", f"{case}/comments")["items"] == [comment]


@both_databases
def test_search_takes_text_literally(api):
    for reference in ("100% Müller", "100 other"):
        api.upload(reference.encode(), reference=reference)
    for search, found in (("100", 2), ("0%", 1), ("müll", 1), ("_", 0), ("OTHER", 1)):
        assert len(api.ok("GET", "/v1/cases", params={"search": search})["items"]) == found


@pytest.mark.parametrize("name", ["=1+1", "+SUM(A1)", "-2", "@cmd", "a;=1+1"])
def test_formulas_stay_text_in_exports(api, name):
    api.upload(surgeon=name)
    (row,) = csv.DictReader(io.StringIO(api.get("/v1/exports/cases").content.decode("utf-8-sig")))
    assert row["surgeon"].replace("'", "") == name
    assert not any(part.startswith(tuple("=+-@")) for part in row["surgeon"].split(";"))
    cell = load_workbook(io.BytesIO(api.get("/v1/exports/cases?format=xlsx").content)).active["D2"]
    assert (cell.value, cell.data_type) == (name, "s")


@both_databases
def test_a_scored_case_in_lists_exports_and_fhir(api):
    cases = add_cases(api)
    activate(api, train(api, cases, SKILLS))
    grs = api.ok("GET", f"{cases[0]}/assessment")["grs"]
    assert api.ok("GET", cases[0])["score"]["grs"] == grs
    row = next(csv.DictReader(io.StringIO(api.get("/v1/exports/cases").text)))
    assert float(row["grs"]) == round(grs["value"], 2) and "Synthetic" in row["warnings"]
    observation = Observation.model_validate_json(api.get(f"{cases[0]}/fhir").content)
    assert float(observation.valueQuantity.value) == round(grs["value"], 2)
    assert (
        observation.focus[0].identifier.value == "Dr A" and "Synthetic" in observation.note[0].text
    )
    assert api.ok("GET", "/v1/surgeons")[0] == {"surgeon": "Dr A", "cases": 4}


def test_an_unscored_case_has_no_value_in_fhir(api, operation):
    case = f"/v1/cases/{api.upload(operation.video.read_bytes())['id']}"
    api.work()
    observation = Observation.model_validate_json(api.get(f"{case}/fhir").content)
    assert observation.valueQuantity is None and observation.dataAbsentReason


def test_the_rating_queue_starts_with_surgeons_who_have_few_ratings(api):
    cases = add_cases(api)
    activate(api, train(api, cases, SKILLS))
    for case in cases[::3]:  # all of Dr A's
        for rating in api.ok("GET", f"{case}/ratings")["items"]:
            api.ok("DELETE", f"{case}/ratings/{rating['id']}")
    api.ok("POST", f"{cases[1]}/ratings", json={"grs": 9})
    queue = api.ok("GET", "/v1/rating-queue?procedure=demo")
    assert [each["surgeon"] == "Dr A" for each in queue] == [True] * 4 + [False] * 7
    assert ["few rated" in each["reason"] for each in queue[:4]] == [True, True, True, False]


def test_pollers_get_etags_and_events(api):
    job = f"/v1/jobs/{api.upload()['job_id']}"
    known = {"If-None-Match": api.get(job).headers["ETag"]}
    assert (api.get(job, headers=known).status_code, api.get(job, headers=known).content) == (
        304,
        b"",
    )
    api.work()
    assert api.get(job, headers=known).json()["status"] == "failed"
    assert json.loads(api.get(f"{job}/events").text.split("data: ")[1].splitlines()[0]) == api.ok(
        "GET", job
    )


@given(st.integers(0, 999), st.integers(200, 3000), st.integers(20, 150))
def test_thinning_keeps_each_series_deepest_dip_and_the_gap(seed, length, points):
    random = np.random.default_rng(seed)
    usable = (np.arange(length) != random.integers(length)).tolist()

    def series():
        return [
            value if ok else None
            for value, ok in zip(random.random(length).tolist(), usable, strict=True)
        ]

    path = PathSequences(
        share=1, score=series(), weight=[0] * length, weighted=random.random(length)
    )
    whole = Sequences(
        time=range(length),
        usable=usable,
        clearness=series(),
        tool_motion=series(),
        paths={"tool": path},
    )
    thin = downsample(whole, points)
    assert len(thin.time) <= points and not thin.complete and not all(thin.usable)
    assert min(filter(None, thin.paths["tool"].score)) == min(filter(None, path.score))
    assert min(filter(None, thin.clearness)) == min(filter(None, whole.clearness))
    assert thin.paths["tool"].weighted == [path.weighted[int(time)] for time in thin.time]
