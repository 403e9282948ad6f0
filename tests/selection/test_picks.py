"""That the picks are good ones, and repeatable."""

import os
import subprocess
import sys

import numpy as np
import pytest

from harvest import Session
from harvest.features import Feature
from harvest.selection import harvester
from harvest.simulation import LabelledGraph, replay
from tests.engine.campaigns import advance, picked, report


def found(graph, strategy, budget=150, **options):
    options = {"encoder": None} | options
    return sum(replay(graph, strategy, budget, start, **options).found for start in graph.draw_starts(5))


@pytest.mark.parametrize("strategy", ["default", "paper"])
@pytest.mark.parametrize("random_seed", range(5))
def test_the_best_node_is_found_at_the_end_of_a_long_list(strategy, random_seed):
    session = Session(4, ["one", "two"], strategy=strategy, random_seed=random_seed)
    picked(session, 2)
    report(session, "one", neighbors=["best"])
    report(session, "two", neighbors=[*range(499), "best"])
    assert picked(session) == ["best"]


def test_the_default_beats_breadth_first_and_hints_add_to_it(network):
    blind = found(network, "default")
    assert found(network, "default", hints=True) > blind > 2 * found(network, "bfs")


def test_a_frontier_too_large_to_rescore_at_once_is_still_ranked(network, monkeypatch):
    whole = found(network, "default")
    monkeypatch.setattr(harvester, "RESCORED", 64)
    assert found(network, "default") > 0.9 * whole


def unstructured(describe):
    """A random graph, whose links say nothing of the labels. A tenth of its nodes are targets."""
    rng = np.random.default_rng(0)
    targets = rng.random(3000) < 0.1
    shown = [describe(target != (rng.random() < 0.02), rng) for target in targets]
    described = {"texts" if isinstance(shown[0], str) else "attributes": shown}
    return LabelledGraph(
        list(map(str, range(3000))), rng.integers(3000, size=(15000, 2)), targets, **described
    )


@pytest.mark.parametrize(
    "describe",
    [
        lambda alike, rng: f"{'Reef' if alike else 'Soil'} study {rng.integers(500)}",
        lambda alike, rng: "珊瑚研究"[: 2 + rng.integers(3)] if alike else "土壤研究",
        lambda alike, rng: {"tags": [f"t{rng.integers(50)}", *["coral"] * int(alike)]},
        lambda alike, rng: {"followers": float(rng.uniform(1, 4) * (1000 if alike else 10))},
    ],
    ids=["words", "unspaced", "tags", "numbers"],
)
def test_hints_of_every_kind_are_learned(describe):
    graph = unstructured(describe)
    assert found(graph, "default", hints=True) > 3 * found(graph, "default")


def test_the_evidence_leaves_out_words_that_every_node_has():
    graph = unstructured(lambda alike, rng: f"a study of {'reef' if alike else 'soil'} {rng.integers(10**9)}")
    session = Session(150, graph.draw_starts(1), random_seed=0, encoder=None)
    advance(session, lambda node: graph.fetch(node, hints=True), 100)
    assert session.frontier(limit=1).items[0].hints == ["reef"]


@pytest.mark.parametrize(("foresight", "parents"), [(0, {"a"}), (0.5, {"a", "b"})])
@pytest.mark.parametrize("counts", [[4], [1, 1, 1, 1]], ids=["at once", "one by one"])
def test_picks_in_flight_spread_over_parents_that_are_nearly_as_good(foresight, parents, counts):
    session = Session(20, ["a", "b"], strategy={"learners": [{"name": "logistic", "foresight": foresight}]})
    for pick, degree in zip(session.next(2).picks, (6, 7), strict=True):
        links = [f"{pick.node}{number}" for number in range(degree)]
        session.observe({"node": pick.node, "target": True, "neighbors": links})
    assert {pick.via for count in counts for pick in session.next(count).picks} == parents


def test_the_direction_of_links_is_learned():
    """Whoever links to a node is a target, and whatever it links to is not."""

    def fetch(node):
        inward, outward = ([f"{node}{kind}{number}" for number in range(2)] for kind in "io")
        return {"node": node, "target": node[-2] == "i", "neighbors": outward, "in_neighbors": inward}

    session = Session(300, ["i0"], directed=True, random_seed=0)
    picks = advance(session, fetch, 300)
    assert np.mean([pick.node[-2] == "i" for pick in picks[200:]]) > 0.8


def test_reading_a_session_does_not_change_its_picks(network):
    def picks(read):
        session = Session(40, network.draw_starts(1), random_seed=0)
        return advance(session, lambda node: (read(session), network.fetch(node, hints=True))[1], 100)

    watched = picks(lambda session: (session.frontier(), session.info(), session.progress()))
    assert [pick.node for pick in watched] == [pick.node for pick in picks(lambda session: None)]


