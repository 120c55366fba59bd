"""A job that a newer one has replaced cannot be run again, and needs nobody's attention."""

from sqlalchemy import update

from app.core.removals import remove_due
from app.jobs.tables import Job
from tests.support.api import both_databases, refusal
from tests.support.streaming import download_copy, fetch


def fail_queued_jobs(api):
    with api.service.transaction() as session:
        session.execute(update(Job).filter_by(status="queued").values(status="failed"))


def needing_attention(api):
    return api.ok("GET", "/v1/jobs?status=failed&replaced=false")["items"]


@both_databases
def test_retrying_a_replaced_playback_job_leaves_the_good_copy(api, bench):
    api.ok("POST", f"{bench}/playback")
    fail_queued_jobs(api)
    (failed,) = needing_attention(api)
    good = download_copy(api, bench)
    retried = api.post(f"/v1/jobs/{failed['id']}/retry")
    assert "replaced" in refusal(retried, 409) and retried.json()["code"] == "job_replaced"
    api.work()
    remove_due(api.service)
    assert fetch(api, f"{bench}/video") == good
    assert needing_attention(api) == []


@both_databases
def test_a_failed_analysis_is_listed_with_its_reference_until_it_is_replaced(api):
    case, other = api.upload(b"one", reference="R1"), api.upload(b"two")
    fail_queued_jobs(api)
    assert [job["reference"] for job in needing_attention(api)] == [None, "R1"]
    api.ok("PUT", f"/v1/cases/{case['id']}/kinematics?rate=1", content=(b"1 " * 14 + b"\n") * 2)
    listed = api.ok("GET", "/v1/jobs?status=failed")["items"]
    assert [job["replaced"] for job in listed] == [False, True]
    assert api.post(f"/v1/jobs/{case['job_id']}/retry").json()["code"] == "job_replaced"
    api.ok("POST", f"/v1/jobs/{other['job_id']}/retry")
    assert api.post(f"/v1/jobs/{other['job_id']}/retry").json()["code"] == "job_not_retryable"
    assert needing_attention(api) == []
