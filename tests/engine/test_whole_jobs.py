"""Two real jobs over HTTP, each through a kill of the server."""

import gzip
import json
from collections import Counter

import pytest

from benchmarks.tasks import graph
from harvest import Client, SourcePaused, crawl
from harvest.client.clients import every
from tests.servers import Server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("jobs") / "harvest.db") as started:
        yield started


def test_a_paged_rate_limited_crawl_pays_for_nothing_twice(server, data):
    task = json.loads((data / "real-tasks.json").read_text())["paged"][0]
    source, calls, paid, first = graph(task["graph"], task["target"]), [], Counter(), server.process

    async def fetch(node, cursor=None):
        calls.append(node)
        if len(calls) == 150:
            server.kill()
            server.start(wait=False)
        if len(calls) % 25 == 0:
            raise SourcePaused("the quota is used up", 0.01)
        paid[node, cursor] += 1
        return source.fetch_paged(node, cursor, size=5)

    with Client(server.url) as client:
        session = client.create(300, task["starts"][:1], encoder=None, random_seed=0)
        info = crawl(session, fetch, workers=4)
        steps, nodes = list(every(session.history)), list(every(session.nodes))
    assert first.poll() is not None and (info.status, info.spent) == ("budget_spent", 300)
    assert paid == Counter((step.node, step.cursor) for step in steps) and set(paid.values()) == {1}
    assert any(cursor not in (None, "0") for _, cursor in paid)
    for node in nodes:
        pages = sum(name == node.node for name, cursor in paid if cursor)
        assert node.complete == (5 * pages >= len(source.fetch(node.node).neighbors))
    assert info.found > 5 * source.targets.mean() * info.spent


def test_a_review_is_screened_with_labels_that_come_late(server, data):
    with gzip.open(data / "reviews/Donners_2021.jsonl.gz") as file:
        works = {work["id"]: work for work in map(json.loads, file)}
    included = {node for node, work in works.items() if work["included"]}
    seeds = [min(included), min(works.keys() - included)]

    def candidate(work):
        text = f"{work['title']}\n\n{' '.join(work.get('abstract_inverted_index') or ())}"
        return {"node": work["id"], "text": text, "neighbors": work["referenced_works"]}

    with Client(server.url) as client:
        session, read = client.create(len(works), seeds, follow="none", encoder=None, random_seed=0), []
        assert len(session.add_candidates(map(candidate, works.values())).changed) == len(works)
        while picks := session.next(6).picks:
            session.report([{"node": pick.node, "outcome": "unlabelled"} for pick in picks])
            if len(read) == 30:
                server.restart()
            waiting = [node.node for node in session.nodes(outcome="unlabelled").items]
            session.relabel({node: node in included for node in waiting}, by="screener")
            read += waiting
        hits = session.nodes(target=True).items
    assert sorted(read) == sorted(works) and {hit.node for hit in hits} == included
    assert all(hit.by == "screener" and hit.text.startswith(works[hit.node]["title"]) for hit in hits)
    # In a random order, a third of the pool would hold a third of them.
    assert len(included.intersection(read[: len(read) // 3])) > 2 / 3 * len(included)
