"""Marking events, grading, commenting and setting up, as hurried people on poor networks do."""

import re
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from tests.support.browser import (
    MARKUP,
    assert_accessible,
    assert_fits_the_screen,
    button,
    open_section,
    video_time,
)
from tests.support.servers import eventually
from tests.support.site import Site
from tests.support.suturing import as_csv, suturing


@pytest.fixture(scope="module")
def site(tmp_path_factory, operation):
    with Site(tmp_path_factory.mktemp("site"), backbone="mobilenetv3") as site:
        (keypoints := site.folder / "keypoints.csv").write_bytes(as_csv(suturing(4)))
        sent = [
            site.client.upload(operation.video, procedure="demo", surgeon="S1"),
            site.client.upload(keypoints, procedure="open-suturing", surgeon="S1"),
        ]
        site.ann, site.ben = (site.new_key("rater", name) for name in ("Ann", "Ben"))
        for each in sent:
            site.client.wait(each["job_id"])
        site.case, site.sutured = (each["id"] for each in sent)
        yield site


@pytest.fixture(autouse=True)
def nothing_said_yet(site):
    site.client.label_events(site.case, [])
    for kind in ("ratings", "comments"):
        for item in listed(site, kind):
            site.client.request("DELETE", f"/v1/cases/{site.case}/{kind}/{item['id']}")


def listed(site, kind):
    return list(site.client.each(f"/v1/cases/{site.case}/{kind}"))


def labels(site):
    stored = site.client.request("GET", f"/v1/cases/{site.case}/labels")["labels"]
    return [(each["author"], each["event"], each["start"], each["end"]) for each in stored]


def watching(page):
    expect(page.locator("video")).to_have_js_property("readyState", 4)
    return page


def rate_page(visit, site, key=None, time=4):
    return watching(visit(site, f"/rate/{site.case}?t={time}", key or site.ann))


def mark(page, key):
    """Marks the next five seconds."""
    page.get_by_label("Place in the video").focus()
    for each in (key, "ArrowRight", key):
        page.keyboard.press(each)


def grade_all(page, grade):
    for group in page.get_by_role("radiogroup").all():
        group.get_by_label(str(grade)).check()


def answer_dialogs(page, *answers):
    """Gives these answers in turn, and returns the list that collects the questions."""
    questions = []

    def answer(dialog):
        questions.append(dialog.message)
        (dialog.accept if answers[len(questions) - 1] else dialog.dismiss)()

    page.on("dialog", answer)
    return questions


def wait_for(page, condition):
    """Unlike a plain sleep, the page's own lets its dialogs be answered."""
    eventually(lambda: page.wait_for_timeout(20) or condition(), 30)


def test_two_raters_keep_and_see_each_others_events(visit, site):
    ann, ben = rate_page(visit, site), rate_page(visit, site, site.ben, time=6)
    mark(ann, "1")
    mark(ann, "2")
    mark(ben, "4")
    for page in (ann, ben):
        expect(page.get_by_role("listitem")).to_contain_text(["Ann", "Ben", "Ann"])
        expect(page.get_by_text("Not saved")).to_have_count(0)
    assert labels(site) == [
        ("Ann", "Exploration", 4, 9),
        ("Ben", "Bleeding", 6, 11),
        ("Ann", "Dissection", 9, 14),
    ]
    assert_accessible(ann)
    expect(button(ben, "Remove")).to_have_count(1)
    button(ann, "Remove").first.dblclick()
    expect(ben.get_by_role("listitem")).to_contain_text(["Ben", "Ann"])
    expect(ben.get_by_role("listitem")).to_have_count(2)
    assert len(labels(site)) == 2


def test_event_keys_work_after_any_click_and_once_for_each_press(visit, site):
    page = rate_page(visit, site)
    bleeding = page.get_by_role("button", name="Bleeding")
    clicks = [
        page.get_by_role("radiogroup").first.get_by_label("3"),
        page.get_by_label("Place in the video"),
        page.get_by_label("Skip what is hidden"),
        button(page, "Play"),
        button(page, "Pause"),
    ]
    for number, target in enumerate(clicks, 1):
        target.click()
        page.keyboard.press("4")
        expect(bleeding).to_have_attribute("aria-pressed", "true" if number % 2 else "false")
    page.get_by_label("Speed").focus()
    page.keyboard.press("4")
    expect(bleeding).to_have_attribute("aria-pressed", "false")
    expect(page.get_by_label("Speed")).to_have_value("1")

    for _ in range(6):
        page.keyboard.down("4")  # all but the first are repeats
    page.keyboard.up("4")
    expect(page.locator(".open-events")).to_contain_text("Bleeding: open since")

    button(page, "Report a leak").click()
    page.locator(".stretch input").first.click()
    page.keyboard.type("1")
    expect(page.locator("[aria-pressed=true]")).to_have_text([re.compile("Bleeding")])


