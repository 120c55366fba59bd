"""Times playback in Chromium: from opening a case until it plays at some point, and its stalls.

The first run makes the videos and analyses them, and keeps both in the folder. A later run takes
about three minutes. Nothing is cached or open when a case is opened.
"""

import random
import time
from dataclasses import dataclass
from pathlib import Path
from uuid import UUID

import typer
from playwright.sync_api import Page

from app.cases.tables import Case
from app.core.service import Service
from app.core.settings import Settings
from app.jobs.queue import reanalyse
from benchmarks.inputs import make_video
from benchmarks.speed import USUAL_SECONDS
from tests.support.browser import watched_page
from tests.support.site import Site

STARTS = 3  # for each video and load; the last one plays on
BACKLOG, BACKLOG_SECONDS = 20, 120

# Resolves once the frame at `time`, or a little after it, is on screen and playing.
PLAY_FROM = """(time) => new Promise((playing) => {
  const start = () => {
    const video = document.querySelector("video");
    if (!video?.src) return setTimeout(start, 10);
    const check = (_, { mediaTime }) =>
      mediaTime > time ? playing() : video.requestVideoFrameCallback(check);
    const bar = document.querySelector(".scrub input");
    bar.value = time;
    bar.dispatchEvent(new Event("change"));
    video.play().then(() => video.requestVideoFrameCallback(check));
  };
  start();
})"""
# Returns how often the video waited for data in that time, and the seconds that it lost in all.
PLAY_ON = """(video, [speed, seconds]) => new Promise((done) => {
  let stalls = 0;
  video.addEventListener("waiting", () => stalls++);
  document.querySelector(".controls .switch input").click(); // a skip would count as a stall
  const select = document.querySelector(".controls select");
  select.value = speed;
  select.dispatchEvent(new Event("change"));
  const [began, from] = [performance.now(), video.currentTime];
  setTimeout(() => {
    const lost = (performance.now() - began) / 1000 - (video.currentTime - from) / speed;
    done([stalls, lost]);
  }, 1000 * seconds);
})"""


@dataclass(frozen=True)
class Trial:
    layout: str
    seconds: int
    speed: int


def assess_again(site: Site, case_id: str) -> None:
    """Has a case assessed from its stored signals, and returns as soon as that is done."""
    service = Service(Settings(data_dir=site.settings["data_dir"]))
    with service.transaction() as session:
        case = session.get_one(Case, UUID(case_id))
        reanalyse(session, case)
    site.client.wait(str(case.job_id))


def make_cold(site: Site, case_id: str, seconds: int) -> None:
    """Gives the case a version that nothing was made or opened under, by hiding its very end."""
    case = f"/v1/cases/{case_id}"
    for stretch in site.client.request("GET", f"{case}/hidden")["manual"]:
        if not stretch["removed_at"]:
            site.client.request("DELETE", f"{case}/stretches/{stretch['id']}")
    end = {"start": seconds - 1 - random.random(), "end": seconds}
    site.client.request("POST", f"{case}/hidden-stretches", json=end)


def watch(page: Page, site: Site, case_id: str, trial: Trial, play_seconds: int) -> None:
    starts = []
    for number in range(STARTS):
        page.goto(f"{site.url}/#/surgeons")
        make_cold(site, case_id, trial.seconds)
        point = (trial.seconds - 90) * (number + random.Random(number).random()) / STARTS
        began = time.perf_counter()
        page.goto(f"{site.url}/#/cases/{case_id}")
        page.evaluate(PLAY_FROM, point)
        starts.append(time.perf_counter() - began)
    stalls, lost = page.locator("video").evaluate(PLAY_ON, [trial.speed, play_seconds])
    waiting = len(list(site.client.each("/v1/jobs", kind="analysis", status="queued")))
    print(
        f"{trial.layout}, {trial.seconds / 60:.0f} min, {waiting} cases waiting: playing after",
        *(f"{each:.2f}" for each in starts),
        f"s; in {play_seconds} s at {trial.speed}x, {stalls} stalls and {lost:.2f} s lost",
        flush=True,
    )


def main(
    folder: Path, seconds: int = USUAL_SECONDS, seconds_1080p: int = 600, play_seconds: int = 20
) -> None:
    trials = [Trial("x264-defaults", seconds, 2), Trial("1080p60", seconds_1080p, 1)]
    videos = [make_video(folder, trial.layout, trial.seconds) for trial in trials]
    # Each of another length, as the same video would be the same case.
    backlog = [make_video(folder, "x264-defaults", BACKLOG_SECONDS + n) for n in range(BACKLOG)]
    # The site is kept, and adaptation would be a second load beside the one that is asked for.
    with Site(folder.absolute() / "playback-site", adapt_to_site=False) as site:
        client, case_ids = site.client, []
        known = {case["reference"]: case for case in client.each("/v1/cases")}
        for video in videos:
            case = known.pop(video.name, None) or client.upload(video, reference=video.name)
            client.wait(case["job_id"])
            case_ids.append(case["id"])
        for leftover in known.values():
            client.request("DELETE", f"/v1/cases/{leftover['id']}")

        with watched_page(site) as page:
            page.goto(f"{site.url}/#/surgeons?key={site.key}")
            page.get_by_role("navigation").wait_for()
            for case_id, trial in zip(case_ids, trials, strict=True):
                assess_again(site, case_id)
                watch(page, site, case_id, trial, play_seconds)
            for case_id, trial in zip(case_ids, trials, strict=True):
                page.goto(f"{site.url}/#/surgeons")
                waiting = [client.upload(video, reference=video.name) for video in backlog]
                watch(page, site, case_id, trial, play_seconds)
                for case in waiting:
                    client.request("DELETE", f"/v1/cases/{case['id']}")


if __name__ == "__main__":
    typer.run(main)
