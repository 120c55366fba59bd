"""The case page and the model card of open surgery, in Chromium."""

import numpy as np
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, watched_page
from tests.support.site import Site
from tests.support.suturing import as_csv, suturing


def trained_cohort(site):
    for n, skill in enumerate(np.random.default_rng(0).permutation(np.linspace(0, 1, 12))):
        file = site.folder / f"{n}.csv"
        file.write_bytes(as_csv(suturing(4, clumsiness=0.8 - 0.7 * skill, seed=n)))
        case = site.client.upload(file, procedure="open-suturing", surgeon=f"S{n % 3}")
        site.client.rate(case["id"], grs=1 + 4 * skill)
    site.client.wait(case["job_id"])
    model = site.client.train("open-suturing", compare=False)
    site.client.activate(model["id"])
    return case, model


def test_stitches_and_metrics_are_shown_and_can_be_corrected(tmp_path):
    with Site(tmp_path, backbone="mobilenetv3") as site, watched_page(site) as page:
        case, model = trained_cohort(site)
        page.goto(f"{site.url}/#/cases/{case['id']}")
        page.get_by_label("Your key").fill(site.key)
        page.keyboard.press("Enter")
        stitches = page.locator(".stitches button")
        expect(stitches).to_have_count(4)
        expect(page.get_by_text("Right hand, seen 100% of the time")).to_contain_text("Dominant")
        row = page.get_by_role("row").filter(has_text="Travel, dominant hand")
        expect(row).to_contain_text("higher than")
        stitches.nth(2).click()
        expect(stitches.nth(2)).to_have_attribute("aria-current", "true")
        assert_accessible(page)

        page.get_by_label("Hand that pulls").select_option("left")
        page.get_by_label("Stitch starts").fill("0, 10, 20 30")
        page.get_by_role("button", name="Save and assess again").click()
        expect(stitches).to_have_count(3)
        expect(page.get_by_text("Left hand, seen")).to_contain_text("Dominant, as given")

        page.goto(f"{site.url}/#/models/{model['id']}")
        expect(page.get_by_role("row").filter(has_text="SPARC, other hand")).to_be_visible()
        assert_accessible(page)
