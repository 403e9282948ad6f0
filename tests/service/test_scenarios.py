"""Situations in which crawl services have failed, against a real server process."""

import csv
import io
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import networkx
import pytest

from benchmarks.chaos import observation
from harvest import Client, crawl
from tests.servers import Server, wait_until
from tests.service.calls import create, hit, lease, ok, report


@pytest.fixture(scope="module")
def http(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("scenarios") / "harvest.db") as server, server.http() as client:
        yield client


def test_a_crawl_goes_on_unaided_through_a_kill(server):
    fetched = []

    def fetch(node):
        fetched.append(node)
        return observation(node)

    with Client(server.url) as client, ThreadPoolExecutor() as pool:
        session = client.create(200, ["0"])
        crawling = pool.submit(crawl, session, fetch, workers=4)
        wait_until(lambda: len(fetched) > 30)
        server.kill()
        assert len(fetched) < 200
        server.start()
        crawling.result()
        assert sorted(step.node for step in session.history(limit=1000).items) == sorted(set(fetched))
    assert len(fetched) == 200


def test_no_node_has_two_leases_while_a_slow_worker_renews(http):
    path = create(http, 10_000, range(1000), lease_seconds=3)
    slow, started = lease(http, path, 25), time.monotonic()

    def work(_):
        taken = []
        while time.monotonic() < started + 4:
            taken += (nodes := lease(http, path, 25))
            report(http, path, *map(hit, nodes))
            time.sleep(0.3)
        return taken

    with ThreadPoolExecutor(7) as pool:
        batches = pool.map(work, range(7))
        while time.monotonic() < started + 4:
            assert ok(http.post(f"{path}/leases/renew", json={"nodes": slow}))["changed"] == slow
            time.sleep(0.3)
        taken = slow + [node for batch in batches for node in batch]
    assert len(taken) == len(set(taken)) > 200


def test_workers_who_ask_at_once_share_the_budget(http):
    path = create(http, 15, range(100))
    with ThreadPoolExecutor(8) as pool:
        nodes = [node for batch in pool.map(lambda _: lease(http, path, 10), range(8)) for node in batch]
    assert len(nodes) == len(set(nodes)) == 15
    report(http, path, *map(hit, nodes))
    assert ok(http.post(f"{path}/next"))["status"] == "budget_spent"
    ok(http.patch(path, json={"budget": 18}))
    assert len(lease(http, path, 10)) == 3


def test_awkward_ids_come_back_unchanged(http):
    ids = ["a/b?c=d#e", "%2F", "a+b c", "узел", "節点🙂", '<"&">,;', "https://example.org/" + "x" * 2063]
    path = create(http, seeds=ids)
    assert lease(http, path, 10) == ids
    report(http, path, *(hit(node, ids[0]) for node in ids))

    def export(format):
        return http.get(f"{path}/export?format={format}").content.decode("utf-8-sig")

    for listing in ("nodes", "history"):
        assert [item["node"] for item in ok(http.get(f"{path}/{listing}"))["items"]] == ids
    assert [row["node"] for row in csv.DictReader(io.StringIO(export("csv")))] == ids
    assert [json.loads(line)["node"] for line in export("jsonl").splitlines()] == ids
    assert list(networkx.parse_graphml(export("graphml"))) == ids
    assert [line[6:] for line in export("ris").splitlines() if line.startswith("ID  - ")] == ids


def test_ids_that_look_alike_stay_apart(http):
    path = create(http, seeds=[9007199254740993, 9007199254740992, "007", "7", 7])
    assert lease(http, path, 10) == ["9007199254740993", "9007199254740992", "007", "7"]


def test_a_huge_node_does_not_hold_up_other_sessions(http):
    large, small = create(http), create(http, 10**6)
    lease(http, large)
    hub = hit("a", *({"node": number, "text": f"word{number % 999}"} for number in range(170_000)))
    body, headers = json.dumps({"observations": [hub], "next": 1}), {"Content-Type": "application/json"}
    served = 0
    with ThreadPoolExecutor() as pool:
        reporting = pool.submit(http.post, f"{large}/observations", content=body, headers=headers)
        while not reporting.done():
            ok(http.post(f"{small}/next"))
            served += 1
    assert ok(reporting.result())["next"]["status"] == "ready"
    assert ok(http.get(large))["known"] == 170_001
    assert served > 10


def test_exports_are_consistent_while_workers_report(api):
    path, stop = create(api, 10**6, range(0, 96, 3), strategy="bfs"), threading.Event()

    def work():
        while not stop.is_set():
            report(api, path, *map(observation, lease(api, path, 2)))

    with ThreadPoolExecutor(16) as pool:
        workers, sizes = [pool.submit(work) for _ in range(16)], set()
        try:
            while len(sizes) < 5 and not any(worker.done() for worker in workers):
                before = ok(api.get(path))["spent"]
                graph = networkx.parse_graphml(api.get(f"{path}/export?format=graphml").text)
                steps = {node: step for node, step in graph.nodes(data="step") if step}
                assert sorted(steps.values()) == list(range(1, len(steps) + 1))
                assert before <= len(steps) <= ok(api.get(path))["spent"]
                links = {
                    frozenset([node, str(end)]) for node in steps for end in observation(node)["neighbors"]
                }
                assert set(map(frozenset, graph.edges)) == {link for link in links if len(link) == 2}
                sizes.add(len(steps))
        finally:
            stop.set()
        for worker in workers:
            worker.result()
