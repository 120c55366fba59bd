"""Real Chromium, watched for console errors and for requests to any other host."""

from contextlib import contextmanager

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.support.servers import eventually, program
from tests.support.streaming import BLACK

expect.set_options(timeout=120_000)

# The brightest value in a part of a video or a canvas, or null while it holds no picture.
BRIGHTEST = """(picture, [left, top, right, bottom]) => {
  if (picture.readyState < 2 || picture.seeking) return null;
  const context = new OffscreenCanvas(100, 100).getContext("2d");
  context.drawImage(picture, 0, 0, 100, 100);
  const { data } = context.getImageData(left, top, right - left, bottom - top);
  return data[3] ? Math.max(...data.filter((_, n) => n % 4 < 3)) : null;
}"""


@contextmanager
def watched_page(site, width=1366, height=900):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        page, faults = (
            browser.new_page(viewport={"width": width, "height": height}, locale="en-GB"),
            [],
        )
        page.set_default_timeout(120_000)
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        own = (site.url, f"blob:{site.url}", "data:")
        page.on("request", lambda r: r.url.startswith(own) or faults.append(r.url))
        try:
            yield page
        finally:
            print(faults or "", end="")
        assert faults == []


def assert_accessible(page):
    expect(page.get_by_text("Loading…")).to_have_count(0)
    found = Axe().run(page).response["violations"]
    serious = [v for v in found if v["impact"] in ("serious", "critical")]
    assert [(v["id"], [node["html"] for node in v["nodes"]]) for v in serious] == []


def wait_for_picture(picture, *, black, area=(0, 0, 100, 100)):
    def shows_that():
        brightest = picture.evaluate(BRIGHTEST, list(area))
        return brightest is not None and (brightest <= BLACK) == black

    eventually(shows_that)
