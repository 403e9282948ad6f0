import random
from xml.etree import ElementTree

import pytest
from sklearn.metrics import cohen_kappa_score

from harvest import Session
from harvest.review import screening
from harvest.review.records import screened_nodes
from harvest.review.report import WRITERS, review_report


def screened(answers, by="Ann"):
    """A session whose pool has five more records than this screener has decided."""
    session = Session(1000, strategy="bfs", follow="none", encoder=None)
    session.add_candidates([{"node": n, "text": f"Paper {n}"} for n in range(len(answers) + 5)])
    for answer in answers:
        [pick] = session.next().picks
        reason = "<b>Mice</b> | \x07" if by and not answer else None
        session.observe({"node": pick.node, "target": answer, "by": by, "reason": reason})
    return session


@pytest.mark.parametrize("first", ["Ann", None])
def test_a_second_screener_gives_conflicts_and_kappa(first):
    draw = random.Random(1)
    session = screened([draw.random() < 0.3 for _ in range(60)], first)
    nodes = screening.for_second_screener(session, "Bo")
    assert [node.step for node in nodes] != sorted(node.step for node in nodes)
    answers = [node.target ^ (draw.random() < 0.2) for node in nodes]
    for node, answer in zip(nodes, answers, strict=True):
        screening.decide(session, node.node, answer, "Bo")
    disputed = {node.node for node, answer in zip(nodes, answers, strict=True) if node.target != answer}
    assert {node.node for node in screening.conflicts(session)} == disputed
    assert not screening.for_second_screener(session, "Bo")
    assert review_report(session).databases.undecided == len(disputed)

    for node in disputed:
        screening.settle(session, node, True, "Bo")
    [agreement] = screening.agreements(screened_nodes(session))
    assert agreement.kappa == pytest.approx(cohen_kappa_score([node.target for node in nodes], answers))
    assert not screening.conflicts(session) and all(session.node(node).target for node in disputed)


def test_a_sample_stays_the_same_and_kappa_may_be_undefined():
    session = screened([False] * 20)
    sample = screening.for_second_screener(session, "Bo", 5)
    screening.decide(session, sample[0].node, False, "Bo")
    assert screening.for_second_screener(session, "Bo", 5) == sample[1:]
    assert review_report(session).agreements[0].kappa is None


def test_the_documents_show_the_counts_and_keep_text_as_text():
    session = screened([True, False, True, False, False, False])
    report = review_report(session)
    assert f"(p = {session.estimate_remaining().test.p_value:.3f})" in WRITERS["md"](report)
    diagram = " ".join(" ".join(ElementTree.fromstring(WRITERS["svg"](report)).itertext()).split())
    for box in (
        "identified (n = 11)",
        "Not screened (n = 5)",
        "Records screened (n = 6)",
        "retrieval (n = 2)",
    ):
        assert box in diagram
    assert "<b>mice</b> | (n = 4)" in diagram and "other methods" not in diagram
    assert "<b>" not in WRITERS["html"](report) and r"\<b>mice\</b> \|" in WRITERS["md"](report)
    assert report.stopping.since_last_inclusion == 3
