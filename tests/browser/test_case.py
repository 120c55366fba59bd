"""The case page with no model: its measures and phases, and correcting where the camera is."""

import pytest
from playwright.sync_api import expect

from surgiscore.output.terminal import clock
from tests.support.browser import assert_accessible, assert_fits_the_screen
from tests.support.site import Site


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("case")) as site:
        yield site


@pytest.fixture(scope="module")
def case(site, operation, browser):
    """Each browser gets a case of its own."""
    case = site.client.upload(operation.video, procedure="demo")
    site.client.wait(case["job_id"])
    yield case
    site.client.request("DELETE", f"/v1/cases/{case['id']}")


def test_the_page_fits_a_phone_at_any_zoom(site, visit, case):
    page = visit(site, f"/cases/{case['id']}", width=360, height=700)
    expect(page.locator(".axis span").first).to_be_visible()
    assert_fits_the_screen(page)
    page.get_by_role("button", name="Zoom in").click()
    assert_fits_the_screen(page)


def test_a_measure_leads_to_its_moment_and_labels_divide_it(site, visit, case):
    assessment = site.client.assessment(case["id"])
    page = visit(site, f"/cases/{case['id']}")

    expect(page.locator(".measure")).to_have_count(len(assessment["measures"]))
    travel, shown = (
        assessment["measures"]["instrument_travel"],
        "[data-measure=instrument_travel]",
    )
    expect(page.locator(shown)).to_contain_text(travel["explanation"])
    start = clock(travel["moments"][0]["start"])
    page.locator(shown).get_by_role("button", name=start).click()
    expect(page.locator(".now")).to_have_text(start)
    expect(page.locator("[data-lane=Blood], [data-lane=Smoke]")).to_have_count(2)
    assert assessment["episodes"]
    expect(page.locator(".tracks .episode")).to_have_count(len(assessment["episodes"]))
    expect(page.get_by_text("By phase")).to_have_count(0)

    site.client.label_events(case["id"], [{"event": "Closure", "start": 15, "end": 19}])
    page.reload()
    expect(page.get_by_role("heading", name="By phase")).to_contain_text("by a person")
    page.get_by_role("row", name="Closure").get_by_role("button").first.click()
    expect(page.locator(".now")).to_have_text("0:00:15")
    expect(page.locator(".labels .strip")).to_have_text(["Labelled by a person", "Closure"])
    assert_accessible(page)


def test_a_stretch_is_corrected_and_the_page_follows(site, visit, case):
    page = visit(site, f"/cases/{case['id']}")

    send = page.get_by_role("button", name="Correct and assess again")
    send.click()
    expect(page.get_by_text("Mark its start and its end.")).to_be_visible()
    left_out = page.get_by_label("Stretch", exact=False).filter(has_text="Mark one")
    left_out.select_option(label="0:00:00 to 0:00:02")
    page.get_by_label("The camera is").select_option(label="Inside the body")
    send.click()
    expect(page.get_by_role("listitem").filter(has_text="Inside the body")).to_be_visible()
    expect(left_out.locator("option")).to_have_count(1)
    assert site.client.assessment(case["id"])["coverage"]["out_of_body"] == []
    assert_accessible(page)

    page.get_by_role("button", name="Withdraw").click()
    expect(left_out.locator("option")).to_have_count(2)
