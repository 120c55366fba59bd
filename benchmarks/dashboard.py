"""Times a long case's page in Chromium: until it can be used, and until a seek plays."""

import tempfile
from pathlib import Path

import typer
from playwright.sync_api import Page

from benchmarks.inputs import make_video
from benchmarks.service import install_model
from benchmarks.speed import USUAL_SECONDS
from benchmarks.timing import timed
from tests.support.browser import watched_page
from tests.support.servers import eventually
from tests.support.site import Site

# Resolves once a frame later than the one sought is on screen.
PLAY_FROM = """(video, time) => new Promise((playing, refused) => {
  const check = (_, { mediaTime }) =>
    mediaTime > time && mediaTime < time + 5 ? playing() : video.requestVideoFrameCallback(check);
  video.currentTime = time;
  video.play().then(() => video.requestVideoFrameCallback(check), refused);
})"""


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
        playback = f"/v1/cases/{case['id']}/playback"
        preparing, _ = timed(
            eventually, lambda: client.request("GET", playback)["status"] == "ready", 7200
        )
        client.activate(install_model(site, short["id"]), force=True)
        print(f"Playback was ready {preparing:.0f} s after the score")
        with watched_page(site) as page:
            page.goto(f"{site.url}/#/cases?key={site.key}")
            page.get_by_role("navigation").wait_for()
            loads = []
            for _ in range(3):
                page.goto("about:blank")
                loads.append(timed(open_case, page, f"{site.url}/#/cases/{case['id']}")[0])
            video = page.locator("video")
            opening, _ = timed(eventually, lambda: video.evaluate("(video) => video.readyState"))
            seeks = [
                timed(video.evaluate, PLAY_FROM, USUAL_SECONDS * share)[0]
                for share in (0.9, 0.1, 0.55, 0.99, 0.3)
            ]
        print("Score and timeline shown after", *(f"{each:.2f}" for each in loads), "s")
        print(f"The video could be sought {opening:.2f} s later")
        print("Playing after a seek in", *(f"{each:.2f}" for each in seeks), "s")


if __name__ == "__main__":
    typer.run(main)
