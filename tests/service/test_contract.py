"""What the session calls promise, on each database."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.chaos import observation
from harvest import Session
from service.server import running
from tests.servers import plain_client
from tests.service.calls import create, hit, key, lease, ok, refusal, report


def test_a_served_session_picks_as_one_in_memory_does(api):
    local, path = Session(60, ["0"], random_seed=3), create(api, 60, ["0"], random_seed=3)
    batch = ok(api.post(f"{path}/next"))
    for _ in range(60):
        [pick] = local.next().picks
        assert [served["node"] for served in batch["picks"]] == [pick.node]
        local.observe(observation(pick.node))
        body = {"observations": [observation(pick.node)], "next": 1}
        batch = ok(api.post(f"{path}/observations", json=body))["next"]
    assert batch["status"] == "budget_spent"
    assert ok(api.get(f"{path}/nodes")) == local.nodes().model_dump(mode="json")
    assert ok(api.get(f"{path}/progress")) == local.progress().model_dump(mode="json")
    assert ok(api.get(f"{path}/subgraph")) == local.subgraph().model_dump(mode="json")


def test_steering(api):
    path = create(api)
    lease(api, path)
    report(api, path, hit("a", "b", "c", "d"))
    assert ok(api.post(f"{path}/exclusions", json={"nodes": ["b", "a"]})) == {
        "changed": ["b"],
        "unchanged": ["a"],
    }
    assert {item["node"] for item in ok(api.get(f"{path}/frontier"))["items"]} == {"c", "d"}
    ok(api.post(f"{path}/seeds", json={"seeds": ["z"]}))
    assert lease(api, path) == ["z"]
    assert ok(api.post(f"{path}/leases/renew", json={"nodes": ["z", "c"]}))["changed"] == ["z"]
    assert ok(api.post(f"{path}/leases/release", json={"nodes": ["z"]}))["changed"] == ["z"]
    ok(api.post(f"{path}/labels", json={"labels": [{"node": "a", "target": False}]}))
    info = ok(api.patch(path, json={"paused": True, "name": "renamed"}))
    assert (info["name"], info["spent"], info["found"], info["leased"]) == ("renamed", 1, 0, 0)
    assert ok(api.post(f"{path}/next"))["status"] == "paused"
    assert ok(api.get(f"{path}/nodes?target=true"))["items"] == []
    assert [step["target"] for step in ok(api.get(f"{path}/history"))["items"]] == [True]


def test_a_lease_runs_out_by_the_databases_clock(api):
    path = create(api, lease_seconds=0.2, name="lapsing")
    assert lease(api, path) == ["a"]
    time.sleep(0.25)
    assert ok(api.get("/v1/sessions?name=lapsing"))["items"] == [ok(api.get(path))]
    assert lease(api, path) == ["a"]


def test_sessions_are_listed_newest_first(api):
    paths = [create(api, name="listed") for _ in range(5)]
    create(api, name="listed too")
    ok(api.patch(paths.pop(2), json={"name": "no longer"}))
    lease(api, paths[0])
    first = ok(api.get("/v1/sessions?name=listed&limit=3"))
    second = ok(api.get(f"/v1/sessions?name=listed&limit=3&cursor={first['next_cursor']}"))
    assert first["items"] + second["items"] == [ok(api.get(path)) for path in reversed(paths)]
    assert second["next_cursor"] is None


def test_a_repeat_gets_the_first_answer(api):
    path = create(api, seeds="abc")
    with ThreadPoolExecutor(8) as pool:
        answers = set(pool.map(lambda _: api.post(f"{path}/next", headers=key("k")).text, range(8)))
    assert len(answers) == 1
    assert ok(api.get(path))["leased"] == 1
    assert "Idempotency-Key" in refusal(api.post(f"{path}/next", json={"count": 2}, headers=key("k")), 422)
    assert ok(api.post(f"{create(api, seeds='z')}/next", headers=key("k")))["picks"][0]["node"] == "z"


def test_a_restart_restores_sessions_and_answers(new_database):
    database, settings = new_database(), {"budget": 9, "seeds": ["a", "b"]}
    awkward = hit("a", "c", text="nul \0 and \u2028", attributes={"big": 10**30, "small": 1e-320, "\0": True})

    def calls(http):
        created = http.post("/v1/sessions", json=settings, headers=key("1"))
        path = f"/v1/sessions/{ok(created)['id']}"
        leased = http.post(f"{path}/next", json={"count": 2}, headers=key("2"))
        reported = http.post(f"{path}/observations", json={"observations": [awkward]}, headers=key("3"))
        views = [http.get(url) for url in ("/v1/sessions", path, f"{path}/history", f"{path}/nodes")]
        return [(answer.status_code, ok(answer)) for answer in (created, leased, reported, *views)]

    with running(database) as url, plain_client(url) as http:
        before = calls(http)
    with running(database) as url, plain_client(url) as http:
        assert calls(http) == before
    [node] = before[-1][1]["items"]
    assert (node["text"], node["attributes"]) == (awkward["text"], awkward["attributes"])


@pytest.mark.parametrize(
    ("item", "place"),
    [
        (hit(1.5), "observations[1].node"),
        (hit("b", "c", "\ud800"), "observations[1].neighbors[1]"),
        (hit("b", text="\ud800"), "observations[1].text"),
        (hit("b", attributes={"x": float("nan")}), "observations[1].attributes.x"),
        (hit("b", lable=True), "observations[1].lable"),
        (hit("b", in_neighbors=["c"]), "observations[1].in_neighbors"),
        ({"node": "b"}, "observations[1]: target"),
    ],
)
def test_one_bad_item_refuses_the_whole_report(api, item, place):
    path = create(api)
    lease(api, path)
    before, body = ok(api.get(path)), json.dumps({"observations": [hit("a", "b"), item]})
    response = api.post(f"{path}/observations", content=body, headers={"Content-Type": "application/json"})
    assert refusal(response, 422).startswith(place)
    assert ok(api.get(path)) == before


def test_a_deleted_session_is_gone(api):
    path = create(api, name="deleted")
    assert api.delete(path).status_code == 204
    for response in (api.get(path), api.post(f"{path}/next"), api.delete(path), api.get("/v1/sessions/%00")):
        refusal(response, 404)
    assert ok(api.get("/v1/sessions?name=deleted"))["items"] == []
