"""Real browsers, watched for console errors and for requests to any other host."""

from contextlib import contextmanager

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.support.servers import eventually, program
from tests.support.streaming import BLACK

PATIENCE_MS = 120_000
expect.set_options(timeout=PATIENCE_MS)

MARKUP = '<img src=x onerror="console.error(1)">'

# The brightest value in a part of a video or a canvas, or null while it holds no picture.
BRIGHTEST = """(picture, [left, top, right, bottom]) => {
  if (picture.readyState < 2 || picture.seeking) return null;
  const context = new OffscreenCanvas(100, 100).getContext("2d");
  context.drawImage(picture, 0, 0, 100, 100);
  const { data } = context.getImageData(left, top, right - left, bottom - top);
  return data[3] ? Math.max(...data.filter((_, n) => n % 4 < 3)) : null;
}"""
OFF_SCREEN = """all => all
  .filter(each => each.getBoundingClientRect().right > innerWidth)
  .map(each => each.textContent)"""
EDGES = "all => all.map(each => each.getBoundingClientRect()).flatMap(box => [box.left, box.right])"


@contextmanager
def launched(name):
    """The system's own Chromium or Firefox. Playwright drives a stock Firefox by WebDriver BiDi."""
    path = program({"chromium": "chromium", "firefox": "firefox-esr"}[name])
    channel = "moz-firefox" if name == "firefox" else None
    with sync_playwright() as playwright:
        browser = getattr(playwright, name).launch(executable_path=path, channel=channel)
        yield browser
        browser.close()


@contextmanager
def watched_context(browser, origin, width=1366, height=900, **options):
    """One person's browser. It fails on a script's error, or on a request that leaves `origin`."""
    viewport = {"width": width, "height": height}
    context = browser.new_context(viewport=viewport, locale="en-GB", **options)
    context.set_default_timeout(PATIENCE_MS)
    faults = []

    def note_console(line):
        # Chromium logs each refused call and each cut connection, which tests cause on purpose.
        is_provoked = line.text.startswith("Failed to load") and (
            "/v1/" in line.location["url"] or "net::ERR_" in line.text
        )
        if line.type == "error" and not is_provoked:
            faults.append(line.text)

    def note_request(request):
        if not request.url.startswith((origin, f"blob:{origin}", "data:")):
            faults.append(request.url)

    context.on("console", note_console)
    context.on("weberror", lambda raised: faults.append(str(raised.error)))
    context.on("request", note_request)
    try:
        yield context
    finally:
        print(faults or "", end="")
        seen = list(faults)  # closing aborts requests, which is no fault
        context.close()
    assert seen == []


@contextmanager
def watched_page(site, width=1366, height=900):
    """A page in Chromium, for the benchmarks. Tests take the fixture `visit`."""
    with (
        launched("chromium") as browser,
        watched_context(browser, site.url, width, height) as context,
    ):
        yield context.new_page()


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def double_click_slowly(target):
    """Slowly enough that another button may have come under the pointer by the second click.

    Firefox counts clicks by the clock, so on a busy machine a pause would part the two.
    """
    counts_by_the_clock = target.page.context.browser.browser_type.name == "firefox"
    target.dblclick(delay=0 if counts_by_the_clock else 400)


def open_section(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name).click()


def card(page, title):
    return page.locator(".card").filter(has=page.get_by_role("heading", name=title))


def row(scope, text):
    return scope.get_by_role("row").filter(has_text=text)


def video_time(page):
    return page.locator("video").evaluate("video => video.currentTime")


def assert_accessible(page):
    expect(page.get_by_text("Loading…")).to_have_count(0)
    found = Axe().run(page).response["violations"]
    serious = [v for v in found if v["impact"] in ("serious", "critical")]
    assert [(v["id"], [node["html"] for node in v["nodes"]]) for v in serious] == []


def assert_fits_the_screen(page):
    """Nothing must be scrolled to sideways, and no two time labels touch."""
    expect(page.get_by_text("Loading…")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.locator("button:visible, a:visible").evaluate_all(OFF_SCREEN) == []
    for axis in page.locator(".axis").all():
        edges = axis.locator("span").evaluate_all(EDGES)
        assert edges and edges == sorted(edges)


def wait_for_picture(picture, *, black, area=(0, 0, 100, 100)):
    def shows_that():
        brightest = picture.evaluate(BRIGHTEST, list(area))
        return brightest is not None and (brightest <= BLACK) == black

    eventually(shows_that)
