"""Labels that come later, and labels that differ."""

import io

import networkx
import pytest

from harvest import InvalidInput, Session, crawl
from tests.engine.campaigns import counts, lines, offered, picked, report, star


def unlabelled(session, node, **fields):
    return session.observe({"node": node, "outcome": "unlabelled", **fields}).status


def listed(session, **wanted):
    return [node.node for node in session.nodes(**wanted).items]


def opinions(session, node):
    return [(label.by, label.target) for label in session.node(node).labels]


def test_a_node_is_neither_target_nor_other_until_its_label_comes(new):
    session = new(10, ["a", "b"])
    for node in picked(session, 2):
        assert [unlabelled(session, node, neighbors=["c"]) for _ in range(2)] == ["recorded", "duplicate"]
    assert listed(session, outcome="unlabelled") == ["a", "b"]
    assert listed(session, target=True) == listed(session, target=False) == []
    assert counts(session, "spent", "fetched", "found", "unlabelled") == (2, 2, 0, 2)
    assert [(each.target_neighbors, each.other_neighbors) for each in session.frontier().items] == [(0, 0)]
    assert session.relabel({"a": True}).changed == ["a"] and report(session, "b", False) == "extended"
    assert unlabelled(session, "a") == "duplicate" and unlabelled(session, "a", text="more") == "extended"
    assert counts(session, "spent", "found", "unlabelled") == (2, 1, 0)
    assert [(step.outcome, step.target) for step in session.history().items] == [("unlabelled", None)] * 2


def test_a_late_label_rewards_the_learner_once():
    session = star(["a"], strategy={"learners": ["mod", "bfs"]})
    bandit = session.core.policy.bandit
    unlabelled(session, *picked(session))
    assert bandit.hits.sum() == bandit.misses.sum() == 0
    session.relabel({"a": True})
    session.relabel({"a": True}, by="ann")
    assert (bandit.hits.sum(), bandit.misses.sum()) == (1, 0)
    assert sum(learner.hits for learner in session.info().learners) == 1


def test_a_session_waits_for_labels_that_may_open_links_but_a_lone_crawl_does_not():
    session = Session(10, ["a"], follow="targets")
    assert crawl(session, lambda node: {"outcome": "unlabelled", "neighbors": ["b"]}).status == "wait"
    assert session.next().retry_after > 0
    session.relabel({"a": True})
    assert offered(session) == ["b"]
    session.relabel({"a": False})
    assert session.next().status == "exhausted"


def test_who_and_why_are_kept_with_the_time_and_exported(clock):
    session = Session(10, clock=clock)
    report(session, "a", by="ann", reason="fits")
    unlabelled(session, "b", by="model", reason="unsure")
    report(session, "c")
    assert [report(session, "c", reason="at last") for _ in range(2)] == ["extended", "duplicate"]
    assert session.node("c").labels[-1].reason == "at last"
    assert (session.node("b").by, session.node("b").reason) == ("model", "unsure")
    clock.now += 60
    session.relabel({"b": False}, by="bob", reason="off topic")
    session.export(graphml := io.BytesIO(), "graphml")
    for nodes in lines(session), networkx.parse_graphml(graphml.getvalue()).nodes:
        assert [(nodes[node]["by"], nodes[node]["reason"], nodes[node]["labelled_at"]) for node in "ab"] == [
            ("ann", "fits", "1970-01-01T00:16:40Z"),
            ("bob", "off topic", "1970-01-01T00:17:40Z"),
        ]


@pytest.mark.parametrize("end", [{"by": "cy", "settles": True}, {"by": "ann"}, {}])
def test_two_peoples_labels_are_a_conflict_until_one_is_settled(new, end):
    session = new(10, ["a"])
    report(session, *picked(session), by="ann")
    assert [report(session, "a", False, by="bob") for _ in range(2)] == ["conflict"] * 2
    assert opinions(session, "a") == [("ann", True), ("bob", False)]
    assert listed(session, conflict=True) == ["a"] and counts(session, "conflicts", "found") == (1, 1)
    assert session.relabel({"a": True}, by="ann").unchanged == ["a"]
    assert session.relabel({"a": False}, **end).changed == ["a"]
    assert counts(session, "conflicts", "found") == (0, 0) and len(opinions(session, "a")) == 3


def test_one_call_may_hold_two_peoples_labels_but_not_one_persons_twice():
    session = star([])
    labels = [{"node": "hub", "target": True, "by": "ann"}, {"node": "hub", "target": False}]
    with pytest.raises(InvalidInput, match=r"labels\[1\].node: it is listed twice"):
        session.relabel(labels, by="ann")
    session.relabel(labels, by="bob")
    assert counts(session, "conflicts", "found") == (1, 0)


@pytest.mark.parametrize("survivor", ["unlabelled", "labelled"])
def test_a_merge_keeps_everyones_labels(survivor):
    session = Session(10, ["b"])
    picked(session)
    report(session, "a", by="ann")
    report(session, "a", False, by="bob")
    unlabelled(session, "b") if survivor == "unlabelled" else report(session, "b", by="cy")
    unlabelled(session, "a", same_as="b")
    assert opinions(session, "b") == [
        ("ann", True),
        ("bob", False),
        *[("cy", True)] * (survivor == "labelled"),
    ]
    assert counts(session, "found", "conflicts", "unlabelled") == (1, 1, 0)
