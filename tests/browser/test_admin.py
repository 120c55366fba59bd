"""Failed jobs, keys and the audit log."""

from datetime import datetime, timedelta
from uuid import uuid4
from zoneinfo import ZoneInfo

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


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with PausedSite(tmp_path_factory.mktemp("admin")) as site:
        yield site


@pytest.fixture
def failed(site):
    reference = uuid4().hex[:8]
    case = site.add_unreadable_case(reference=reference)
    site.api.work()
    return case | {"reference": reference}


def test_a_failed_job_is_listed_until_it_is_tried_again(site, visit, failed):
    page = visit(site, "/admin")
    listed = row(card(page, "Failed jobs"), failed["reference"])
    expect(listed).to_contain_text(site.api.job(failed)["error"])
    assert_accessible(page)
    button(listed, "Try again").click()
    expect(listed).to_have_count(0)
    expect(row(card(page, "Workers and queue"), failed["reference"])).to_contain_text("Waiting")


def test_pressing_try_again_twice_does_not_cancel(site, visit, failed):
    page = visit(site, f"/cases/{failed['id']}")
    double_click_slowly(button(page, "Try again"))
    expect(button(page, "Cancel")).to_be_visible()
    page.wait_for_timeout(1000)
    page.mouse.down()  # a click too late to count as a double click, in the same place
    page.mouse.up()
    page.wait_for_timeout(1000)
    assert site.api.job(failed)["status"] == "queued"


def test_a_key_is_made_and_revoked_on_a_phone(site, visit, failed):
    name = f"Dr Annabel Featherstonehaugh {uuid4().hex}"
    page = visit(site, "/admin", width=360, height=700)
    page.on("dialog", lambda question: question.accept())
    keys = card(page, "Keys")
    keys.get_by_label("Name").fill(name)
    keys.get_by_label("Only this surgeon").fill("   ")
    button(keys, "Create key").click()
    expect(keys.get_by_role("alert")).to_have_text('The field "surgeon" must not be empty.')
    keys.get_by_label("Only this surgeon").fill("Dr Featherstonehaugh")
    button(keys, "Create key").click()
    expect(row(keys, name)).to_contain_text("Valid")
    assert_fits_the_screen(page)
    assert_accessible(page)
    button(row(keys, name), "Revoke").click()
    expect(row(keys, name)).to_contain_text("Revoked")


def test_the_audit_log_is_searched_by_case_person_and_day(site, visit, failed):
    person, zone = f"Reader {uuid4().hex[:8]}", "Pacific/Kiritimati"
    site.api.ok("GET", f"/v1/cases/{failed['id']}", headers=site.api.key("viewer", person))
    today = datetime.now(ZoneInfo(zone)).date()
    page = visit(site, "/admin", timezone_id=zone)
    log = card(page, "Audit log")
    people, nothing = log.locator("td:nth-child(2)"), log.get_by_text("No entry matches.")

    def search(fields):
        for label, value in fields.items():
            log.get_by_label(label).fill(str(value))
        button(log, "Search").click()

    search({"Case": "no such reference"})
    expect(nothing).to_be_visible()
    search({"Case": failed["reference"]})
    expect(people).to_have_count(2)  # its upload, and its reading
    search({"Person": person, "First day": today, "Last day": today})
    expect(people).to_have_text([person])
    search({"First day": "", "Last day": today - timedelta(days=1)})
    expect(nothing).to_be_visible()

    page.go_back()
    expect(people).to_have_text([person])
    expect(log.get_by_label("Last day")).to_have_value(str(today))


def test_a_rectangle_of_every_case_is_removed_only_after_a_question(site, visit):
    box = {"left": 0, "top": 0, "right": 0.3, "bottom": 0.1}
    site.api.ok("POST", "/v1/masked-regions/items", json=box)
    page = visit(site, "/admin")
    button(page, "Remove").click()  # the question is dismissed
    page.on("dialog", lambda question: question.accept())
    assert len(site.api.ok("GET", "/v1/masked-regions/items")) == 1
    button(page, "Remove").click()
    expect(button(page, "Remove")).to_have_count(0)
