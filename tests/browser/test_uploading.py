"""Uploading, finding and correcting cases. No job needs to run, so the site is the API alone."""

import os
from datetime import date, timedelta
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from tests.support.browser import MARKUP, assert_accessible, button, open_section
from tests.support.servers import eventually
from tests.support.site import Site

SLOW = 150_000  # bytes a second
LARGE = 3_000_000  # bytes, which the slow link does not finish during a test


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("uploading")
    with Site(folder, database_url=f"sqlite:///{folder}/db", queues=()) as site:
        yield site


@pytest.fixture
def reference():
    return f"OR-{uuid4().hex[:8]}"


@pytest.fixture
def video(tmp_path):
    def video(name="video.mp4", size=1000):
        (path := tmp_path / name).write_bytes(b"\0" + os.urandom(size - 1))
        return path

    return video


def new_form(page):
    return page.get_by_role("form", name="Add a case")


def outgoing(page, name):
    return page.get_by_role("region", name="Uploads").get_by_role("group", name=name)


def choose(scope, *files):
    scope.locator("input[type=file]").set_input_files(files)


def fill(form, **fields):
    for label, value in fields.items():
        field = form.get_by_label(label)
        if label in ("procedure", "difficulty"):
            field.select_option(value)
        else:
            field.fill(value)


def upload(page, *files, **fields):
    choose(new_form(page), *files)
    fill(new_form(page), **{"procedure": "gastrectomy", **fields})
    button(page, "Upload").click()


def start_slowly(page, *files, **fields):
    """Starts an upload that stays in progress until the link's speed is set back."""
    expect(new_form(page).get_by_role("option", name="Open suturing")).to_be_attached()
    page.link.bytes_per_second = SLOW
    upload(page, *files, **fields)
    entry = outgoing(page, fields["reference"])
    eventually(lambda: entry.get_by_role("progressbar").evaluate("bar => bar.value") > 0)
    return entry


def stored(site, reference):
    (case,) = site.client.each("/v1/cases", reference=reference)
    return case | {"sizes": [file["size"] for file in case["files"]]}


def test_the_procedure_is_the_users_own_choice(site, visit, video, reference):
    site.client.upload(video("newest.mp4"), procedure="demo")
    page = visit(site)
    procedure = new_form(page).get_by_label("Procedure")
    choose(new_form(page), video())
    button(page, "Upload").click()
    expect(procedure).to_be_focused()
    expect(procedure).to_have_value("")

    fill(new_form(page), procedure="gastrectomy", reference=reference, date="2062-03-01")
    page.get_by_role("search").get_by_label("Procedure").select_option("jigsaws-suturing")
    expect(page.get_by_text("No case matches")).to_be_visible()
    open_section(page, "Surgeons")
    page.go_back()
    button(page, "Upload").click()
    expect(new_form(page).get_by_label("Date")).to_be_focused()
    fill(new_form(page), date="2026-03-01")
    button(page, "Upload").dblclick()
    expect(outgoing(page, reference)).to_contain_text("Uploaded.")
    case = stored(site, reference)
    assert (case["procedure"], case["performed_on"]) == ("gastrectomy", "2026-03-01")


def test_details_and_the_order_of_parts_survive_a_reload(site, visit, video, reference):
    page = visit(site)
    page.on("dialog", lambda dialog: dialog.accept())
    files = video("Jane Doe 1.mp4", LARGE), video("Jane Doe 2.mp4")
    details = {"surgeon": "Zoë", "reference": reference, "date": "2026-03-01", "difficulty": "4"}
    entry = start_slowly(page, *files, **details)
    fill(new_form(page), reference="the next")
    page.link.bytes_per_second = None
    page.link.unavailable = "POST .*/from-uploads"
    page.reload()
    expect(entry).to_contain_text("interrupted")
    expect(new_form(page).get_by_label("Reference")).to_have_value("the next")
    assert "Jane" not in page.evaluate("JSON.stringify(sessionStorage)")
    assert_accessible(page)

    page.link.unavailable = None
    os.utime(files[1], (0, 0))  # as if it had been copied again
    choose(entry, files[1], video("stray.mp4"))
    expect(entry).to_contain_text("Not part of this upload: stray.mp4")
    expect(entry).to_contain_text("Choose the same file to")
    choose(new_form(page), files[0])
    expect(entry).to_contain_text("Uploaded.")
    case = stored(site, reference)
    kept = [case[name] for name in ("procedure", "surgeon", "performed_on", "difficulty", "sizes")]
    assert kept == ["gastrectomy", "Zoë", "2026-03-01", 4, [LARGE, 1000]]


