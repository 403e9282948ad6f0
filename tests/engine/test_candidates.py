"""Candidates, and whose links are followed."""

import pytest

from harvest import InvalidInput, Session, wire
from tests.engine.campaigns import counts, lines, offered, picked, report, star

PAPER = {"node": "W42", "text": "Title\n\nAbstract", "attributes": {"year": 2009}, "neighbors": ["W7", "W9"]}


def test_what_a_candidate_brings_stays_with_it(new):
    session = new(10, ["W42"], follow="none")
    assert session.add_candidates(["bare", 7, PAPER]).changed == ["bare", "7", "W42"]
    assert session.add_candidates([PAPER, "bare"]).unchanged == ["W42", "bare"]
    assert (session.node("W42").outcome, session.node("W42").text) == ("seen", PAPER["text"])
    assert picked(session) == ["W42"] and report(session, "W42") == "recorded"
    assert lines(session)["W42"].items() >= (PAPER | {"degree": 2, "learner": "seed"}).items()
    assert session.add_candidates([PAPER]).unchanged == ["W42"]
    assert sorted(picked(session, 9)) == ["7", "bare"] and counts(session, "candidates", "spent") == (3, 1)


def test_a_candidates_text_replaces_a_hint_and_its_attributes_join(new):
    session = star([{"node": "a", "text": "link", "attributes": {"year": 1, "venue": "x"}}], new=new)
    session.add_candidates([{"node": "a", "text": "own"}, {"node": "a", "attributes": {"year": 2}}])
    report(session, "a", attributes={"doi": "d"})
    assert (session.node("a").text, session.info().candidates) == ("own", 1)
    assert session.node("a").attributes == {"year": 2, "venue": "x", "doi": "d"}


def test_any_number_are_sent_in_portions_and_one_bad_one_refuses_all(new, monkeypatch):
    monkeypatch.setattr(wire.requests, "PORTION_BYTES", 10_000)
    session, pool = new(10), [{"node": number, "text": "word"} for number in range(2500)]
    for bad, place in ({"node": ""}, "node"), ({"node": "x", "in_neighbors": [1.5]}, "in_neighbors"):
        with pytest.raises(InvalidInput, match=rf"candidates\[2500\].{place}"):
            session.add_candidates([*pool, bad])
    assert session.info().known == 0
    assert len(session.add_candidates(iter(pool)).changed) == session.info().frontier == 2500


def test_a_survey_takes_no_candidates():
    with pytest.raises(InvalidInput, match="a survey"):
        Session(5, mode="survey").add_candidates(["a"])


def test_an_excluded_candidate_stays_excluded():
    session = star([])
    session.exclude(["a"])
    session.add_candidates(["a", "b"])
    assert picked(session, 5) == ["b"]


def test_a_candidate_that_redirects_hands_on_what_it_brought():
    session = star([], follow="none")
    session.add_candidates([PAPER])
    report(session, *picked(session), same_as="W1")
    assert lines(session)["W1"].items() >= (PAPER | {"node": "W1", "aliases": ["W42"], "degree": 2}).items()
    assert session.add_candidates([PAPER]).unchanged == ["W42"] and session.next().status == "exhausted"


def test_the_frontiers_export_is_a_pool_for_another_session(new):
    session, other = new(10, follow="none"), new(10, follow="none")
    session.add_candidates([PAPER])
    (line,) = lines(session, frontier=True).values()
    with pytest.raises(InvalidInput, match="add it as a candidate"):
        other.observe(line)
    other.add_candidates([line])
    assert lines(other, frontier=True) == {"W42": line}


def test_follow_says_whose_links_and_pages_are_on_offer(new):
    session = new(10, ["seed"], follow="none", directed=True)
    session.add_candidates([{"node": "pooled", "neighbors": ["cited"]}])
    report(session, "hit", True, ["child", "shared"], in_neighbors=["citing"], more="2")
    report(session, "miss", False, ["stray", "shared"], more="2")
    always, of_targets = {"seed", "pooled"}, {"child", "shared", "citing", "hit"}
    for follow, more in (
        ("none", set()),
        ("all", of_targets | {"stray", "cited", "miss"}),
        ("targets", of_targets),
    ):
        info = session.update(follow=follow)
        assert set(offered(session)) == always | more and info.frontier + info.pages == len(always | more)
    session.relabel({"hit": False, "miss": True})
    assert set(picked(session, 9)) == always | {"stray", "shared", "miss"}


def test_links_that_are_not_followed_are_still_evidence():
    session = star(["cited"], follow="none", strategy="mod")
    session.add_candidates([*map(str, range(20)), "cited", *map(str, range(20, 40))])
    assert picked(session) == ["cited"]


def test_an_id_that_turns_out_to_be_a_target_has_its_links_followed():
    session = star([], follow="targets")
    session.observe({"node": "alias", "outcome": "unlabelled", "neighbors": ["a"]})
    assert not offered(session)
    session.observe({"node": "alias", "outcome": "unlabelled", "same_as": "hub"})
    assert picked(session) == ["a"]
