"""Correcting where the camera is, on the case page, in Chromium."""

from playwright.sync_api import expect

from tests.support.browser import assert_accessible, watched_page
from tests.support.site import Site


def test_a_stretch_is_corrected_and_the_page_follows(tmp_path, operation):
    with Site(tmp_path) as site, watched_page(site) as page:
        case = site.client.upload(operation.video)
        site.client.wait(case["job_id"])
        page.goto(f"{site.url}/#/cases/{case['id']}")
        page.get_by_label("Your key").fill(site.key)
        page.keyboard.press("Enter")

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