def test_what_is_typed_and_chosen_during_an_upload_is_kept(site, visit, video, reference):
    page = visit(site)
    entry = start_slowly(page, video("1.mp4", LARGE), reference=reference)
    choose(new_form(page), video("next.mp4"))
    fill(new_form(page), reference=f"next {MARKUP}{reference[::-1]}", difficulty="2")
    button(entry, "Edit").click()
    fill(entry, surgeon="Late", procedure="cholecystectomy")
    choose(entry, video("2.mp4", 20))
    page.link.bytes_per_second = None
    expect(entry).to_contain_text("when you press Done")
    assert_accessible(page)
    button(entry, "Done").click()
    expect(entry).to_contain_text("Uploaded.")
    case = stored(site, reference)
    assert (case["surgeon"], case["procedure"]) == ("Late", "cholecystectomy")
    assert case["sizes"] == [LARGE, 20]

    button(page, "Upload").click()
    expect(outgoing(page, "next")).to_contain_text("Uploaded.")
    assert stored(site, f"next {MARKUP}{reference[::-1]}")["difficulty"] == 2


def test_parts_can_be_added_ordered_and_removed(site, visit, video, reference):
    page = visit(site, width=360)
    form, tenth = new_form(page), video("part10.ts", 10)
    (empty := video("empty.ts")).write_bytes(b"")
    choose(form, tenth, video("part2.ts", 2), video("stray.ts"), empty)
    expect(form.get_by_role("alert")).to_contain_text("empty.ts is empty")
    choose(form, video("part1.ts", 1), tenth)
    expect(form.get_by_role("listitem")).to_contain_text(["part2", "part10", "stray", "part1.ts"])
    button(form, "Remove stray.ts").click()
    for _ in range(2):
        button(form, "Move part1.ts earlier").click()
    assert form.evaluate("form => form.scrollWidth <= form.clientWidth")
    fill(form, procedure="demo", reference=reference)
    button(form, "Upload").click()
    expect(outgoing(page, reference)).to_contain_text("Uploaded.")
    expect(outgoing(page, reference)).to_be_in_viewport()
    assert stored(site, reference)["sizes"] == [1, 2, 10]


def test_an_upload_and_its_failure_show_on_every_page(site, visit, video, reference):
    page = visit(site)
    (notes := video("part2.mp4")).write_text('{"not": "video"}')
    entry = start_slowly(page, video("part1.mp4", LARGE), notes, reference=reference)
    page.link.cut()
    expect(entry).to_contain_text("The server cannot be reached. Trying again")
    page.link.mend()
    open_section(page, "Surgeons")
    expect(entry.get_by_role("progressbar")).to_be_visible()
    page.link.bytes_per_second = None
    expect(entry.get_by_role("alert")).to_contain_text("Not uploaded. File 2 is JSON")
    open_section(page, "Admin")
    button(entry, "Edit").click()
    button(entry, "Remove part2.mp4").click()
    button(entry, "Done").click()
    entry.get_by_role("link", name="Open case").click()
    expect(page.get_by_role("heading", name=reference)).to_be_visible()
    assert stored(site, reference)["sizes"] == [LARGE]


def test_a_cancelled_upload_leaves_nothing_and_lets_the_next_start(site, visit, video, reference):
    page = visit(site)
    page.on("dialog", lambda dialog: dialog.accept())
    uploads = site.settings["data_dir"] / "uploads"
    before = set(uploads.iterdir())
    entry = start_slowly(page, video(size=LARGE), reference=reference)
    upload(page, video("next.mp4"), reference="behind")
    expect(outgoing(page, "behind")).to_contain_text("Waiting for its turn")
    button(entry, "Cancel upload").click()
    expect(outgoing(page, "behind")).to_contain_text("Uploaded.")
    expect(entry).to_have_count(0)
    eventually(lambda: set(uploads.iterdir()) <= before)
    assert list(site.client.each("/v1/cases", reference=reference)) == []


def test_a_file_can_be_sent_again(site, visit, video, reference):
    page = visit(site)
    first, second = video("1.ts"), video("2.ts", 5)

    def outcome(name, **fields):
        upload(page, first, second, reference=f"{reference} {name}", **fields)
        return outgoing(page, f"{reference} {name}").get_by_role("status")

    expect(outcome("wrong")).to_have_text("Uploaded.")
    expect(outcome("right", procedure="demo")).to_have_text("Uploaded.")
    expect(outcome("twice", procedure="demo")).to_contain_text("That case has other details")
    second = video("2.ts", 50)
    button(outgoing(page, f"{reference} right"), "Dismiss").click()
    expect(outcome("right", procedure="demo")).to_have_text("Uploaded.")
    expect(outgoing(page, f"{reference} right")).to_contain_text("has the same reference")
    repaired, _ = site.client.each("/v1/cases", reference=f"{reference} right")
    assert [file["size"] for file in repaired["files"]] == [1000, 50]


