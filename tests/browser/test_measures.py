"""The case page's measures and phases, with no model."""

import pytest
from playwright.sync_api import expect

from surgiscore.output.terminal import clock
from tests.support.browser import assert_accessible
from tests.support.site import Site


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("measures"), backbone="mobilenetv3") as site:
        yield site


def test_a_measure_leads_to_its_moment_and_labels_divide_it(site, visit, operation):
    case = site.client.upload(operation.video, procedure="demo")
    site.client.wait(case["job_id"])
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
