"""Scores and models on screen while they change. The cases are open surgery, which is quick."""

import re
from itertools import count

import pytest
from playwright.sync_api import expect

from tests.support.browser import (
    assert_accessible,
    assert_fits_the_screen,
    button,
    card,
    double_click_slowly,
    row,
)
from tests.support.paused_site import PausedSite
from tests.support.servers import eventually

MODELS = "/models?procedure=open-suturing"
SEEDS = count(100)


@pytest.fixture(scope="module")
def trained_site(tmp_path_factory):
    """Its first model learned true grades, and its second learned grades that mean nothing."""
    with PausedSite(tmp_path_factory.mktemp("scores")) as site:
        site.cases = site.add_rated_sutures()
        site.nameless, site.deleted = (
            site.add_sutures(0.5, next(SEEDS), reference=name) for name in ("Nameless", "Gone")
        )
        site.api.work()
        for case in (site.nameless, site.deleted):
            site.client.rate(case["id"], grs=3)
        site.good = site.train_on(site.cases, [case["grs"] for case in site.cases])
        site.poor = site.train_on(site.cases, [1.5 + 1.5 * (n % 3) for n in range(12)])
        site.api.ok("DELETE", f"/v1/cases/{site.deleted['id']}")
        yield site


@pytest.fixture
def site(trained_site):
    trained_site.activate(trained_site.good)
    return trained_site


def shown_grs(site, case):
    return f"{site.client.assessment(case['id'])['grs']['value']:.1f}"


def model_row(page, model_id):
    return page.get_by_role("row").filter(has=page.locator(f'a[href$="{model_id}"]'))


def run_the_next_job(site):
    eventually(lambda: site.api.ok("GET", "/v1/jobs", params={"status": "queued"})["items"])
    site.api.work()


def test_corrected_stitches_replace_the_score_on_a_slow_link(site, visit):
    case = site.add_sutures(0.9, next(SEEDS))
    site.api.work()
    page = visit(site, f"/cases/{case['id']}")
    stitches = page.locator(".stitches button")
    expect(stitches).to_have_count(4)
    expect(page.get_by_text("Right hand, seen 100% of the time")).to_contain_text("Dominant")
    expect(row(page, "Travel, dominant hand")).to_contain_text("Higher than")
    stitches.nth(2).click()
    expect(stitches.nth(2)).to_have_attribute("aria-current", "true")
    assert_accessible(page)
    before = shown_grs(site, case)

    page.link.latency = 1.5  # the job starts and ends between two answers
    page.get_by_label("Hand that pulls").select_option("left")
    page.get_by_label("Stitch starts").fill("0, 10, 20 30")
    button(page, "Save and assess again").click()
    run_the_next_job(site)
    expect(stitches).to_have_count(3)
    expect(page.get_by_text("Left hand, seen")).to_contain_text("Dominant, as given")
    after = site.client.assessment(case["id"])
    assert after["grs"] is None or shown_grs(site, case) != before
    expect(page.locator(".grs")).to_have_text([shown_grs(site, case)] if after["grs"] else [])


def test_a_colleagues_correction_hides_the_old_score_and_keeps_a_draft(site, visit):
    case = site.add_sutures(0.5, next(SEEDS))
    site.api.work()
    page = visit(site, f"/cases/{case['id']}")
    comment = page.get_by_label(re.compile("Comment at"))
    comment.fill("Half a thought")
    site.client.set_up(case["id"], stitch_times=[0, 10, 20, 30])
    expect(card(page, "Analysis")).to_contain_text("Waiting")
    expect(page.get_by_text("Global rating score")).to_be_hidden()
    expect(page.get_by_role("alert")).to_have_count(0)
    site.api.work()
    expect(page.locator(".stitches button:visible")).to_have_count(3)
    expect(comment).to_have_value("Half a thought")


