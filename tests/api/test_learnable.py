"""Readiness, the rating queue and training agree on which cases a model can learn from."""

from dataclasses import replace
from uuid import UUID

import pytest
from alembic import command
from sqlalchemy import select, text

from app.cases.tables import Case
from app.core.database import alembic_config
from tests.support.api import both_databases, refusal
from tests.support.cohort import signals_of
from tests.support.training import SKILLS, add_cases, store_signals, train
from worker.runtime.runner import run_attempt


def dark(signals):
    signals["field"].values[:50] = 0
    return signals


def with_a_gap_to_the_end(signals):
    signals["field"].decoded[55:] = False
    return {name: replace(signal, seconds=79.3) for name, signal in signals.items()}


def brief(signals):
    return {
        name: replace(signal, values=signal.values[:5], decoded=signal.decoded[:5], seconds=5)
        for name, signal in signals.items()
    }


SHORTFALLS = {dark: "Only 38%", with_a_gap_to_the_end: "31% of the video", brief: "5 usable"}


def add_analysed(api, name, signals, surgeon="Dr D"):
    """Its signals are stored beforehand, and its file is never inspected."""
    named = {"surgeon": surgeon} if surgeon else {}
    case = api.upload(name.encode(), procedure="demo", reference=name, **named)
    store_signals(api, UUID(case["id"]), signals)
    api.claim().requeue(queue="analysis")
    run_attempt(api.claim())
    return case["id"]


@pytest.fixture
def unlearnable(api):
    """Each case's id, and the words that say why no model can learn from it."""
    api.service.settings.prepare_playback = False
    cases = {
        add_analysed(api, spoil.__name__, spoil(signals_of(0.5, 50)[0])): reason
        for spoil, reason in SHORTFALLS.items()
    }
    cases[add_analysed(api, "nameless", signals_of(0.5, 51)[0], None)] = "names no surgeon"
    cases[api.upload(b"a letter", procedure="demo", surgeon="Dr E")["id"]] = "not a video"
    api.work()
    return cases


@both_databases
def test_all_three_leave_out_the_same_cases(api, unlearnable):
    sound = add_analysed(api, "sound", signals_of(0.5, 52)[0])
    queue = api.ok("GET", "/v1/rating-queue", params={"procedure": "demo"})
    assert [entry["case_id"] for entry in queue] == [sound]

    cases = add_cases(api)
    for case in [*cases[:11], *(f"/v1/cases/{case_id}" for case_id in unlearnable)]:
        api.ok("POST", f"{case}/ratings", json={"grs": 20, "rater": "A"})
    readiness = api.ok("GET", "/v1/procedures/demo/readiness")
    counts = [readiness[name] for name in ("ready", "rated_cases", "learnable_cases", "surgeons")]
    assert counts == [False, 16, 11, 3]
    message = refusal(api.post("/v1/training-runs", json={"procedure": "demo"}), 422)
    assert "Rate 1 more" in message and "unusable video do not count, and there are 4" in message

    card = api.ok("GET", train(api, cases, SKILLS))
    learnable = api.ok("GET", "/v1/procedures/demo/readiness")["learnable_cases"]
    assert len(card["cross_validation"]["predictions"]) == learnable == 12
    assert len(card["notes"]) == len(unlearnable)
    for case_id, reason in unlearnable.items():
        assert any(case_id in note and reason in note for note in card["notes"])


@both_databases
def test_the_migration_finds_the_shortfalls_that_the_analysis_does(api, unlearnable):
    def shortfalls():
        with api.service.reading() as session:
            return session.scalars(select(Case.shortfall).order_by(Case.id)).all()

    by_analysis = shortfalls()
    with api.service.engine.begin() as connection:
        connection.execute(text("ALTER TABLE cases DROP COLUMN shortfall"))
        config = alembic_config()
        config.attributes["connection"] = connection
        command.stamp(config, "0002")
        command.upgrade(config, "0003")
    assert shortfalls() == by_analysis and sum(map(bool, by_analysis)) == len(SHORTFALLS)
