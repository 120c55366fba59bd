"""A refusal gives a person a plain sentence, and a program a code and the fields at fault."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.accounts.schemas import KeyOut
from app.core.errors import Refusal
from app.core.schemas import Page
from app.http.etags import check_unchanged, etag_of
from tests.support.api import refusal

PYDANTIC_WORDS = re.compile(r"body\.|query\.|should|Value error|Field required|Extra inputs")
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)


@pytest.mark.parametrize(
    ("wanted", "field", "sentence"),
    [
        ({"surgeon": " "}, "surgeon", 'The field "surgeon" must not be empty.'),
        ({"name": "x" * 201}, "name", 'The field "name" must have at most 200 characters.'),
        ({"name": "a\tb"}, "name", 'The field "name" must not hold control characters.'),
        ({"nmae": "a"}, "nmae", 'The field "nmae" is not known.'),
        ({"role": "admin", "surgeon": "S"}, "", "An admin key cannot be bound to a surgeon."),
    ],
)
def test_invalid_input_is_told_in_a_sentence_that_names_the_field(api, wanted, field, sentence):
    answer = api.post("/v1/keys", json={"role": "viewer"} | wanted)
    assert refusal(answer, 422) == sentence
    assert answer.json()["code"] == "invalid_input"
    assert answer.json()["errors"] == [{"field": field, "message": sentence}]


def test_parameters_entries_of_lists_and_broken_json_are_named_too(api):
    assert refusal(api.get("/v1/keys?limit=0"), 422) == 'The parameter "limit" must be at least 1.'
    broken = api.post("/v1/keys", content=b"{", headers={"Content-Type": "application/json"})
    assert refusal(broken, 422).startswith("The input is not JSON")
    many = api.post("/v1/cases/from-uploads", json={"uploads": ["x"] * 150})
    assert refusal(many, 422).startswith('Entry 1 of "uploads" must be an id')
    assert many.json()["detail"].endswith("There are further errors.")
    assert [error["field"] for error in many.json()["errors"]] == [
        f"uploads.{index}" for index in range(100)
    ]


def test_no_input_is_answered_in_pydantics_words(api):
    @given(st.fixed_dictionaries(dict.fromkeys(["role", "name", "expires_at"], JSON_VALUES)))
    def check(body):
        assert not PYDANTIC_WORDS.search(refusal(api.post("/v1/keys", json=body), 422))

    check()


def test_other_refusals_have_the_same_shape_and_the_schema_describes_it(api):
    answer = api.get("/v1/procedures/none").json()
    assert answer["code"] is None and answer["errors"] == []
    schemas = api.ok("GET", "/openapi.json")["components"]["schemas"]
    assert set(schemas["Problem"]["properties"]) == set(answer) and "FieldError" in schemas


def test_if_match_is_checked_against_the_tag_that_get_gave(api):
    api.key("viewer", "Ødegård")
    answer = api.get("/v1/keys")
    tag, current = answer.headers["ETag"], Page[KeyOut].model_validate(answer.json())
    assert etag_of(current) == tag
    for header in (None, "*", tag, f"W/{tag}", f'"other", {tag}'):
        check_unchanged(header, current)
    current.items.pop()
    for header in (tag, ""):
        with pytest.raises(Refusal) as refused:
            check_unchanged(header, current)
        assert (refused.value.status, refused.value.code) == (412, "changed_meanwhile")


def test_a_misspelt_parameter_names_the_nearest_and_nothing_is_done(api):
    case = api.upload(reference="R1", surgeon="A")
    sheet = api.post("/v1/imports/ratings?dryrun=true", content="case,grs\nR1,9")
    assert refusal(sheet, 422) == 'The parameter "dryrun" is not known. Did you mean "dry_run"?'
    assert api.ok("GET", f"/v1/cases/{case['id']}/ratings")["items"] == []
    assert 'Did you mean "surgeon"?' in refusal(api.get("/v1/exports/cases?surgon="), 422)
    assert "must not be empty" in refusal(api.get("/v1/exports/cases?surgeon="), 422)
    assert "This route takes: cursor, limit." in refusal(api.get("/v1/keys?page=2"), 422)
    assert "takes none" in refusal(api.delete(f"/v1/cases/{case['id']}?dry_run=true"), 422)
    api.ok("GET", f"/v1/cases/{case['id']}")


def test_a_parameter_may_not_have_two_values(api):
    assert "takes one value" in refusal(api.get("/v1/exports/cases?surgeon=A&surgeon=B"), 422)
    assert "takes one value" in refusal(api.post("/v1/cases?surgeon=A&surgeon=B"), 422)
    api.ok("GET", "/v1/cases?surgeon=A&surgeon=A")


def test_what_players_and_monitors_add_to_an_address_is_allowed(api):
    case = f"/v1/cases/{api.upload()['id']}"
    for address in (
        "stream.m3u8?version=a&_HLS_msn=2",
        "stream/a/0.ts?CMCD=bl%3D0",
        "thumbnail?version=a",
    ):
        refusal(api.get(f"{case}/{address}"), 404)  # and not 422: it has no assessment yet
    api.ok("GET", "/healthz?probe=1")
