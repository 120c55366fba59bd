"""A program's whole way through the dashboard."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from surgiscore.simulation import simulate_cohort
from tests.support.browser import (
    MARKUP,
    assert_accessible,
    button,
    open_section,
    video_time,
    wait_for_picture,
)
from tests.support.servers import eventually
from tests.support.site import Site


@pytest.fixture(scope="module")
def site(tmp_path_factory, browser):
    """Each browser starts from a site with no model."""
    with Site(tmp_path_factory.mktemp("dashboard"), backbone="mobilenetv3") as site:
        site.cohort = simulate_cohort(site.folder, 3, 4, 24)
        for simulated in site.cohort[1:]:
            case = site.client.upload(simulated.video, procedure="demo", surgeon=simulated.surgeon)
            site.client.rate(case["id"], grs=simulated.grs, rater="simulator")
        site.client.wait(case["job_id"])
        yield site


def timeline(page):
    return page.locator("[role=slider]")


def sign_in(page, site):
    expect(page.get_by_label("Your key")).to_be_visible()
    assert_accessible(page)
    page.get_by_label("Your key").fill(site.key)
    page.keyboard.press("Enter")
    expect(page.get_by_text("Rate 1 more")).to_be_visible()
    assert page.evaluate("document.cookie + JSON.stringify(localStorage)") == "{}"


def upload(page, simulated):
    page.locator("input[type=file]").set_input_files(simulated.video)
    page.get_by_label("Surgeon", exact=True).fill(simulated.surgeon)
    page.get_by_label("Reference", exact=True).fill(MARKUP)
    page.get_by_role("form", name="Add a case").get_by_label("Procedure").select_option("demo")
    button(page, "Upload").click()
    expect(page.get_by_role("row").filter(has_text=MARKUP)).to_contain_text("Done")
    assert_accessible(page)


def rate(page):
    open_section(page, "Rate")
    page.get_by_role("row").nth(1).filter(has_text=MARKUP).get_by_role("link").click()
    expect(page.locator("video")).to_have_js_property("readyState", 4)
    timeline(page).focus()
    for key in ("Shift+ArrowRight", "4", "ArrowRight", "ArrowRight", "4"):
        page.keyboard.press(key)
        page.wait_for_timeout(150)
    expect(page.get_by_role("listitem")).to_contain_text("0:00:10 to 0:00:12")
    for group in page.get_by_role("radiogroup").all():
        group.get_by_label("1").check()
    expect(page.get_by_text("The model:")).to_have_count(0)
    button(page, "Submit rating").click()
    expect(page.get_by_text("Saved: you gave 7")).to_be_visible()
    assert_accessible(page)


def train_and_activate(page):
    open_section(page, "Models")
    button(page, "Start training").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    button(page, "Activate").click()
    expect(page.get_by_text("Active", exact=True)).to_be_visible()
    assert_accessible(page)
    page.get_by_role("row").nth(1).get_by_role("link").click()
    expect(page.get_by_text("Guessing from duration")).to_be_visible()
    assert_accessible(page)


def review(page, site):
    """The page is open before the model scores the case, and must follow."""
    (model,) = site.client.each("/v1/models")
    site.client.wait(site.client.request("POST", f"/v1/models/{model['id']}/deactivate")["job_id"])
    open_section(page, "Cases")
    page.get_by_role("table").get_by_role("link", name=MARKUP).click()
    expect(page.get_by_text("No score yet")).to_be_visible()
    expect(page.locator("video")).to_have_js_property("readyState", 4)
    site.client.activate(model["id"])
    expect(page.get_by_text("says nothing of real skill")).to_be_visible()
    case_id = page.url.rsplit("/")[-1]
    assessment, sequences = site.client.assessment(case_id), site.client.sequences(case_id)
    expect(page.locator(".grs")).to_have_text(f"{assessment['grs']['value']:.1f}")
    assert site.client.request("GET", f"/v1/cases/{case_id}/events")["events"] == [
        {"event": "Bleeding", "start": 10, "end": 12}
    ]

    proxy = sequences["paths"]["proxy"]
    points = proxy["weight"] * (np.array(proxy["score"], float) - sum(proxy["weighted"]))
    dip = sequences["time"][np.nanargmin(points)]
    lane = page.locator('[data-lane="Proxy path"]')
    across = lane.bounding_box()["width"] * dip / assessment["coverage"]["duration_seconds"]
    lane.click(position={"x": across, "y": 30})
    assert dip > 2 and video_time(page) == pytest.approx(dip, abs=0.01)

    page.get_by_label(re.compile("Comment at")).fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator(".said")).to_have_text(MARKUP)
    page.get_by_label("Show the instruments").check()
    timeline(page).press("End")
    timeline(page).press("Shift+ArrowLeft")
    drawn = "c => c.getContext('2d').getImageData(0, 0, c.width, c.height).data.some(Boolean)"
    eventually(lambda: page.locator(".overlay").evaluate(drawn))

    thumbnail = page.locator(".moments canvas").first
    wait_for_picture(thumbnail, black=False)
    all_of_it = {"start": 0, "end": assessment["coverage"]["duration_seconds"]}
    site.client.request("POST", f"/v1/cases/{case_id}/hidden-stretches", json=all_of_it)
    wait_for_picture(thumbnail, black=True)
    assert_accessible(page)
    return case_id


def test_from_sign_in_to_a_dip_in_the_video(site, visit):
    page = visit(site, key="")
    sign_in(page, site)
    upload(page, site.cohort[0])
    rate(page)
    train_and_activate(page)
    case_id = review(page, site)

    open_section(page, "Surgeons")
    for row in (1, 2):
        page.get_by_role("row").nth(row).get_by_role("checkbox").check()
    assert_accessible(page)
    button(page, "Compare two cases").click()
    expect(page.locator(".grs")).to_have_count(2)
    assert_accessible(page)

    open_section(page, "Admin")
    page.get_by_label("Name", exact=True).fill("Second rater")
    page.get_by_label("Role").select_option("rater")
    button(page, "Create key").click()
    rater_key = page.locator("code").inner_text()
    assert_accessible(page)
    button(page, "Sign out").click()
    expect(page.get_by_label("Your key")).to_be_visible()

    page.goto("about:blank")
    page.goto(f"{page.link.endpoint}/#/cases/{case_id}?key={rater_key}")  # as the demo's link does
    expect(page.get_by_text("You have not rated this case")).to_be_visible()
    expect(page.locator(".grs")).to_have_count(0)
    assert rater_key not in page.url