def test_compare_orders_by_date_and_follows_a_rollback(site, visit):
    site.activate(site.poor)
    later, earlier = site.cases[0], site.cases[3]
    page = visit(site, "/surgeons?procedure=open-suturing&surgeon=S0")
    page.get_by_label("Compare Suture 0").check()
    page.get_by_label("Compare Suture 3").check()
    button(page, "Compare two cases").click()
    expect(page.locator(".side > h2")).to_have_text(["Suture 3", "Suture 0"])
    retired = [shown_grs(site, case) for case in (earlier, later)]
    expect(page.locator(".grs")).to_have_text(retired)

    admin = visit(site, MODELS)
    double_click_slowly(button(admin, "Roll back to this"))
    expect(model_row(admin, site.good)).to_contain_text("Scoring the cases again")
    site.api.work()
    current = [shown_grs(site, case) for case in (earlier, later)]
    assert current != retired
    expect(page.locator(".grs")).to_have_text(current)
    expect(model_row(admin, site.good)).not_to_contain_text("Scoring the cases again")


def test_only_a_failed_test_offers_to_activate_anyway(site, visit):
    page = visit(site, MODELS, width=360, height=700)
    page.on("dialog", lambda question: question.accept())
    poor = model_row(page, site.poor)
    page.link.unavailable = "POST .*/activate"
    button(poor, "Activate").click()
    expect(poor.get_by_role("alert")).to_have_text("The server is not available (error 503).")
    expect(button(page, "Activate anyway")).to_have_count(0)

    page.link.unavailable = None
    button(poor, "Activate").click()
    expect(poor.get_by_role("alert")).to_contain_text("did not beat the baselines")
    expect(poor).not_to_contain_text("force")
    assert_fits_the_screen(page)
    button(poor, "Activate anyway").click()
    expect(button(poor, "Deactivate")).to_be_visible()


def test_a_card_names_its_cases_and_sets_the_model_no_ceiling(site, visit):
    page = visit(site, f"/models/{site.good}")
    expect(row(page, "SPARC, other hand")).to_be_visible()
    facts = card(page, "More about it")
    expect(facts).to_contain_text("The rating of Nameless was not used.")
    expect(facts).to_contain_text("a case that this site does not hold")
    expect(facts).not_to_contain_text(re.compile("[0-9a-f]{8}"))
    expect(facts).to_contain_text("two raters differ by 0.9 points")
    expect(page.locator("main")).not_to_contain_text(re.compile("no model can", re.IGNORECASE))
    assert_accessible(page)
    facts.get_by_role("link", name="Nameless").click()
    expect(page.get_by_role("heading", name="Nameless")).to_be_visible()


def test_every_page_gives_a_case_one_day_or_none(site, visit):
    seed = next(SEEDS)
    surgeon, undated, dated = f"Dr {seed}", f"Undated {seed}", f"Dated {seed}"
    site.add_sutures(0.5, seed, surgeon=surgeon, reference=undated)
    site.add_sutures(0.5, next(SEEDS), surgeon=surgeon, reference=dated, performed_on="2025-03-01")
    site.api.work()
    page = visit(site, timezone_id="Pacific/Honolulu")
    for path in ("/cases", f"/surgeons?procedure=open-suturing&surgeon={surgeon}"):
        page.goto(f"{page.link.endpoint}/#{path}")
        expect(row(page, undated)).to_contain_text("No date")
        expect(row(page, re.compile(dated))).to_contain_text("1 Mar 2025")
    page.get_by_role("link", name=undated).click()
    expect(page.locator(".byline")).to_contain_text("No date")


def test_a_lowest_value_that_is_shared_is_higher_than_none(site, visit, tmp_path):
    seed = next(SEEDS)
    case = site.add_sutures(1.1, seed)
    twin = tmp_path / "twin.csv"
    twin.write_bytes((site.folder / f"sutures-{seed}.csv").read_bytes() + b"\n")
    site.client.upload(twin, procedure="open-suturing")
    site.api.work()
    page = visit(site, f"/cases/{case['id']}")
    expect(card(page, "Behaviour metrics")).to_contain_text(re.compile(r"The same as \d+%"))
