"""The player and the admin's page of what is hidden, with two people."""

import av
import pytest
from playwright.sync_api import expect

from tests.support.browser import (
    MARKUP,
    assert_accessible,
    button,
    double_click_slowly,
    video_time,
    wait_for_picture,
)
from tests.support.servers import eventually
from tests.support.site import Site

MIDDLE = [42, 42, 58, 58]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("playback"), backbone="mobilenetv3") as site:
        yield site


@pytest.fixture
def case_id(site, operation):
    case = site.client.upload(operation.video)
    site.client.wait(case["job_id"])
    yield case["id"]
    site.client.request("DELETE", f"/v1/cases/{case['id']}")


def point_on_bar(page, seconds):
    bar = page.locator(".scrub")
    bar.scroll_into_view_if_needed()
    box = bar.bounding_box()
    return box["x"] + box["width"] * seconds / 20, box["y"] + box["height"] / 2


def test_another_player_plays_the_stream_with_a_key(site, case_id):
    options = {"headers": f"Authorization: Bearer {site.key}\r\n"}
    with av.open(f"{site.url}/v1/cases/{case_id}/stream.m3u8", options=options) as stream:
        times = [frame.time for frame in stream.decode(video=0)]
    assert times == sorted(set(times)) and times[-1] - times[0] == pytest.approx(20, abs=0.25)


def test_a_viewer_and_an_admin_see_each_others_changes(site, visit, case_id):
    page = visit(site, f"/cases/{case_id}", key=site.new_key("viewer"))
    video = page.locator("video")
    expect(page.get_by_text("Hidden for privacy")).to_be_visible()
    video.evaluate("video => video.onseeking = () => (video.sought ??= video.currentTime)")
    button(page, "Play").click()
    eventually(lambda: video.evaluate("video => video.sought >= 2"))  # it skips the outside
    page.get_by_label("Speed", exact=True).select_option("8")
    expect(video).to_have_js_property("playbackRate", 8)
    expect(video).to_have_js_property("ended", True)

    page.mouse.move(*point_on_bar(page, 10))
    wait_for_picture(page.locator(".preview canvas"), black=False)
    page.mouse.click(*point_on_bar(page, 10))
    wait_for_picture(video, black=False)
    assert video_time(page) == pytest.approx(10, abs=0.2)
    expect(page.get_by_role("link", name="What is hidden")).to_have_count(0)
    button(page, "Report a leak").click()
    page.get_by_label("From").fill("9")
    page.get_by_label("Until").fill("0:12")
    page.get_by_label("Why").fill(MARKUP)
    assert_accessible(page)
    button(page, "Hide it now").click()
    wait_for_picture(video, black=True)
    assert video_time(page) == pytest.approx(10, abs=0.2)
    page.mouse.move(*point_on_bar(page, 10))
    wait_for_picture(page.locator(".preview canvas"), black=True)

    admin = visit(site, "/admin")
    admin.on("dialog", lambda question: question.accept())
    admin.get_by_role("row").filter(has_text=MARKUP).get_by_role("link").click()
    expect(admin.get_by_text("Not known to be inside the body").first).to_be_visible()
    button(admin, "Undo").click()
    wait_for_picture(video, black=False, area=MIDDLE)

    admin.mouse.click(*point_on_bar(admin, 10))
    wait_for_picture(admin.locator(".drawing canvas"), black=False)
    rectangles = admin.get_by_label("Rectangles").get_by_role("listitem")
    for count, (first, last) in enumerate([(0.1, 0.2), (0.35, 0.65)], 1):
        drawing = admin.locator(".drawing")
        size = drawing.bounding_box()
        corners = [{"x": size["width"] * s, "y": size["height"] * s} for s in (first, last)]
        drawing.drag_to(drawing, source_position=corners[0], target_position=corners[1])
        button(admin, "Hide the rectangle").dblclick()
        expect(rectangles).to_have_count(count)
    wait_for_picture(video, black=True, area=MIDDLE)
    assert_accessible(admin)
    double_click_slowly(button(admin, "Remove").first)
    expect(rectangles).to_contain_text(["left 35%"])
    hidden = site.client.request("GET", f"/v1/cases/{case_id}/hidden")
    assert len(hidden["regions"]) == 1

    button(admin, "Release").first.click()
    page.mouse.click(*point_on_bar(page, 0.5))
    wait_for_picture(video, black=False)

    admin.link.cut()  # it can then no longer know what is hidden
    expect(admin.locator("video")).to_have_count(0)
    admin.link.mend()
    wait_for_picture(admin.locator("video"), black=False)
    assert video_time(admin) == pytest.approx(10, abs=0.2)
