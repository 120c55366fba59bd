"""The measures that need no model, on recordings in which every movement is known."""

import re
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.assessments.definitions import ADDITIVE, DEFINITIONS
from app.assessments.phases import add_detected_phases, phases_of
from app.assessments.schemas import DetectedEvent, Stretch
from app.core.settings import Settings
from app.procedures.catalogue import built_in
from app.ratings.schemas import EventSpan
from surgiscore.output.report import write_report
from surgiscore.output.terminal import print_assessment
from tests.support.movement import FROM_LEFT, FROM_RIGHT, Tip, recording_of
from worker.analysis.assessment import assess
from worker.analysis.case import CaseInput
from worker.analysis.endoscopy.findings import add_measures
from worker.analysis.methods import method_for

PROCEDURE = built_in()["laparoscopy"]
HOLDING, SWEEPING, CUTTING = Tip(FROM_LEFT, 0.005), Tip(FROM_LEFT, 0.1), Tip(FROM_RIGHT, 0.2)
# Each sample lasts 2 s.
OPERATION = [
    *[[]] * 3,
    *[[HOLDING, CUTTING]] * 10,
    *[[HOLDING]] * 4,
    *[[CUTTING, SWEEPING]] * 5,
    [HOLDING],  # too brief for a pause
    *[[CUTTING]] * 7,
]


def assessed(samples=OPERATION, **options):
    return assess(method_for(Settings(), PROCEDURE).pipeline(), recording_of(samples, **options))


def values(measures):
    return {name: measure.value for name, measure in measures.items()}


def spans(stretches):
    return [(stretch.start, stretch.end) for stretch in stretches]


def test_each_measure_is_what_happened_with_its_moments_and_its_explanation():
    measures = assessed().findings.measures
    expected = {
        "operating_time": 60,
        "time_instruments_out_of_view": 6,
        "idle_time": 8,
        "time_two_instruments_working": 10,
        "instrument_travel_left": 30 * 0.005 + 10 * 0.1,
        "instrument_travel_right": 44 * 0.2,
        "instrument_travel": 9.95,
        "tool_motion": 9.95 / 60,
        "camera_travel": 0.6,
        "time_under_blood": 0,
        "time_under_smoke": 0,
    }
    assert {name: measures[name].value for name in expected} == pytest.approx(expected)
    assert spans(measures["idle_time"].moments) == [(26, 34)]
    assert spans(measures["time_instruments_out_of_view"].moments) == [(0, 6)]
    assert spans(measures["instrument_travel_left"].moments)[0] == (34, 44)
    assert measures["time_under_blood"].moments == []
    assert list(measures) == list(DEFINITIONS)
    assert all(measure.title and measure.explanation for measure in measures.values())


@given(st.sets(st.integers(0, len(OPERATION) - 1), max_size=20))
def test_what_an_unusable_sample_shows_moves_no_measure(unusable):
    wild = [[Tip(1, 5), Tip(3, 5)] if n in unusable else tips for n, tips in enumerate(OPERATION)]
    murk = np.isin(range(len(wild)), list(unusable)).astype(float)
    findings, sequences = assessed(wild, unusable=list(unusable), blood=murk, smoke=murk)
    assert findings.measures == assessed(unusable=list(unusable)).findings.measures
    assert findings.measures["operating_time"].value == 60 - 2 * len(unusable)
    assert all(rates[n] is None for rates in sequences.rates.values() for n in unusable)


def test_a_case_with_no_usable_sample_has_only_its_times():
    measures = values(assessed(unusable=range(len(OPERATION))).findings.measures)
    assert measures == {"duration": 60, "operating_time": 0, "time_out_of_body": 60}


def test_an_unknown_speed_is_taken_from_its_own_side():
    samples = [[HOLDING._replace(speed=None if n % 3 else 0.005), CUTTING] for n in range(10)]
    measures = values(assessed(samples).findings.measures)
    assert measures["instrument_travel_left"] == pytest.approx(0.1)
    assert measures["time_two_instruments_working"] == 0