def test_the_picks_depend_on_the_random_seed_and_not_on_the_hash_seed(network):
    script = (
        "from harvest.simulation import generated, replay; graph = generated.citation_network(4000);"
        "print(*replay(graph, 'default', 150, graph.draw_starts(2), hints=True, encoder=None).nodes)"
    )
    here, other = (
        replay(network, "default", 150, network.draw_starts(2), hints=True, random_seed=seed, encoder=None)
        for seed in (0, 1)
    )
    assert here.nodes != other.nodes
    for seed in "12":
        printed = subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        assert printed.decode().split() == here.nodes


def test_promising_links_are_tried_before_any_hit_and_dropped_if_they_mislead():
    def fetch(node):
        links = [{"node": f"{node}{digit}", "promising": digit == 0} for digit in range(10)]
        return {"node": node, "target": len(node) > 3 and node[-1] != "0", "neighbors": links}

    picks = advance(Session(200, ["1"], strategy="logistic", random_seed=0), fetch, 200)
    assert [pick.node for pick in picks[1:4]] == ["10", "100", "1000"]
    picks = advance(Session(200, ["1"], random_seed=0), fetch, 200)
    assert np.mean([pick.node[-1] == "0" for pick in picks[100:]]) < 0.2


def test_hints_are_learned_where_every_link_redirects():
    graph = unstructured(lambda alike, rng: "reef" if alike else "soil")

    def fetch(link):
        page = graph.fetch(link.removeprefix("go/"), hints=True)
        links = [neighbor | {"node": f"go/{neighbor['node']}"} for neighbor in page.neighbors]
        return {"node": link, "same_as": page.node, "target": page.target, "neighbors": links}

    session = Session(150, graph.draw_starts(1), random_seed=0)
    advance(session, fetch, 150)
    assert session.info().found > 50


def test_pages_are_read_where_they_pay_and_left_where_they_do_not():
    """Every node has ten pages. A target's list half of targets; another's, none."""

    def fetch(pick):
        node, page = pick.node, int(pick.cursor or 0)
        if not page:
            return {"node": node, "target": node[-1] == "t", "degree": 200, "more": "1"}
        links = [
            f"{node}.{page}.{number}{'t' if node[-1] == 't' and number % 2 else 'o'}" for number in range(20)
        ]
        return {
            "node": node,
            "cursor": pick.cursor,
            "neighbors": links,
            "more": str(page + 1) if page < 10 else None,
        }

    def pages(strategy):
        session = Session(300, ["t"], strategy=strategy, random_seed=0)
        while picks := session.next().picks:
            session.observe(fetch(picks[0]))
        return [
            step.node[-1] for step in session.history(limit=300).items if step.cursor
        ], session.info().found

    (read, found), (all_read, breadth_first) = pages("default"), pages("bfs")
    assert len(read) < 75 and read.count("o") < len(read) / 4 and found > 100
    assert len(all_read) > 250 and breadth_first < 30


def test_pages_that_cost_nothing_go_first():
    session = Session(30, ["a"], random_seed=0)
    while picks := session.next().picks:
        node, cursor = picks[0].node, picks[0].cursor
        page = {"cursor": cursor, "cost": 0, "neighbors": [node + "x", node + "y"]}
        session.observe({"node": node, **(page if cursor else {"target": False, "more": "1"})})
    assert [bool(step.cursor) for step in session.history().items[:58]] == [False, True] * 29


def test_a_crawl_whose_hits_dry_up_goes_far_away():
    """Only the seed is a target. Each node shows three new ones, and the seed's others."""

    def fetch(node):
        return {"node": node, "target": node == "s", "neighbors": [node + "a", node + "b", node + "c", "s"]}

    def picks(explore):
        return advance(Session(80, ["s"], strategy={"explore": explore}, random_seed=0), fetch, 80)

    plain, exploring = picks(False), picks(True)
    assert "explore" not in {pick.learner for pick in plain + exploring[:21]}
    assert max(len(pick.node) for pick in exploring) > 15 + max(len(pick.node) for pick in exploring[:21])


@pytest.mark.parametrize("topic", [None, "a topic, with no hints to compare it with"])
def test_without_any_lead_a_crawl_looks_near_its_seed_first(topic):
    session = Session(12, ["0"], random_seed=0, topic=topic)
    picks = advance(
        session, lambda node: {"node": node, "target": False, "neighbors": [node + "a", node + "b"]}, 7
    )
    assert [pick.node for pick in picks] == ["0", "0a", "0b", "0aa", "0ab", "0ba", "0bb"]


def test_a_node_without_a_label_counts_as_its_labelled_neighbours_suggest():
    session = Session(9, ["a"], random_seed=0)
    report(session, *picked(session), neighbors=["left", "right"])
    for node in picked(session, 2):
        links = [f"{node} {kind}" for kind in ("new", "known", "also known")]
        session.observe({"node": node, "outcome": "unlabelled", "neighbors": links})
    for side, target in (("left", False), ("right", True)):
        session.report([{"node": f"{side} {kind}", "target": target} for kind in ("known", "also known")])
    evidence, find = session.core.policy.evidence, session.core.state.graph.ids.find
    left, right = (
        evidence.features_of(find(f"{side} new"))[Feature.TARGET_SHARE] for side in ("left", "right")
    )
    assert left < 0.5 < 0.8 < right < 1
    assert picked(session) == ["right new"]
