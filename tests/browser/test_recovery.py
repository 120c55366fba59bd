"""Pages on a network that fails, and the way back to where one was."""

from uuid import uuid4

import pytest
from playwright.sync_api import expect

from tests.support.browser import button, card, open_section, row
from tests.support.paused_site import PausedSite

OUTAGE = "What you see may be out of date"
EMPTY_STATES = ".empty, table, [aria-label=Rectangles]"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with PausedSite(tmp_path_factory.mktemp("recovery")) as site:
        yield site


@pytest.fixture
def case(site):
    reference = uuid4().hex[:8]
    return site.add_unreadable_case(reference=reference) | {"reference": reference}


@pytest.mark.parametrize("path", ["/cases", "/cases/{id}"])
def test_a_page_keeps_its_data_through_a_cut_and_then_catches_up(site, visit, case, path):
    page = visit(site, path.format(**case))
    state = row(page, case["reference"]) if path == "/cases" else card(page, "Analysis")
    expect(state).to_contain_text("Waiting")
    page.link.cut()
    expect(page.get_by_text(OUTAGE)).to_contain_text("The server cannot be reached.")
    expect(state).to_contain_text("Waiting")
    site.api.ok("POST", f"/v1/jobs/{case['job_id']}/cancel")
    page.link.mend()
    expect(state).to_contain_text("Cancelled")
    expect(page.get_by_text(OUTAGE)).to_have_count(0)


def test_admin_never_says_that_nothing_waits_when_it_cannot_know(site, visit):
    site.api.work()
    page = visit(site, "/admin")
    work = card(page, "Workers and queue")
    expect(work).to_contain_text("No job is running or waiting.")
    page.link.cut()
    expect(work).to_contain_text("The server cannot be reached.")
    expect(work).not_to_contain_text("No job is running")
    site.add_unreadable_case(reference="Came during the cut")
    page.link.mend()
    expect(row(work, "Came during the cut")).to_contain_text("Waiting")
    expect(work.get_by_text("No worker")).to_have_count(4)


def test_no_page_draws_an_error_as_an_empty_list(site, visit, case):
    page = visit(site, "/no-such-page")
    page.link.unavailable = "GET /v1/(?!session)"
    for section in ("Cases", "Rate", "Surgeons", "Models", "Admin"):
        open_section(page, section)
        expect(page.locator("h1")).to_contain_text(section, ignore_case=True)
        expect(page.locator("main").get_by_role("alert").first).to_contain_text("error 503")
        expect(page.get_by_text("Loading…")).to_have_count(0)
        expect(page.locator(EMPTY_STATES)).to_have_count(0)
    page.link.unavailable = None
    expect(row(card(page, "Keys"), "Yours")).to_be_visible()
    expect(card(page, "Audit log").get_by_role("table")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_reload_during_an_outage_does_not_ask_for_the_key_again(site, visit):
    page = visit(site)
    page.link.unavailable = "/v1/"
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("error 503")
    expect(page.get_by_label("Your key")).to_have_count(0)
    page.link.unavailable = None
    expect(page.get_by_role("heading", name="Cases")).to_be_visible()


def test_a_case_that_a_colleague_deletes_leaves_the_screen(site, visit, case):
    page = visit(site, f"/cases/{case['id']}")
    expect(page.get_by_role("heading", name=case["reference"])).to_be_visible()
    site.api.ok("DELETE", f"/v1/cases/{case['id']}")
    expect(page.get_by_role("alert")).to_contain_text("no such case")
    expect(page.get_by_text(case["reference"])).to_have_count(0)


def test_back_returns_to_a_lists_page_and_search(site, visit):
    word = uuid4().hex[:8]
    for n in range(27):
        case = site.add_unreadable_case(reference=f"{word} {n}")
        site.api.ok("POST", f"/v1/jobs/{case['job_id']}/cancel")
    page = visit(site)
    page.get_by_role("searchbox").fill(word)
    page.keyboard.press("Enter")
    names = page.get_by_role("table").get_by_role("link")
    expect(page).to_have_url(f"{page.link.endpoint}/#/cases?search={word}")
    button(page, "Older").click()
    expect(names).to_have_text([f"{word} 1", f"{word} 0"])
    names.last.click()
    expect(page.get_by_role("heading", name=f"{word} 0")).to_be_visible()

    page.go_back()
    expect(names).to_have_text([f"{word} 1", f"{word} 0"])
    expect(page.get_by_role("searchbox")).to_have_value(word)
    page.reload()
    button(page, "Newer").click()
    expect(names).to_have_count(25)


def test_unsaved_input_is_left_only_after_a_question(site, visit, case):
    page = visit(site)
    page.get_by_role("link", name=case["reference"]).click()
    surgeon = card(page, "Details").get_by_label("Surgeon")
    surgeon.fill("Half a name")
    here, questions = page.url, []

    def stay(question):
        questions.append(question.message)
        question.dismiss()

    page.on("dialog", stay)
    for leave in (
        lambda: open_section(page, "Models"),
        lambda: page.evaluate("history.back()"),
        button(page, "Sign out").click,
    ):
        with page.expect_event("dialog"):
            leave()
        expect(page).to_have_url(here)
        expect(surgeon).to_have_value("Half a name")
    assert len(questions) == 3

    page.remove_listener("dialog", stay)
    page.on("dialog", lambda question: question.accept())
    page.evaluate("history.back()")
    expect(row(page, case["reference"])).to_be_visible()
