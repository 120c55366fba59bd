"""Times a long case's page in Chromium: until its score and timeline are shown."""

import tempfile
from pathlib import Path

import typer
from playwright.sync_api import Page

from benchmarks.inputs import make_video
from benchmarks.service import install_model
from benchmarks.speed import USUAL_SECONDS
from benchmarks.timing import timed
from tests.support.browser import watched_page
from tests.support.site import Site


def open_case(page: Page, address: str) -> None:
    page.goto(address)
    page.locator(".grs").wait_for()
    page.locator("[data-lane] canvas").first.wait_for()


def main(folder: Path, layout: str = "x264-defaults", backbone: str = "dinov2-small") -> None:
    with (
        tempfile.TemporaryDirectory(dir=folder) as scratch,
        Site(Path(scratch), backbone=backbone) as site,
    ):
        client = site.client
        short, case = (client.upload(make_video(folder, layout, n)) for n in (60, USUAL_SECONDS))
        client.wait(case["job_id"])
        client.activate(install_model(site, short["id"]), force=True)
        with watched_page(site) as page:
            page.goto(f"{site.url}/#/cases?key={site.key}")
            page.get_by_role("navigation").wait_for()
            loads = []
            for _ in range(3):
                page.goto("about:blank")
                loads.append(timed(open_case, page, f"{site.url}/#/cases/{case['id']}")[0])
        print("Score and timeline shown after", *(f"{each:.2f}" for each in loads), "s")


if __name__ == "__main__":
    typer.run(main)
