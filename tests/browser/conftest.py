from contextlib import ExitStack, closing

import pytest
from playwright.sync_api import expect

from tests.support.browser import launched, watched_context
from tests.support.link import Link


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request):
    with launched(request.param) as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Opens a page as one more person, who has their own cookies and their own `page.link`.

    They sign in with `key`, which is the site's admin key unless given. With `key=""` they do not.
    Other options, such as `width` and `timezone_id`, go to the browser's context.
    """
    with ExitStack() as stack:

        def visit(site, path="/cases", key=None, **options):
            link = stack.enter_context(closing(Link(site.url)))
            context = stack.enter_context(watched_context(browser, link.endpoint, **options))
            page = context.new_page()
            page.link = link
            key = site.key if key is None else key
            separator = "&" if "?" in path else "?"
            page.goto(f"{link.endpoint}/#{path}" + (f"{separator}key={key}" if key else ""))
            if key:
                expect(page.get_by_role("navigation")).to_be_visible()
            return page

        yield visit
