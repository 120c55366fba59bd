import pytest

from app.procedures.catalogue import built_in
from tests.support.api import both_databases, refusal
from tests.support.suturing import as_csv, suturing

ITEMS = dict.fromkeys(built_in()["laparoscopy"].scale.items, 3)


@pytest.fixture
def case(api):
    return f"/v1/cases/{api.upload()['id']}"


@both_databases
def test_each_rater_has_one_rating_of_a_case(api, case):
    ada = api.key("rater", "Ada")
    api.ok("POST", f"{case}/ratings", json={"grs": 10}, headers=ada)
    typed = {name.replace("_", " ").title(): value for name, value in ITEMS.items()}
    assert api.ok("POST", f"{case}/ratings", json={"items": typed}, headers=ada)["items"] == ITEMS
    bens = api.ok("POST", f"{case}/ratings", json={"grs": 30, "rater": "Ben"})
    listed = api.ok("GET", f"{case}/ratings")["items"]
    assert [(each["rater"], each["grs"]) for each in listed] == [("Ben", 30), ("Ada", 21)]
    refusal(api.post(f"{case}/ratings", json={"grs": 7, "rater": "Ben"}, headers=ada), 403)
    refusal(api.delete(f"{case}/ratings/{bens['id']}", headers=ada), 403)
    api.ok("DELETE", f"{case}/ratings/{bens['id']}")
    assert len(api.ok("GET", f"{case}/ratings")["items"]) == 1


@pytest.mark.parametrize(
    ("rating", "cause"),
    [
        ({}, "needs a GRS"),
        ({"grs": 36}, "from 7 to 35"),
        ({"grs": "NaN"}, "finite"),
        ({"grs": 20, "items": ITEMS}, "add up to 21"),
        ({"items": {"time_and_motion": 3}}, "Missing: respect_for_tissue"),
        ({"items": ITEMS | {"time_and_motion": 6}}, "from 1 to 5"),
        ({"items": {"charm": 3}}, "Unknown item"),
        ({"clearness": 0}, "clearness"),
    ],
)
def test_a_bad_rating_names_the_cause(api, case, rating, cause):
    assert cause in refusal(api.post(f"{case}/ratings", json=rating), 422)


@both_databases
def test_a_surgeon_cannot_rate_their_own_case_and_is_not_offered_it(api):
    of_ada, of_ben = (
        api.upload(as_csv(suturing(3 + n)), procedure="open-suturing", surgeon=name)["id"]
        for n, name in enumerate(["S1", "S2"])
    )
    api.work()
    ratings, bound = f"/v1/cases/{of_ada}/ratings", api.key("rater", "Ada", surgeon="S1")
    for rating in ({"grs": 5}, {"clearness": 5}, {"grs": 5, "rater": "Ada"}):
        assert "own case" in refusal(api.post(ratings, json=rating, headers=bound), 403)
    assert api.ok("GET", ratings)["items"] == []

    def offered(key):
        queue = api.ok("GET", "/v1/rating-queue?procedure=open-suturing", headers=key)
        return {each["case_id"] for each in queue}

    assert offered(bound) == set()
    assert offered(api.key("rater", "Ada")) == offered(api.key("rater", "s1")) == {of_ben}
    assert offered(api.key("rater", "Cy")) == {of_ada, of_ben}

    for rater in ("Ada", "Cy"):  # an admin may record a self-rating, which is marked
        api.ok("POST", ratings, json={"grs": 5, "rater": rater})
    marked = {each["rater"]: each["self_rating"] for each in api.ok("GET", ratings)["items"]}
    assert marked == {"Ada": True, "Cy": False}


def test_too_few_ratings_get_a_message_that_says_how_many_are_needed(api):
    for n, surgeon in enumerate(["A", "A", "B", None]):
        case = api.upload(b"%d" % n, **({"surgeon": surgeon} if surgeon else {}))
        api.ok("POST", f"/v1/cases/{case['id']}/ratings", json={"grs": 20})
    message = refusal(api.post("/v1/training-runs", json={"procedure": "laparoscopy"}), 422)
    assert "Rate 9 more, with 1 more of the surgeons" in message
    assert "no surgeon do not count, and there are 1" in message
    assert api.ok("GET", "/v1/procedures/laparoscopy/readiness")["message"] == message


def test_a_site_adds_its_own_procedure(api):
    hernia = {"name": "hernia", "title": "Hernia repair", "scale": {"low": 0, "high": 10}}
    assert api.ok("POST", "/v1/procedures", json=hernia) == api.ok("GET", "/v1/procedures/hernia")
    api.ok("POST", f"/v1/cases/{api.upload(procedure='hernia')['id']}/ratings", json={"grs": 0})
    for name in ("hernia", "demo"):
        refusal(api.post("/v1/procedures", json=hernia | {"name": name}), 409)
    page = api.ok("GET", "/v1/procedures", params={"limit": 1, "cursor": "gastrectomy"})
    assert page["next_cursor"] == page["items"][0]["name"] == "hernia"