def test_nothing_that_rests_on_speeds_is_given_if_most_are_unknown():
    lost = CUTTING._replace(speed=None)
    measures = assessed([[lost], [lost], [CUTTING], []]).findings.measures
    assert not {"instrument_travel", "idle_time", "tool_motion"} & measures.keys()
    assert {"camera_travel", "time_instruments_out_of_view"} <= measures.keys()
    assert "camera_travel" not in assessed(camera=None).findings.measures


def test_blood_and_smoke_make_episodes_and_lower_clearness():
    blood, smoke = np.zeros((2, len(OPERATION)))
    blood[10:20], blood[14], blood[28] = 0.1, 0, 0.3  # an instrument passes, and later a splash
    smoke[2:6], smoke[4] = 0.3, 0.5
    findings, sequences = assessed(blood=blood, smoke=smoke)
    assert [tuple(dict(episode).values()) for episode in findings.episodes] == [
        (4, 12, "smoke", 8),
        (20, 40, "blood", 20),
    ]
    measures = values(findings.measures)
    assert (measures["time_under_blood"], measures["time_under_smoke"]) == (20, 8)
    assert max(sequences.clearness[3], sequences.clearness[12]) < sequences.clearness[0] - 0.1
    cut = assessed(blood=blood, unusable=[19, 15]).findings
    assert all(not episode.start <= 30 < episode.end for episode in cut.episodes)


def test_clearness_ignores_the_network_under_a_released_model():
    findings, sequences = assessed()
    released = SimpleNamespace(bundle=SimpleNamespace(format=1))
    found = []
    for blood in (0.0, 0.2):
        add_measures(recording_of(OPERATION, blood=blood), PROCEDURE, findings, sequences, released)
        found.append(findings.measures["field_clearness"].value)
    assert found[0] == found[1]


@given(st.sets(st.integers(1, 599), max_size=8), st.randoms())
def test_phases_that_divide_a_case_divide_its_measures(tenths, random):
    findings, sequences = assessed(unusable=[5], smoke=0.4)
    cuts = [0, *sorted(each / 10 for each in tenths), 75]  # the last runs past the end
    labels = [
        EventSpan(event=random.choice("ABC"), start=start, end=end) for start, end in pairwise(cuts)
    ]
    phases = phases_of(labels + labels[:1], findings.coverage, sequences)
    for name in ADDITIVE:
        parts = [phase.measures[name] for phase in phases]
        assert sum(part.value for part in parts) == pytest.approx(findings.measures[name].value)
    for phase in phases:
        for moment in phase.measures["idle_time"].moments:
            assert any(s.start < moment.end and moment.start < s.end for s in phase.stretches)


def test_a_phase_says_how_much_of_it_is_unsure():
    findings, sequences = assessed(unusable=[5])
    events = [EventSpan(event="A", start=0, end=20), EventSpan(event="B", start=20, end=60)]
    phases = phases_of(events, findings.coverage, sequences, [Stretch(start=8, end=24)])
    assert [phase.unsure_seconds for phase in phases] == [10, 4]


def test_the_report_and_the_terminal_give_the_measures_and_the_phases(tmp_path, capsys):
    findings, sequences = assessed(smoke=0.4)
    findings.events = [DetectedEvent(event="<Dissection>", start=20, end=50, confidence=1)]
    add_detected_phases(findings, sequences)
    write_report(tmp_path / "report.html", findings, sequences, PROCEDURE, CaseInput([]), [])
    report = (tmp_path / "report.html").read_text()
    assert DEFINITIONS["idle_time"].explanation in report and "0:00:26 to 0:00:34" in report
    assert re.search(r"<th>&lt;Dissection&gt;</th>\s*<td>0:00:30</td><td>0:00:08</td>", report)
    print_assessment(findings.model_dump())
    printed = capsys.readouterr().out
    assert re.search(r"idle time +0:00:08; see 0:00:26", printed)
    assert re.search(r"<Dissection> +0:00:30", printed)
