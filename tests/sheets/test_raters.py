"""A rating is filed under the person who gave it, or the import asks who that was."""

import pytest

from tests.support.api import both_databases, refusal
from tests.support.sheets import send, stored_ratings, workbook


def ratings_of(api, case):
    return sorted(*stored_ratings(api, [case]))


def test_sheets_with_other_headings_for_the_rater_add_up(api, cases):
    for heading, rater, grs in (("observer", "A", 21), ("Faculty", "B", 30), ("Scored by", "C", 9)):
        assert send(api, "ratings", f"Case,{heading},GRS\n007,{rater},{grs}").is_success
    assert ratings_of(api, cases[0]) == [("A", 21), ("B", 30), ("C", 9)]


def test_a_teacher_is_the_rater_only_if_nobody_else_is(api, cases):
    assert send(api, "ratings", "case,attending,observer,grs\n007,T,A,21").is_success
    assert send(api, "ratings", "case,attending,grs\n007,T,30", rater="B").is_success
    assert ratings_of(api, cases[0]) == [("A", 21), ("B", 30)]


@pytest.mark.parametrize(
    ("sheet", "cause"),
    [
        ("case,Who,grs\n007,A,21", "column B (Who): No rater is named"),
        ("case,,grs\n007,A,21", "column B: No rater is named"),
        (workbook([["case", "grs"], ["007", 21, *[None] * 300, "A"]]), "No rater is named"),
        ("Rater: Dr Lee\ncase,grs\n007,21", "'Rater: Dr Lee' may name the rater"),
        ("case,Faculty,Attending,grs\n007,A,B,21", "Either 'Faculty' or 'Attending'"),
    ],
    ids=["unknown heading", "no heading", "far column", "title", "two teachers"],
)
def test_where_the_sheet_may_name_a_rater_none_is_assumed(api, cases, sheet, cause):
    detail = refusal(send(api, "ratings", sheet), 422)
    assert cause in detail and "--rater" in detail
    assert ratings_of(api, cases[0]) == []
    assert send(api, "ratings", sheet, rater="A").is_success
    assert ratings_of(api, cases[0]) == [("A", 21)]


@both_databases
def test_a_second_sheet_with_no_rater_does_not_replace_the_first(api, cases):
    api.headers.update(api.key("admin", "Office"))
    first, second = "case,grs,notes\n007,21,fine", "case,grs\n007,30\nOR-2,9"
    assert send(api, "ratings", first).is_success
    assert send(api, "ratings", first).json()["replaced"] == 0
    for dry_run in (True, False):
        response = send(api, "ratings", second, dry_run=dry_run)
        assert "would replace 1 rating(s) filed under 'Office'" in refusal(response, 409)
    assert stored_ratings(api, cases) == [[("Office", 21)], []]
    assert send(api, "ratings", second, rater="Office").json()["replaced"] == 1
    assert stored_ratings(api, cases) == [[("Office", 30)], [("Office", 9)]]


def test_a_rater_replaces_their_own_ratings_and_nobody_elses(api, cases):
    api.headers.update(api.key("rater", "Ada"))
    assert send(api, "ratings", "case,grs\n007,21").is_success
    assert send(api, "ratings", "case,grs\n007,22").json()["replaced"] == 1
    assert "Only an admin" in refusal(send(api, "ratings", "case,observer,grs\n007,Bo,9"), 403)
    assert ratings_of(api, cases[0]) == [("Ada", 22)]


def test_a_surgeon_may_not_import_a_rating_of_their_own_case(api):
    api.upload(reference="007", surgeon="S1")
    api.headers.update(api.key("rater", "Ada", surgeon="S1"))
    assert "own case" in refusal(send(api, "ratings", "case,grs\n007,35"), 403)


