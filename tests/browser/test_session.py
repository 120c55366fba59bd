"""Signing in and out, with several tabs and a bad network."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import button, open_section
from tests.support.site import Site


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("session")) as site:
        yield site


def sign_in(page, key):
    page.get_by_label("Your key").fill(key)
    page.keyboard.press("Enter")


def second_tab(page):
    tab = page.context.new_page()
    tab.goto(page.link.endpoint)
    return tab


def test_a_wrong_key_is_refused_in_a_persons_words(site, visit):
    page = visit(site, key="")
    for wrong in ("not-a-key", "nøkkel"):
        sign_in(page, wrong)
        expect(page.get_by_role("alert")).to_have_text("That key is wrong, expired or revoked.")
    sign_in(page, site.key)
    expect(page.get_by_role("heading", name="Cases")).to_be_visible()


def test_a_sign_out_that_fails_says_so(site, visit):
    page = visit(site)
    page.link.cut()
    button(page, "Sign out").click()
    expect(page.get_by_text("You are still signed in. The server cannot be")).to_be_visible()
    page.link.mend()
    button(page, "Sign out").click()
    expect(page.get_by_label("Your key")).to_be_visible()


def test_a_tab_never_becomes_another_user_unasked(site, visit):
    first = visit(site, key=site.new_key("viewer", "First viewer"))
    second = second_tab(first)
    button(second, "Sign out").click()
    expect(first.get_by_text("You are signed out. Sign in as First viewer")).to_be_visible()
    sign_in(second, site.new_key("rater", "Second rater"))
    expect(first.get_by_text("Second rater has signed in, in another tab.")).to_be_visible()
    expect(first.get_by_role("navigation")).to_have_count(0)
    first.bring_to_front()
    button(first, "Continue as Second rater").click()
    expect(first.locator(".who")).to_have_text("Second rater")


def test_signing_out_ends_a_session_that_this_tab_has_not_heard_of(site, visit):
    page = visit(site)
    other = {"key": site.new_key("viewer")}
    assert page.context.request.post(f"{page.link.endpoint}/v1/session", data=other).ok
    button(page, "Sign out").click()
    expect(page.get_by_label("Your key")).to_be_visible()
    assert page.context.cookies() == []


def test_input_survives_the_end_of_a_session(site, visit):
    page = visit(site)
    open_section(page, "Admin")
    page.get_by_label("Name", exact=True).fill("Half typed")
    page.context.clear_cookies()
    expect(page.get_by_text("to carry on where you were")).to_be_visible()
    sign_in(page, site.key)
    button(page, "Create key").click()
    expect(page.get_by_text("Copy the key of Half typed")).to_be_visible()
