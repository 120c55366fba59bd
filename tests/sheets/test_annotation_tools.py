"""The exports of BORIS and ELAN, laid out as those tools' own code writes them."""

import pytest

from tests.support.api import refusal
from tests.support.sheets import send, stored_events, workbook

EXPECTED = [("Dissection", 2.5, 12), ("Suturing", 12, 30.25)]


def table(*lines, separator="\t"):
    return "".join(line.replace("|", separator) + "\n" for line in lines)


# "Phase", "Video" and "End time" are variables of the observer's own project.
AGGREGATED = (
    "Observation id|Observation date|Time offset (s)|Phase|Video|End time|Subject|Behavior|"
    "Behavioral category|Behavior type|Start (s)|Stop (s)|Duration (s)|Comment start",
    "007|2025-03-14|0.000|pilot|a|10|No focal subject|Dissection||STATE|2.500|12.000|9.500|",
    "007|2025-03-14|0.000|pilot|a|10|No focal subject|Suturing||STATE|12.000|30.250|18.250|",
)
TABULAR = (
    "Observation id|Time offset (s)|Subject|Behavior|Modifier #1|Behavior type|Time|Image index",
    "007|0.0||Dissection||START|2.500|62",
    "007|0.0||Suturing||START|12.000|300",
    "007|0.0||Dissection||STOP|12.000|300",
    "007|0.0||Suturing||STOP|30.250|756",
)
TABULAR_OF_VERSION_7 = (
    "Observation id|007|||",
    "||||",
    "Player #1|operation.mp4|||",
    "Time offset (s)|0.0|||",
    "Time|Media file path|Subject|Behavior|Status",
    "2.500|operation.mp4||Dissection|START",
    "12.000|operation.mp4||Dissection|STOP",
    "12.000|operation.mp4||Suturing|START",
    "30.250|operation.mp4||Suturing|STOP",
)
ELAN_ROWS = (
    "Phase||00:00:02.500|2.5|00:00:12.000|12.0|00:00:09.500|9.5|Dissection",
    "Phase||00:00:12.000|12.0|00:00:30.250|30.25|00:00:18.250|18.25|Suturing",
)
ELAN_COLUMNS = (
    "Begin Time - ss.msec|End Time - ss.msec|Duration - ss.msec|default|Comments",
    "2.5|12.0|9.5|Dissection|",
    "3.125|4.125|1.0||slow here",
    "12.0|30.25|18.25|Suturing|",
)

EXPORTS = {
    "boris aggregated": table(*AGGREGATED),
    "boris aggregated csv": table(*AGGREGATED, separator=","),
    "boris aggregated xlsx": workbook([line.split("|") for line in AGGREGATED]),
    "boris under its own name": table(*AGGREGATED).replace("007", "first try"),
    "boris tabular": table(*TABULAR),
    "boris tabular of version 7": table(*TABULAR_OF_VERSION_7),
    "elan": table(*ELAN_ROWS),
    "elan csv": table(*ELAN_ROWS, separator=",").replace("Phase,,", '"Phase","",'),
    "elan with its media": table('"#file:///videos/a.mp4 -- offset: 0"', "", *ELAN_ROWS),
    "elan with comments": table(*ELAN_ROWS, ELAN_ROWS[0].replace("Phase", "Notes") + " is slow"),
    "elan in seconds": table(
        "Phase|1|2.5|12.0|9.5|Dissection", "Phase|1|12.0|30.25|18.25|Suturing"
    ),
    "elan with no duration": table(
        "00:00:02.500|00:00:12.000|Dissection", "00:00:12.000|00:00:30.250|Suturing"
    ),
    "elan with a tier for each event": table(
        "Dissection||00:00:02.500|00:00:12.000|00:00:09.500|",
        "Suturing||00:00:12.000|00:00:30.250|00:00:18.250|",
    ),
    "elan with a column for each tier": table(*ELAN_COLUMNS),
    "elan in milliseconds": table(
        "Begin Time - msec|End Time - msec|Phase", "2500|12000|Dissection", "12000|30250|Suturing"
    ),
    "elan with a clock": table(
        "Begin Time - hh:mm:ss.ms|Begin Time - PAL|End Time - hh:mm:ss.ms|End Time - PAL|Phase",
        "00:00:02.500|00:00:02:12|00:00:12.000|00:00:12:00|Dissection",
        "00:00:12.000|00:00:12:00|00:00:30.250|00:00:30:06|Suturing",
    ),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_gives_its_events(api, cases, name):
    response = send(api, "events", EXPORTS[name], case="007")
    assert response.json().get("format") == name.split()[0], response.text
    assert stored_events(api, cases[0]) == EXPECTED


def test_a_tier_of_comments_is_named_as_not_used(api, cases):
    result = send(api, "events", table(*ELAN_COLUMNS), case="007").json()
    assert result["ignored_columns"] == ["Comments"]


@pytest.mark.parametrize(
    "export",
    [
        table(*AGGREGATED[:2], AGGREGATED[2].replace("007", "OR-2")),
        table(f"{ELAN_ROWS[0]}|007.eaf|/notes/007.eaf", f"{ELAN_ROWS[1]}|OR-2.eaf|/notes/OR-2.eaf"),
        table('"#007.eaf"', ELAN_ROWS[0], "", '"#OR-2.eaf"', ELAN_ROWS[1]),
        table(
            f"{ELAN_COLUMNS[0]}|File|File Path",
            f"{ELAN_COLUMNS[1]}|007.eaf|C:\\work\\007.eaf",
            f"{ELAN_COLUMNS[3]}|OR-2.eaf|C:\\work\\OR-2.eaf",
        ),
    ],
    ids=["boris", "elan", "elan with files in rows", "elan with a column for each tier"],
)
def test_an_export_of_several_cases_is_never_merged_into_one(api, cases, export):
    assert "another case" in refusal(send(api, "events", export, case="007"), 422)
    unknown = export.replace("007", "first").replace("OR-2", "second")
    assert "export it alone" in refusal(send(api, "events", unknown, case="007"), 422)
    assert send(api, "events", export).json()["cases"] == 2
    assert [stored_events(api, case) for case in cases] == [EXPECTED[:1], EXPECTED[1:]]


@pytest.mark.parametrize(
    ("export", "cause"),
    [
        (table(*TABULAR[:-1]), "Row 3, column G (Time): 'Suturing' starts here, and never stops"),
        (table(TABULAR[0], *TABULAR[2:]), "'Dissection' stops, but has not started"),
        (table(*TABULAR, "007|0.0||Bleeding||POINT|5.000|125"), "'Bleeding' is a point event"),
        (table(*AGGREGATED).replace("\t0.000", "\t60.000"), "time offset of 60 s"),
        (table(*TABULAR_OF_VERSION_7).replace("\t0.0", "\t60.0"), "time offset of 60 s"),
        (table(*ELAN_ROWS).replace("Suturing", "Lunch"), "Row 2, column I: Unknown event 'Lunch'"),
        (table("OR-2|2.5|12.0|Dissection"), "No header was found"),
        ('<?xml version="1.0"?><ANNOTATION_DOCUMENT/>', "Export As > Tab-delimited Text"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_what_cannot_be_read_for_certain_is_refused(api, cases, export, cause):
    assert cause in refusal(send(api, "events", export, case="007"), 422)
    assert stored_events(api, cases[0]) == []