REDCAP = {
    "repeating form": (
        "record_id,redcap_repeat_instrument,redcap_repeat_instance,case_id,rater,grs,rating_complete\n"
        "1,,,007,,,\n2,,,OR-2,,,\n1,rating,1,,A,21,2\n2,rating,1,,A,9,2\n1,rating,2,,B,30,2\n"
    ),
    "labels": (
        '"Record ID","Repeat Instrument","Repeat Instance","Case ID",Complete?,Rater,GRS,'
        '"Field clearness",Complete?\n'
        '1,,,007,Complete,,,,\n1,Rating,1,,,A,21,"3 - Fair",Complete\n'
        '1,Rating,2,,,B,30,"5, clear",Complete\n2,,,OR-2,Complete,,,,\n2,Rating,1,,,A,9,,Complete\n'
    ),
    "events": (
        "study_no,redcap_event_name,case_id,rater,grs\n1,enrolment_arm_1,007,,\n"
        "1,first_arm_1,,A,21\n1,second_arm_1,,B,30\n2,enrolment_arm_1,OR-2,,\n2,first_arm_1,,A,9\n"
    ),
    "a case at each event": (
        "record_id,redcap_event_name,redcap_repeat_instrument,redcap_repeat_instance,case,rater,grs\n"
        "1,spring_arm_1,,,007,,\n1,autumn_arm_1,,,OR-2,,\n1,spring_arm_1,rating,1,,A,21\n"
        "1,spring_arm_1,rating,2,,B,30\n1,autumn_arm_1,rating,1,,A,9\n"
    ),
    "a record for each rater": (
        "record_id,redcap_repeat_instrument,redcap_repeat_instance,rater,case,grs\n"
        "1,,,A,,\n1,rating,1,,007,21\n1,rating,2,,OR-2,9\n2,,,B,,\n2,rating,1,,007,30\n"
    ),
    "the record is the case": (
        "record_id,redcap_repeat_instrument,redcap_repeat_instance,rater,grs\n"
        "007,,,,\n007,rating,1,A,21\n007,rating,2,B,30\nOR-2,rating,1,A,9\n"
    ),
    "a report with its columns in another order": (
        "rater,grs,case,record_id,redcap_repeat_instrument\n"
        ",,007,1,\nA,21,,1,rating\nB,30,,1,rating\n,,OR-2,2,\nA,9,,2,rating\n"
    ),
    "hundreds of fields": (
        f"record_id,{''.join(f'q{n},' for n in range(300))}case,rater,grs\n"
        + "".join(f"1,{'0,' * 300}{row}\n" for row in ("007,A,21", "007,B,30", "OR-2,A,9"))
    ),
}


@pytest.mark.parametrize("export", REDCAP.values(), ids=REDCAP)
def test_a_redcap_export_gives_each_raters_rating(api, cases, export):
    response = send(api, "ratings", export)
    assert response.is_success, response.text
    assert [ratings_of(api, case) for case in cases] == [[("A", 21), ("B", 30)], [("A", 9)]]


def test_a_redcap_record_never_lends_its_case_to_another(api, cases):
    export = REDCAP["repeating form"].replace("2,,,OR-2", "2,,,")
    assert "Row 5, column D (case_id): The case is missing" in refusal(
        send(api, "ratings", export), 422
    )


def test_a_plain_sheet_lends_no_rater_from_row_to_row(api, cases):
    sheet = "case,Event name,rater,grs\n007,Course,,21\n007,Course,A,21"
    assert "Row 2, column C (rater): The rater is missing" in refusal(
        send(api, "ratings", sheet), 422
    )


def test_a_redcap_export_gives_events(api, cases):
    export = (
        "record_id,redcap_repeat_instrument,redcap_repeat_instance,case_id,phase,start,end\n"
        "1,,,007,,,\n1,phases,1,,Dissection,00:00:02,00:00:12\n"
    )
    (span,) = send(api, "events", export).json()["first"]
    assert span == {"case_id": cases[0], "event": "Dissection", "start": 2, "end": 12}