def test_a_capital_marks_an_event_and_a_number_field_keeps_its_digits(visit, site):
    name = f"p{uuid4().hex}"
    events = [f"Step {letter}" for letter in "qrstuvwxyz"]
    procedure = site.client.request("GET", "/v1/procedures/open-suturing")
    own = {"name": name, "title": name, "events": events, "scale": {"low": 0, "high": 100}}
    copied = {
        field: procedure[field] for field in ("sample_rate", "in_body", "shows_people", "paths")
    }
    site.client.request("POST", "/v1/procedures", json=copied | own)
    case = site.client.upload(site.folder / "keypoints.csv", procedure=name)
    site.client.wait(case["job_id"])
    page = visit(site, f"/rate/{case['id']}", site.ann)
    page.get_by_label("Overall").press_sequentially("12.5")
    button(page, "Submit rating").click()
    expect(page.get_by_text("Saved: you gave 12.5")).to_be_visible()
    page.keyboard.press("A")
    expect(page.locator("[aria-pressed=true]")).to_have_text([re.compile("Step z")])


def test_an_open_event_ends_with_the_video_and_is_not_left_unasked(visit, site):
    page = rate_page(visit, site, time=18)
    page.keyboard.press("4")
    questions = answer_dialogs(page, False)
    open_section(page, "Cases")
    wait_for(page, lambda: questions)
    expect(page).to_have_url(re.compile("/rate/"))
    button(page, "Play").click()
    expect(page.get_by_role("listitem")).to_contain_text("0:00:18 to 0:00:20")
    wait_for(page, lambda: labels(site) == [("Ann", "Bleeding", 18, 20)])
    page.keyboard.press("4")  # by someone who meant to end it
    expect(page.locator(".open-events")).to_contain_text("The video has ended")
    expect(page.locator("[aria-pressed=true]")).to_have_count(0)


def test_a_failed_save_shows_on_screen_and_is_sent_again(visit, site):
    page = watching(visit(site, f"/rate/{site.case}?t=4", site.ann, width=390, height=600))
    page.link.unavailable = "PUT "
    mark(page, "1")
    mark(page, "2")
    alert = page.get_by_role("alert").filter(has_text="2 changes are not saved")
    expect(alert).to_be_in_viewport()
    page.link.cut()
    page.link.unavailable = None
    expect(alert).to_contain_text("cannot be reached")
    button(page, "Submit rating").scroll_into_view_if_needed()
    expect(alert).to_be_in_viewport()
    assert labels(site) == []
    page.link.mend()
    expect(page.get_by_text("not saved")).to_have_count(0)
    watching(page)
    assert_fits_the_screen(page)
    assert page.locator(".elapsed").evaluate("time => time.scrollWidth <= time.clientWidth")
    assert labels(site) == [("Ann", "Exploration", 4, 9), ("Ann", "Dissection", 9, 14)]


def test_an_event_that_is_removed_while_it_is_being_saved_stays_removed(visit, site):
    page = rate_page(visit, site)
    page.link.latency = 0.7
    mark(page, "1")
    mark(page, "2")
    button(page, "Remove").first.click()
    wait_for(page, lambda: labels(site) == [("Ann", "Dissection", 9, 14)])
    expect(page.get_by_role("listitem")).to_have_text([re.compile(r"Dissection\s+Ann\s+Remove")])


def test_changed_grades_show_as_unsaved_and_next_case_saves_them(visit, site):
    page = rate_page(visit, site)
    grade_all(page, 2)
    button(page, "Submit rating").click()
    saved = page.get_by_text("Saved: you gave 14")
    expect(saved).to_be_visible()
    first = page.get_by_role("radiogroup").first
    first.get_by_label("5").check()
    expect(page.get_by_text("Your changes are not saved")).to_be_visible()
    expect(saved).to_have_count(0)
    first.get_by_label("2").check()
    expect(saved).to_be_visible()

    first.get_by_label("5").check()
    button(page, "Clear").click()
    page.link.unavailable = "POST "
    page.get_by_role("link", name="Next case").click()
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    expect(first.get_by_label("5")).to_be_checked()
    page.link.unavailable = None
    page.get_by_role("link", name="Next case").click()
    expect(page.get_by_role("heading", name="Cases to rate")).to_be_visible()
    assert [(each["grs"], each["clearness"]) for each in listed(site, "ratings")] == [(17, None)]