def test_another_user_of_the_tab_does_not_get_the_details(site, visit):
    page = visit(site)
    fill(new_form(page), surgeon="Private")
    button(page, "Sign out").click()
    page.get_by_label("Your key").fill(site.new_key("uploader"))
    page.keyboard.press("Enter")
    expect(new_form(page).get_by_label("Surgeon")).to_have_value("")


def details_form(page):
    return page.get_by_role("form", name="Details")


def save_details(page):
    button(page, "Save details").click()
    expect(page.get_by_text("Saved.", exact=True)).to_be_visible()


def test_two_people_correct_one_case_and_both_corrections_stay(site, visit, video, reference):
    case = site.client.upload(video(), surgeon="A", difficulty=3.5, performed_on="2026-03-01")
    one, other = (visit(site, f"/cases/{case['id']}") for _ in "12")
    fill(details_form(one), surgeon="B", date="")
    fill(details_form(other), reference=reference)
    save_details(one)

    other.link.latency = 0.5
    button(other, "Save details").click()
    fill(details_form(other), difficulty="5")  # while the save is on its way
    expect(other.get_by_role("heading", name=reference)).to_be_visible()
    expect(button(other, "Save details")).to_be_enabled()
    expect(details_form(other).get_by_label("Surgeon")).to_have_value("B")
    expect(details_form(other).get_by_label("Difficulty")).to_have_value("5")
    expect(other.get_by_text("Not saved yet.")).to_be_visible()
    case = stored(site, reference)
    assert (case["surgeon"], case["performed_on"], case["difficulty"]) == ("B", None, 3.5)

    other.link.latency = 0
    other.link.cut()
    button(other, "Save details").click()
    expect(other.get_by_text("The server cannot be reached.", exact=True)).to_be_visible()
    other.link.mend()
    save_details(other)
    assert stored(site, reference)["difficulty"] == 5


def test_a_new_procedure_deletes_a_rating_only_after_asking(site, visit, video, reference):
    case = site.client.upload(video(), reference=reference)
    site.client.rate(case["id"], grs=20)
    page, questions = visit(site, f"/cases/{case['id']}"), []
    fill(details_form(page), procedure="open-suturing")
    page.once("dialog", lambda dialog: (questions.append(dialog.message), dialog.dismiss()))
    with page.expect_event("dialog"):
        button(page, "Save details").click()
    assert "1 rating" in questions[0] and stored(site, reference)["procedure"] == "laparoscopy"
    page.once("dialog", lambda dialog: dialog.accept())
    button(page, "Save details").click()
    expect(page.locator(".byline")).to_contain_text("Open suturing")


def test_back_restores_the_lists_page_and_search(site, visit, video, reference):
    yesterday = date.today() - timedelta(1)
    for number in range(26):
        details = {"surgeon": f"Ødegård {reference}", "reference": f"Number {number}"}
        details |= {"performed_on": yesterday} if number else {}
        site.client.request("POST", "/v1/cases", content=video().read_bytes(), params=details)
    page = visit(site)
    search, rows = page.get_by_label("Search"), page.get_by_role("row")
    search.fill(f"ødegård {reference} ")
    page.keyboard.press("Enter")
    button(page, "Older").click()
    expect(rows).to_have_count(2)
    expect(rows.last).to_contain_text("No date")
    page.get_by_role("link", name="Number 0").click()
    expect(page.get_by_role("heading", name="Number 0")).to_be_visible()
    page.go_back()
    expect(rows).to_have_count(2)
    expect(search).to_have_value(f"ødegård {reference}")
    page.go_back()
    expect(rows).to_have_count(26)
    page.go_back()
    expect(search).to_have_value("")


def test_a_surgeon_drops_their_own_case_and_sees_what_became_of_it(site, visit, reference):
    page = visit(site, key=site.new_key("uploader", surgeon="S17"), width=360)
    dropped = page.evaluate_handle(
        """(text) => {
          const transfer = new DataTransfer();
          transfer.items.add(new File([new Uint8Array(1), text], "dropped.mp4"));
          return transfer;
        }""",
        reference,
    )
    page.get_by_text("Drop a video here").dispatch_event("drop", {"dataTransfer": dropped})
    fill(new_form(page), procedure="demo", reference=reference)
    button(page, "Upload").click()
    entry = outgoing(page, reference)
    expect(entry).to_contain_text("Uploaded.")
    site.client.request("POST", f"/v1/jobs/{stored(site, reference)['job_id']}/cancel")
    expect(entry).to_contain_text("Analysis: Cancelled")
    entry.get_by_role("link", name="Open case").click()
    expect(details_form(page).get_by_label("Procedure")).to_be_disabled()
    fill(details_form(page), date="2026-03-01")
    save_details(page)
    case = stored(site, reference)
    assert (case["surgeon"], case["performed_on"]) == ("S17", "2026-03-01")
