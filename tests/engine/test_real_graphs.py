"""The published yields, on the graphs that they were published for."""

from statistics import mean

import pytest

from benchmarks.tasks import graph, tasks
from harvest import Client
from harvest.simulation import replay
from tests.servers import Server

pytestmark = pytest.mark.usefixtures("data")


def task(name):
    found = next(task for task in tasks("blind") if task["graph"] == name)
    return graph(name, found["target"]), found["budget"], found["starts"], found["found"]["d3ts"]


@pytest.mark.parametrize(("name", "published"), [("citeseer-nips", 840), ("dbpedia-places", 460)])
def test_the_paper_preset_finds_as_many_as_the_paper(name, published):
    labelled, budget, starts, _ = task(name)
    runs = [replay(labelled, "paper", budget, start, random_seed=seed) for seed, start in enumerate(starts)]
    assert mean(run.found for run in runs) >= published


def test_the_default_finds_more_than_d3ts():
    labelled, budget, starts, d3ts = task("dbpedia-places")
    assert mean(replay(labelled, "default", budget, start).found for start in starts) > 1.05 * d3ts


def test_a_server_makes_the_same_picks_as_the_library(tmp_path):
    labelled, budget, (start, *_), _ = task("citeseer-nips")
    with Server(tmp_path / "harvest.db") as server, Client(server.url) as client:
        session, nodes = client.create(budget, [start], strategy="paper", random_seed=0), []
        batch = session.next()
        while batch.picks:
            nodes.append(batch.picks[0].node)
            batch = session.report([labelled.fetch(nodes[-1])], next=1).next
    assert nodes == replay(labelled, "paper", budget, start).nodes