def test_ratings_are_hidden_from_a_rater_until_asked_for_and_can_be_withdrawn(visit, site):
    site.client.rate(site.case, grs=29, rater=MARKUP)
    site.client.rate(site.case, grs=11, rater="Ben")
    ann, ben = (visit(site, f"/cases/{site.case}", key) for key in (site.ann, site.ben))
    expect(ann.locator(".ratings")).to_contain_text("hidden until you have given yours")
    expect(ann.get_by_text("29 of 35")).to_have_count(0)
    button(ann, "Show the ratings anyway").click()
    expect(ann.locator(".ratings li")).to_contain_text(["11 of 35", MARKUP])
    expect(button(ann, "Withdraw")).to_have_count(0)

    answer_dialogs(ben, False, True)
    button(ben, "Withdraw").click()
    assert len(listed(site, "ratings")) == 2
    button(ben, "Withdraw").click()
    for page in (ben, ann):
        expect(page.locator(".ratings li")).to_have_count(1)
    assert_accessible(ben)
    assert [each["grs"] for each in listed(site, "ratings")] == [29]


def test_a_surgeon_gets_no_form_for_their_own_case(visit, site):
    key = site.client.request("POST", "/v1/keys", json={"role": "rater", "surgeon": "S1"})["key"]
    page = visit(site, f"/rate/{site.case}", key)
    expect(page.get_by_text("may not rate their own")).to_be_visible()
    expect(button(page, "Submit rating")).to_have_count(0)


def test_a_comment_is_of_the_moment_at_which_typing_began(visit, site):
    page = watching(visit(site, f"/cases/{site.case}?t=4", site.ann))
    field = page.get_by_label(re.compile("Comment at"))
    field.press_sequentially("Go")
    button(page, "Play").click()
    wait_for(page, lambda: video_time(page) > 5.5)
    field.press("End")
    field.press_sequentially("od")
    page.link.unavailable = "POST "
    field.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    page.link.unavailable = None
    field.press("Enter")
    expect(page.locator(".said")).to_have_text("Good")
    assert [each["time"] for each in listed(site, "comments")] == [4]

    button(page, "Edit").click()
    page.get_by_label("Your comment").fill(MARKUP)
    button(page, "Save").click()
    expect(page.locator(".said")).to_have_text(MARKUP)
    questions = answer_dialogs(page, False, True)
    button(page, "Delete").click()
    assert len(listed(site, "comments")) == len(questions) == 1
    button(page, "Delete").click()
    expect(page.locator(".said")).to_have_count(0)


def test_an_address_holds_a_moment(visit, site):
    site.client.request("POST", f"/v1/cases/{site.case}/comments", json={"time": 12.5, "text": "x"})
    ann = watching(visit(site, f"/cases/{site.case}?t=nonsense", site.ann))
    link = ann.get_by_role("link", name="0:00:12")
    expect(button(ann, "Edit")).to_have_count(0)
    link.click()
    expect(ann).to_have_url(re.compile(r"\?t=12\.5$"))
    assert video_time(ann) == pytest.approx(12.5, abs=0.01)

    ben = watching(visit(site, link.get_attribute("href").removeprefix("#"), site.ben))
    assert video_time(ben) == pytest.approx(12.5, abs=0.01)
    for asked, shown in ((7, "0:00:07 /"), (9999, "0:00:20 /")):
        ben.goto(f"{ben.link.endpoint}/#/cases/{site.case}?t={asked}")
        expect(ben.locator(".controls").first).to_contain_text(shown)


def test_two_people_change_one_set_up(visit, site):
    site.client.wait(site.client.set_up(site.sutured)["job_id"])
    first, second = (visit(site, f"/cases/{site.sutured}") for _ in range(2))

    def stored():
        setup = site.client.request("GET", f"/v1/cases/{site.sutured}/setup")
        return setup["dominant_hand"], setup["stitch_times"]

    def save(page, times=None):
        if times:
            page.get_by_label("Stitch starts").fill(times)
        button(page, "Save and assess again").click()

    comment = first.get_by_label(re.compile("Comment at"))
    comment.fill("Half a thought")
    save(first, "0 10 500")
    expect(first.get_by_role("alert").filter(has_text="the video lasts")).to_be_in_viewport()
    expect(first.locator(".stitches button")).to_have_count(4)
    second.get_by_label("Hand that pulls").select_option("left")
    save(first, "0, 10 0:20 0:00:30")
    expect(first.locator(".stitches button")).to_have_count(3)
    expect(comment).to_have_value("Half a thought")
    first.get_by_label("Stitch starts").fill("0 15 30")
    save(second)
    expect(second.get_by_label("Stitch starts")).to_have_value("0 10 20 30")
    wait_for(second, lambda: stored() == ("left", [0, 10, 20, 30]))

    save(second, "0 12 30")
    wait_for(second, lambda: stored() == ("left", [0, 12, 30]))
    save(first)
    expect(first.get_by_text("The times are now: 0 12 30")).to_be_visible()
    assert stored() == ("left", [0, 12, 30])
    save(first)
    wait_for(first, lambda: stored() == ("left", [0, 15, 30]))
