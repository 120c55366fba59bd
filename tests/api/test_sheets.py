"""Each way of saving a sheet gives the clean file's result, or a message that names the cause."""

import json
import unicodedata
from datetime import date, time, timedelta

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from app.procedures.catalogue import built_in
from app.sheets.text_files import as_text
from tests.support.api import both_databases, refusal
from tests.support.sheets import send, stored_events, stored_ratings, two_cases, workbook

RATINGS = "case,rater,grs\n007,Müller,21.5\nOR-2,Müller,30\n"
EVENTS = "case,event,start,end\n007,Dissection,0,3725.5\n007,Bleeding,61,90\n"
ITEMS = ";".join(built_in()["laparoscopy"].scale.items)


@pytest.fixture
def cases(api):
    return two_cases(api)


SAVED = {
    "clean": lambda text: text,
    "semicolons": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs in utf-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "windows": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "byte order mark": lambda text: text.encode("utf-8-sig"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "title and blank rows": lambda text: "Ratings, spring\n,,\n\n" + text.replace("\n", "\n,,\n"),
    "separator line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "letter case": lambda text: (
        text.replace("case", "CASE").replace("OR", "or").replace("Bl", "bl")
    ),
    "spaces": lambda text: text.replace(",", " , "),
    "quotes": lambda text: (
        '"' + text.replace(",", '","').replace("\n", '"\n"').replace(".", ",") + '"'
    ),
    "accents apart": lambda text: unicodedata.normalize("NFD", text),
    "a quote after a comma": lambda text: (
        text.replace(",", ";").replace("\n", ";note\n", 1).replace("5\n", '5;so,"good\n')
    ),
    "repeated header": lambda text: text + text.splitlines()[0],
    "xlsx": lambda text: workbook(
        [["Notes"]], [["Title"], [], *(r.split(",") for r in text.splitlines())]
    ),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_ways_of_saving(api, cases, save):
    assert send(api, "ratings", save(RATINGS)).json()["imported"] == 2
    assert stored_ratings(api, cases) == [[("Müller", 21.5)], [("Müller", 30)]]
    assert send(api, "events", save(EVENTS)).json()["imported"] == 2
    assert stored_events(api, cases[0]) == [("Dissection", 0, 3725.5), ("Bleeding", 61, 90)]


def test_items_unrated_rows_and_other_columns(api, cases):
    sheet = f"id;{ITEMS.replace('_', ' ')};Notes;GRS (7-35)\n"
    sheet += f"007;{'3,0;' * 7}fine;21\nunseen;{';' * 8}\n"
    result = send(api, "ratings", sheet, rater="Ada").json()
    assert (result["imported"], result["ignored_columns"]) == (1, ["Notes"])
    assert list(result["first"][0]["items"]) == ITEMS.split(";")
    assert stored_ratings(api, cases) == [[("Ada", 21)], []]


@pytest.mark.parametrize(
    ("end", "seconds"),
    [
        ("1:02:05", 3725),
        ("01:02:05,5", 3725.5),
        ("3.725,5", 3725.5),
        ("3,725.5", 3725.5),
        ("3\u00a0725", 3725),
        (time(1, 2, 5), 3725),
        (timedelta(seconds=3725), 3725),
        (3725, 3725),
    ],
)
def test_ways_of_writing_a_time(api, cases, end, seconds):
    sheet = workbook([["Phase", "Start (s)", "End"], ["Suturing", 0, end]])
    assert send(api, "events", sheet, case="007").is_success
    assert stored_events(api, cases[0]) == [("Suturing", 0, seconds)]


@pytest.mark.parametrize(
    ("kind", "content", "cause"),
    [
        ("ratings", RATINGS + "OR-9,A,20", "Row 4, column A (case): No case has"),
        ("ratings", RATINGS + "007,A,good", "Row 4, column C (grs): 'good' is not a number"),
        ("ratings", RATINGS + "007,A,36", "Row 4, column C (grs): The GRS is 36"),
        ("ratings", RATINGS + "007,A,20,5", "Row 4: It has more cells than the header"),
        ("ratings", RATINGS + "007,,20", "Row 4, column B (rater)"),
        ("ratings", RATINGS + "007,Müller,9", "Row 4, column A (case): An earlier row"),
        (
            "ratings",
            f"case;{ITEMS}\n007;3;;3;3;3;3;3",
            "Row 2, column C (time_and_motion): Give every",
        ),
        ("ratings", 'case,grs,notes\n007,9,"ok\nOR-2,9,\n', "Row 2 opens a quote"),
        ("ratings", "case,grs,GRS\n007,9,10", "Two columns have this heading"),
        ("ratings", "name,mark\n007,9", "No header was found"),
        ("ratings", b"", "The file is empty"),
        ("ratings", workbook([["case", "grs"], ["007", date(2025, 5, 21)]]), "holds a date"),
        ("ratings", "case,grs\n", "holds no rating"),
        ("ratings", b"\xd0\xcf\x11\xe0", "old .xls"),
        ("ratings", b"PK\3\4", "cannot be read"),
        ("ratings", workbook(*[[["case", "grs"], ["007", 9]]] * 2), "Several worksheets"),
        ("events", EVENTS + "OR-2,Lunch,0,9", "Row 4, column B (event): Unknown event"),
        (
            "events",
            EVENTS + "OR-2,Bleeding,9,9",
            "Row 4, column D (end): The end must be after the start",
        ),
        (
            "events",
            EVENTS + "OR-2,Bleeding,0,12:30",
            "Row 4, column D (end): '12:30' is not a clear",
        ),
        ("events", "case;event;start;end\n007;Bleeding;0;1.234", "could be thousands or decimals"),
        ("events", "case,event,start (min),end (min)\n007,Bleeding,1,2", "in seconds or h:mm:ss"),
        ("events", "event,start,end\nBleeding,1,2", "no `case` column"),
        (
            "events",
            workbook(
                [["case", "event", "start", "end"], ["007", "Bleeding", 0, time(12, 30)]],
                formats=[("D2", "h:mm")],
            ),
            "is not a clear time",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_fault_names_its_place_and_nothing_is_imported(api, cases, kind, content, cause):
    assert cause in refusal(send(api, kind, content), 422)
    assert stored_ratings(api, cases) == [[], []] and stored_events(api, cases[0]) == []


def test_all_faults_are_reported_at_once(api, cases):
    ratings = "case,rater,grs,clearness\nOR-9,A,good,3\n007,A,21,3\nOR-2,,36,9\n007,B,20,5,1\n"
    events = EVENTS + "OR-9,Bleeding,x,9\nOR-2,Lunch,9,2\n007,Bleeding,-1,1:30\n"
    for kind, sheet, places in (
        ("ratings", ratings, ["A2", "C2", "B4", "C4", "D4", "5"]),
        ("events", events, ["A4", "C4", "B5", "D5", "C6", "D6"]),
    ):
        response = send(api, kind, sheet)
        errors = response.json()["errors"]
        assert [error["field"] for error in errors] == places
        lines = ["The file has 6 errors.", *(error["message"] for error in errors)]
        assert refusal(response, 422).splitlines() == lines
    assert stored_ratings(api, cases) == [[], []] and stored_events(api, cases[0]) == []


def test_a_repeated_fault_leaves_room_for_others_and_the_list_is_bounded(api, cases):
    repeated = send(api, "events", EVENTS + "007,Lunch,0,9\n" * 500 + "OR-9,Bleeding,0,9").json()
    assert [error["field"] for error in repeated["errors"]][9:] == ["B13", "A504"]
    assert repeated["detail"].endswith("The other 490 are not listed.")
    unknown = send(api, "ratings", RATINGS + "".join(f"X{n},A,20\n" for n in range(150))).json()
    assert len(unknown["errors"]) == 100 and "has 150 errors" in unknown["detail"]
    assert "at least 10,000 errors" in refusal(
        send(api, "ratings", RATINGS + "X,A,9\n" * 11_000), 422
    )


@pytest.mark.parametrize(
    "sheet",
    [
        workbook([["event", "start", "end"], ["Dissection", 2 / 86400, 12 / 86400]]),
        "event,start,end\nDissection,0,0.125\nSuturing,0.125,0.25",
        "event,start,end\nDissection,0,600\nSuturing,0.006944444,0.048611111",
        "event,start,end\nDissection,0.006944444,1:10:00",
    ],
    ids=["all", "whole hours", "one row", "one cell"],
)
def test_fractions_of_a_day_do_not_replace_good_labels(api, cases, sheet):
    send(api, "events", EVENTS)
    assert "fraction of a day" in refusal(send(api, "events", sheet, case="007"), 422)
    assert stored_events(api, cases[0]) == [("Dissection", 0, 3725.5), ("Bleeding", 61, 90)]


@pytest.mark.parametrize(
    ("sheet", "times"),
    [
        ("event,start,end\nBleeding,0.2,0.75\nBleeding,0.8333333,60", [0.2, 0.75, 0.8333333, 60]),
        ("event,start (ms),end (ms)\nBleeding,500,12000", [0.5, 12]),
        ("event,start (mm:ss),end (mm:ss)\nBleeding,0,72:30.5", [0, 4350.5]),
        ('event,start,end\nBleeding,"1,200","1,300.75"', [1200, 1300.75]),
    ],
    ids=["under a second", "milliseconds", "minutes and seconds", "thousands"],
)
def test_the_heading_and_the_other_cells_settle_a_time(api, cases, sheet, times):
    assert send(api, "events", sheet, case="007").is_success
    assert [time for _, *span in stored_events(api, cases[0]) for time in span] == times


@given(st.text(st.characters(categories=("L", "Sm")), min_size=1, max_size=8))
@example("Иванов")
def test_utf8_is_never_taken_for_another_encoding(name):
    text = f"case,rater,grs\n007,{name},21\n"
    assert as_text(text.encode()) == text


@both_databases
def test_a_case_is_found_in_any_letter_case_and_by_its_file(api):
    case = api.upload(reference="Ødegård-1")["id"]
    sheet = "video,rater,grs\nødegård-1,A,20\nD:\\Videos\\ØDEGÅRD-1.MP4,B,21\nx\0,C,9"
    assert [error["field"] for error in send(api, "ratings", sheet).json()["errors"]] == ["A4"]
    assert send(api, "ratings", sheet.rpartition("\n")[0]).is_success
    assert sorted(*stored_ratings(api, [case])) == [("A", 20), ("B", 21)]


def test_an_import_keeps_other_peoples_labels(api, cases):
    span = {"event": "Suturing", "start": 1, "end": 2}
    ada = api.key("rater", "Ada")
    api.ok("PUT", f"/v1/cases/{cases[0]}/events", json={"events": [span]}, headers=ada)
    assert send(api, "events", EVENTS, dry_run=True).json()["kept_labels"] == 1
    assert send(api, "events", EVENTS).json()["kept_labels"] == 1
    assert send(api, "events", "case,event,start,end\n007,Bleeding,5,6").is_success
    assert stored_events(api, cases[0]) == [("Suturing", 1, 2), ("Bleeding", 5, 6)]


@both_databases
def test_a_dry_run_stores_nothing(api, cases):
    assert send(api, "ratings", RATINGS, dry_run=True).json()["first"][1]["case_id"] == cases[1]
    assert send(api, "events", EVENTS, dry_run=True).json()["imported"] == 2
    assert stored_ratings(api, cases) == [[], []] and stored_events(api, cases[0]) == []


def bypass(**spans):
    return [
        {"start": a, "end": b, "label_name": name, "label_id": 0} for name, (a, b) in spans.items()
    ]


@pytest.mark.parametrize(
    ("procedure", "content", "expected"),
    [
        (
            "cholecystectomy",
            "Frame\tPhase\n"
            + "".join(
                f"{n}\t{'Preparation' if n < 50 else 'ClippingCutting'}\n" for n in range(125)
            ),
            [("Preparation", 0, 2), ("ClippingCutting", 2, 5)],
        ),
        (
            "cholecystectomy",
            "Frame\tPhase\n0\tPreparation\n25\tPreparation\n50\tClippingCutting\n",
            [("Preparation", 0, 2), ("ClippingCutting", 2, 3)],
        ),
        (
            "cholecystectomy",
            "Frame\tPhase\n0\tPreparation\n25\tPreparation\n100\tPreparation\n",
            [("Preparation", 0, 2), ("Preparation", 4, 5)],
        ),
        ("jigsaws-knot-tying", "45 89 G12 \r\n90 179 G13 \r\n", [("G12", 1.5, 3), ("G13", 3, 6)]),
        (
            "laparoscopy",
            json.dumps(
                {
                    "phases": bypass(dissection=(0, 9500), bleeding=(2000, 3000)),
                    "steps": bypass(s1=(0, 9)),
                }
            ),
            [("Dissection", 0, 9.5), ("Bleeding", 2, 3)],
        ),
    ],
    ids=["cholec80", "cholec80 each second", "cholec80 with a gap", "jigsaws", "multibypass"],
)
def test_data_sets_own_files(api, procedure, content, expected):
    case = api.upload(procedure=procedure)["id"]
    assert send(api, "events", content, case=case).is_success
    assert stored_events(api, case) == expected


def test_an_event_may_not_end_after_the_video(api, operation):
    api.upload(operation.video.read_bytes(), reference="007")
    api.work()
    sheet = "event,start,end\nBleeding,4000,9000\nDissection,0,12000\nSuturing,0,20"
    errors = send(api, "events", sheet, case="007").json()["errors"]
    assert [error["field"] for error in errors] == ["C2", "C3"]
    assert "ends at 12000 s, but the video lasts 20 s" in errors[1]["message"]
