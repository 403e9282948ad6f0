import asyncio
import os
import signal
import threading
import time
from collections import Counter

import pytest

from harvest import AsyncClient, Client, InvalidInput, Observation, Session, SourceError, SourcePaused, crawl
from harvest.crawling import loop
from tests.servers import Server


def tree(node):
    number = int(node)
    return Observation(node=node, target=number % 2 == 0, neighbors=[2 * number, 2 * number + 1])


async def async_tree(node):
    await asyncio.sleep(0.001)
    return tree(node)


def local(budget=30, seeds=(1,), **settings):
    return Session(budget, seeds, strategy="bfs", **settings)


@pytest.mark.parametrize("fetch", [tree, async_tree, lambda node: async_tree(node)])
@pytest.mark.parametrize("remote", [False, True])
def test_it_spends_the_budget_exactly(client, remote, fetch):
    info = crawl(client.create(30, [1], strategy="bfs") if remote else local(), fetch)
    assert (info.status, info.spent, info.leased) == ("budget_spent", 30, 0)


def test_it_works_inside_a_running_loop(shared_server):
    async def main():
        async with AsyncClient(shared_server.url) as client:
            awaited = await crawl(await client.create(10, [1], strategy="bfs"), tree)
        return awaited.spent, crawl(local(), async_tree).spent

    assert asyncio.run(main()) == (10, 30)


def test_workers_fetch_side_by_side_and_a_lone_one_is_the_caller():
    together, threads = threading.Barrier(4, timeout=30), set()

    def meet(node):
        together.wait()
        return {"target": True}

    def note(node):
        threads.add(threading.current_thread())
        return tree(node)

    assert crawl(local(seeds=range(8)), meet, workers=4).found == 8
    crawl(local(), note, workers=1)
    assert threads == {threading.current_thread()}


def test_fetches_that_end_close_together_share_a_round_trip(client, monkeypatch):
    session, sizes = client.create(2, [1, 2], strategy="bfs"), []

    def report(observations, count):
        sizes.append(len(observations))
        time.sleep(0.3)
        return type(session).report(session, observations, count)

    async def staggered(node):
        await asyncio.sleep(0.01 * int(node))
        return tree(node)

    monkeypatch.setattr(loop, "LINGER_SECONDS", 10)
    monkeypatch.setattr(session, "report", report)
    assert crawl(session, staggered).spent == 2 and sizes == [0, 2]


def test_a_slow_fetch_keeps_its_lease():
    log = []

    def slow(node):
        time.sleep(2)
        return {"target": True}

    assert crawl(local(lease_seconds=1.5, journal=log.append), slow).found == 1
    kinds = Counter(event.type for event in log)
    assert kinds["renewed"] and not kinds["expired"]


def test_a_paused_source_fails_no_node(caplog):
    log, times = [], []

    def limited(node):
        times.append(time.monotonic())
        if len(times) <= 6:
            raise SourcePaused("slow down", 0.05)
        return {"target": True}

    assert crawl(local(journal=log.append), limited).found == 1
    assert times[-1] - times[0] >= 0.3
    assert sum(event.type == "observed" for event in log) == 1
    assert "Paused until 2" in caplog.text and "slow down" in caplog.text


def test_workers_that_meet_one_outage_announce_it_once_and_all_wait(caplog):
    waits, starts = {"a": 0.05, "b": 0.4}, []

    async def limited(node):
        starts.append(time.monotonic())
        if node in waits:
            raise SourcePaused("slow down", waits.pop(node))
        return {"target": True}

    assert crawl(local(seeds=["a", "b"]), limited).found == 2
    assert starts[2] - starts[1] >= 0.4 and caplog.text.count("Paused until") == 1


def test_a_paused_session_is_waited_for(client):
    session = client.create(3, [1], strategy="bfs")
    session.update(paused=True)
    threading.Timer(0.2, lambda: session.update(paused=False)).start()
    assert crawl(session, tree).spent == 3


def test_an_exception_costs_nothing_and_the_node_is_tried_again(caplog):
    tries = Counter()

    def flaky(node):
        tries[node] += 1
        if (node, tries[node]) == ("b", 1):
            raise ConnectionError("reset")
        return {"target": True}

    info = crawl(local(seeds=["a", "b"]), flaky)
    assert (info.spent, info.found, tries["b"]) == (2, 2, 2)
    assert "ConnectionError('reset')" in caplog.text


@pytest.mark.parametrize("seeds", [1, 100])
def test_a_broken_function_stops_the_crawl_before_nodes_are_parked(seeds, monkeypatch):
    monkeypatch.setattr(loop, "FAILING_TRIES", 2)
    session = local(200, range(seeds))
    with pytest.raises(ZeroDivisionError):
        crawl(session, lambda node: 1 / 0)
    info = session.info()
    assert (info.spent, info.leased, info.parked) == (0, 0, 0)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [(None, "NoneType"), ({}, "target is missing"), ({"node": "other", "target": True}, "same_as")],
)
def test_a_wrong_answer_is_explained(answer, cause):
    with pytest.raises(SourceError, match=cause):
        crawl(local(), lambda node: answer)


def test_a_refused_observation_does_not_cost_the_others():
    async def fetch(node):
        return {"target": True, "in_neighbors": ["x"] if node == "2" else None}

    session = local(seeds=[1, 2, 3])
    with pytest.raises(InvalidInput, match=r"'2'.*undirected"):
        crawl(session, fetch)
    assert (session.info().found, session.info().leased) == (2, 0)


@pytest.mark.parametrize("workers", [1, 4])
@pytest.mark.parametrize("stop", [KeyboardInterrupt, SourceError])
def test_stopping_keeps_the_reports_and_frees_the_leases(client, stop, workers):
    session, never = client.create(30, [1], strategy="bfs"), threading.Event()

    def fetch(node):
        if node == "3" and stop is SourceError:
            raise SourceError("bad key")
        if node == "3":
            os.kill(os.getpid(), signal.SIGINT)
        if node == "3" or (node == "2" and workers > 1):
            never.wait(60)
        return tree(node)

    with pytest.raises(stop):
        crawl(session, fetch, workers)
    info = session.info()
    never.set()
    assert info.leased == 0 and info.spent in ((1, 2) if workers == 1 else (1,))


def test_it_outlives_a_killed_server(tmp_path):
    fetched, restarts = [], []
    with Server(tmp_path / "harvest.db") as server, Client(server.url) as client:

        def fetch(node):
            fetched.append(node)
            if node == "9":
                server.kill()
                restarts.append(server.start(wait=False))
            return tree(node)

        session = client.create(40, [1], strategy="bfs")
        assert crawl(session, fetch, workers=4).spent == 40
        assert restarts and sorted(fetched) == sorted(step.node for step in session.history().items)
