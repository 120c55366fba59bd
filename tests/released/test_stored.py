"""A release's data folder, Postgres database and model bundles, opened by this tree."""

from contextlib import ExitStack, closing
from copy import deepcopy
from pathlib import Path

import pytest
import standardwebhooks

from tests.released import questions
from tests.released.comparing import assert_as_recorded, differences
from tests.released.release import SETTINGS, Release, reopened, start_workers
from tests.support.servers import Redis, eventually
from tests.support.site import Site

RELEASES = sorted(facts.parent for facts in Path(__file__).parent.glob("*/facts.json"))
BUNDLES = ["video", "kinematics", "fine-tools", "behaviour", "networks"]

# How far another processor's rounding may move a number that is...
READ = 1e-9  # ...read from the database,
RESCORED = 1e-4  # ...computed from stored features,
EXTRACTED = 1e-3  # ...or computed from pixels, by way of features that are kept in 16 bits.


@pytest.fixture(scope="module", params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return Release(request.param)


@pytest.fixture(scope="module", params=["data folder", "postgres"])
def site(request, release, tmp_path_factory):
    """The release's site. What it holds is read before a worker or a test can change it."""
    with ExitStack() as stack:
        servers = {}
        if request.param == "postgres":
            servers["database_url"] = request.getfixturevalue("postgres").new_database()
            servers["broker_url"] = stack.enter_context(closing(Redis())).url
        site = stack.enter_context(reopened(release, tmp_path_factory.mktemp("old"), **servers))
        site.audit = questions.read_audit(site)
        site.stored = questions.read_stored(site, release, release.answers["stored"])
        start_workers(site)
        yield site


@pytest.fixture(scope="module")
def fresh_site(release, tmp_path_factory):
    with Site(tmp_path_factory.mktemp("fresh"), **SETTINGS) as site:
        for procedure in release.facts["procedures"]:
            site.client.request("POST", "/v1/procedures", json=procedure)
        yield site


def test_every_answer_and_download_is_as_it_was(site, release):
    """But for the playback copies of 0.1.0, which can show a room or a name.

    And but for its quartiles, which were single scores of a few colleagues.
    """
    recorded = deepcopy(release.answers["stored"])
    for question, answer in recorded.items():
        if "/v1/trends" in question:
            del answer["body"]["cohort_quartiles"]
    copies = [q for q, answer in recorded.items() if answer["type"] == "video/mp4"]
    for question in copies:
        recorded[question] = {"status": 404}
        state = recorded[question.removesuffix("video") + "playback"]
        state["body"] |= {"status": "absent", "progress": 0.0}
    assert_as_recorded(recorded, site.stored, READ)


def test_the_copies_of_the_first_release_are_deleted(site):
    eventually(lambda: not list(site.settings["data_dir"].glob("storage/cases/*/video/playback")))


def test_the_audit_log_is_whole(site, release):
    assert_as_recorded(release.answers["audit"], site.audit, READ)


def test_a_drawn_mask_is_kept(site):
    """No route reads one back, and a segmenter takes too long to train."""
    assert list(site.settings["data_dir"].glob("storage/cases/*/masks/*.png"))


def test_the_queued_job_is_finished_and_announced_with_the_old_secret(site, release):
    found = questions.finish_queued_job(site, release)
    assert_as_recorded(release.answers["queued"], found, EXTRACTED)
    webhook = standardwebhooks.Webhook(release.facts["webhook_secret"])

    def announced():
        return [webhook.verify(*message)["data"]["job_id"] for message in site.receiver.messages]

    eventually(lambda: release.facts["queued_job"] in announced(), 30)


def test_the_unfinished_upload_resumes_and_is_scored(site, release):
    found = questions.resume_upload(site, release)
    assert_as_recorded(release.answers["resumed"], found, EXTRACTED)


@pytest.mark.parametrize("name", BUNDLES)
def test_stored_features_are_rescored_with_no_decoding(site, release, name):
    cases = release.facts["cases"][release.facts["models"][name]["procedure"]]
    for case in cases.values():
        for file in site.settings["data_dir"].glob(f"storage/cases/{case}/video/[0-9]*"):
            file.write_bytes(bytes(file.stat().st_size))  # so that nothing can be decoded
    found = questions.rescore(site, release, name)
    assert_as_recorded(release.answers["rescored"][name], found, RESCORED)


@pytest.mark.parametrize("name", BUNDLES)
def test_an_imported_bundle_gives_a_new_case_the_score_that_it_gave(fresh_site, release, name):
    card = questions.import_and_activate(fresh_site.client, release, name)
    assert_as_recorded(release.answers["cards"][name], card, READ)
    found = questions.score_new_case(fresh_site.client, release, name)
    assert_as_recorded(release.answers["new"][name], found, EXTRACTED)


def test_the_comparison_allows_new_fields_and_nothing_else():
    recorded = {"a": [1.0, {"b": None}], "c": True}
    assert not list(differences(recorded, {"a": [1.00001, {"b": None, "d": 2}], "c": True}, 1e-4))
    for changed in ([1.001, {"b": None}], [1.0, {}], [1.0, {"b": 0}], [1.0], None):
        assert list(differences(recorded, recorded | {"a": changed}, 1e-4))
    assert list(differences(recorded, recorded | {"c": 1}, 1e-4))
    assert RELEASES
