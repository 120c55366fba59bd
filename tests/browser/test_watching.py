"""The audit log tells a person who watches the video from one who only opens its page."""

import pytest

from tests.support.browser import button, wait_for_picture
from tests.support.servers import eventually
from tests.support.site import Site


@pytest.fixture(scope="module")
def site(tmp_path_factory, operation):
    with Site(tmp_path_factory.mktemp("watching"), backbone="mobilenetv3") as site:
        case = site.client.upload(operation.video)
        site.client.wait(case["job_id"])
        site.case_id = case["id"]
        yield site


def play(page):
    button(page, "Play").click()


def scrub(page):
    page.locator(".scrub").click()


@pytest.mark.parametrize("watch", [play, scrub])
def test_opening_a_page_is_not_watching_and_playing_or_seeking_is(site, visit, watch):
    viewer = site.client.request("POST", "/v1/keys", json={"role": "viewer"})

    def actions():
        return {entry["action"] for entry in site.client.each("/v1/audit", actor=viewer["name"])}

    page = visit(site, f"/cases/{site.case_id}", viewer["key"])
    wait_for_picture(page.locator("video"), black=True)  # it starts outside the body
    assert "preload_video" in actions()
    assert not [action for action in actions() if "watch" in action]
    watch(page)
    eventually(lambda: "watch_video" in actions())
