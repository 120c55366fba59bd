"""A person's labels, in a case's assessment and in the exports."""

import csv
import io

import openpyxl
import pytest

from tests.support.api import both_databases
from tests.support.training import SKILLS, activate, add_cases, train


def label(api, case, *spans):
    events = [{"event": event, "start": start, "end": end} for event, start, end in spans]
    api.ok("PUT", f"{case}/events", json={"events": events})


def times(assessment):
    return {p["event"]: p["measures"]["operating_time"]["value"] for p in assessment["phases"]}


@both_databases
def test_labels_show_at_once_with_no_model_and_are_exported(api, operation):
    api.service.settings.prepare_playback = False
    sent = api.upload(operation.video.read_bytes(), procedure="demo", reference="=1+1")
    api.work()
    case = f"/v1/cases/{sent['id']}"
    before = api.get(f"{case}/assessment")
    assert (before.json()["phases"], before.json()["phases_by"]) == ([], None)
    start = before.json()["measures"]["operating_time"]["moments"][0]["start"]

    label(api, case, ("Dissection", 0, 12.5), ("Closure", 12.5, 21), ("Bleeding", 10, 11))
    changed = api.get(f"{case}/assessment", headers={"If-None-Match": before.headers["ETag"]})
    assert changed.json()["phases_by"] == "person"
    assert times(changed.json()) == {"Dissection": 12.5 - start, "Bleeding": 1, "Closure": 7.5}
    assert api.ok("GET", f"{case}/assessments")["items"][0]["phases"] == changed.json()["phases"]

    sheet = "event,start,end\nExploration,10,14\nExploration,12,16\n"
    api.ok("POST", "/v1/imports/events", params={"case": sent["id"]}, content=sheet)
    assert times(api.ok("GET", f"{case}/assessment")) == {"Exploration": 6}
    export = "/v1/exports/cases?rows=phases"
    (row,) = csv.DictReader(io.StringIO(api.get(export).content.decode("utf-8-sig")))
    names = ("reference", "phase", "phase_by", "start", "end", "operating_time", "idle_time")
    assert [row[name] for name in names] == [
        *("'=1+1", "Exploration", "person", "10.0", "16.0", "6.0", "")
    ]
    book = openpyxl.load_workbook(io.BytesIO(api.get(f"{export}&format=xlsx").content))
    assert [cells[6] for cells in book.active.values] == ["phase", "Exploration"]
    other = api.get(export, headers=api.key("viewer", surgeon="Another"))
    assert other.text.count("\n") == 1
    (component,) = api.ok("GET", f"{case}/fhir")["component"]
    assert component["code"]["text"] == "operating_time"
    assert (component["valueQuantity"]["value"], component["valueQuantity"]["code"]) == (
        *(20 - start, "s"),
    )

    label(api, case)
    assert api.ok("GET", f"{case}/assessment") == before.json()


def test_labels_take_the_place_of_detected_phases_and_move_nothing_else(api):
    cases = add_cases(api)
    for case in cases[:6]:
        label(api, case, ("Exploration", 0, 20), ("Dissection", 20, 60), ("Closure", 60, 80))
    activate(api, train(api, cases, SKILLS), force=True)
    case = cases[-1]
    detected = api.ok("GET", f"{case}/assessment")
    assert detected["grs"] and detected["phases_by"] == "model"
    lengths = dict.fromkeys(times(detected), 0)
    for event in detected["events"]:
        lengths[event["event"]] += event["end"] - event["start"]
    assert len(lengths) > 1 and times(detected) == pytest.approx(lengths)

    label(api, case, ("Closure", 0, 30))
    labelled = api.ok("GET", f"{case}/assessment")
    assert (labelled["phases_by"], times(labelled)) == ("person", {"Closure": 30})
    assert {name for name in detected if labelled[name] != detected[name]} == {
        *("phases", "phases_by")
    }
