"""What reports, corrections and steering do to a session."""

import numpy as np
import pytest

from harvest import InvalidInput, Observation, Session
from harvest.wire.observations import PROVENANCE
from tests.engine.campaigns import advance, counts, lines, offered, picked, report, star


def test_numpys_values_mean_what_pythons_do():
    def stored(number, flag, real, links):
        attributes = {"number": number, "flag": flag, "real": real}
        seen = Observation(node=number, target=flag, degree=number, attributes=attributes, neighbors=links)
        return seen.model_dump_json()

    assert stored(np.int64(7), np.True_, np.float32(0.5), np.arange(3)) == stored(7, True, 0.5, [0, 1, 2])


def test_ids_are_opaque():
    ids = ["a/b?c#d%2F+e", "图", "x" * 2083, 9007199254740993, 9007199254740992, "007", "7"]
    session = star([*ids, 7])
    assert sorted(picked(session, 20)) == sorted(map(str, ids))


@pytest.mark.parametrize(
    ("fields", "place"),
    [
        ({"node": 1.5}, "node"),
        ({"node": True}, "node"),
        ({"node": ""}, "node"),
        ({"neighbors": ["ok", "\ud800"]}, r"neighbors\[1\]"),
        ({"neighbors": [{"node": "a\0"}]}, r"neighbors\[0\].node"),
        ({"attributes": {"year": float("nan")}}, "attributes.year"),
        ({"in_neighbors": ["z"]}, "in_neighbors"),
        ({"colour": "red"}, "colour"),
        ({"target": None}, "target is missing"),
        ({"target": None, "outcome": "retry", "node": "stranger"}, "outcome"),
    ],
)
def test_one_bad_item_refuses_the_whole_report(fields, place):
    session = star(["a", "b"])
    picked(session, 2)
    before = session.info()
    with pytest.raises(InvalidInput, match=rf"observations\[1\].*{place}"):
        session.report([{"node": "a", "target": True}, {"node": "b", "target": True} | fields])
    assert session.info() == before


def test_a_node_that_turns_out_to_be_a_known_hit_merges_with_it():
    session = star(["alias"])
    assert report(session, *picked(session), neighbors=["new"], same_as="hub") == "recorded"
    assert counts(session, "spent", "found", "leased") == (2, 1, 0)
    assert [(node.node, node.aliases) for node in session.nodes().items] == [("hub", ["alias"])]
    (pick,) = session.next(5).picks
    assert (pick.node, pick.via) == ("new", "hub")
    report(session, "new", neighbors=["alias"])
    assert session.next().status == "exhausted"


def test_the_id_that_a_fetch_led_to_is_not_fetched_again():
    session = star(["short"])
    report(session, *picked(session), same_as="long", neighbors=["next"])
    report(session, *picked(session), neighbors=["long", "short"])
    assert counts(session, "spent", "found", "status") == (3, 3, "exhausted")


def test_gone_nodes_cost_a_query_and_teach_nothing():
    session = star(range(38))
    for node in picked(session, 38):
        session.observe(
            {"node": node, "outcome": "gone"} if int(node) < 2 else {"node": node, "target": False}
        )
    assert counts(session, "spent", "gone", "status") == (39, 2, "exhausted")
    assert {node.node for node in session.nodes(outcome="gone").items} == {"0", "1"}
    assert session.core.policy.evidence.examples == 37


def test_earlier_knowledge_is_expanded_but_not_counted():
    session = Session(10)
    assert report(session, "known", neighbors=["a"]) == "imported"
    assert counts(session, "spent", "found", "imported") == (0, 0, 1)
    assert picked(session, 5) == ["a"]


def test_a_correction_moves_the_counts_but_not_the_history(network):
    session = Session(100, network.draw_starts(1), random_seed=0)
    tenth = advance(session, network.fetch, 50)[9].node
    was, (spent, found), history = (
        network.fetch(tenth).target,
        counts(session, "spent", "found"),
        session.history(),
    )
    assert session.relabel({tenth: not was}).changed == [tenth]
    assert counts(session, "spent", "found") == (spent, found + (-1 if was else 1))
    assert sum(learner.hits for learner in session.info().learners) == session.info().found - 1
    assert session.history() == history
    assert (tenth in {node.node for node in session.nodes(target=True).items}) != was


def test_picks_follow_a_correction():
    session = Session(10, random_seed=0)
    report(session, "left", True, ["l1", "l2"])
    report(session, "right", False, ["r1", "r2"])
    session.relabel({"left": False, "right": True})
    assert sorted(picked(session, 2)) == ["r1", "r2"]
    with pytest.raises(InvalidInput, match="no label to correct"):
        session.relabel({"l1": True})


def test_an_exclusion_holds_before_a_node_is_seen():
    session = star(["a", "b"])
    assert session.exclude(["b", "later", "hub"]).unchanged == ["hub"]
    report(session, *picked(session, 5), neighbors=["later"])
    assert session.next().status == "exhausted"


def test_added_seeds_come_first_on_the_frontier_and_in_the_picks():
    session = star(["a", "b"])
    assert session.add_seeds(["s1", "s2", "hub"]).unchanged == ["hub"]
    first = session.frontier(limit=3)
    listed = first.items + session.frontier(cursor=first.next_cursor).items
    assert [(each.node, each.learner, each.score) for each in listed[:2]] == [
        ("s1", "seed", None),
        ("s2", "seed", None),
    ]
    assert {(each.node, each.via, each.target_neighbors) for each in listed[2:]} == {
        ("a", "hub", 1),
        ("b", "hub", 1),
    }
    assert picked(session, 2) == ["s1", "s2"]


def test_two_fetched_nodes_that_merge_leave_sound_features_beside_them():
    session = Session(10, ["middle"], random_seed=0)
    picked(session)
    report(session, "end", neighbors=["open"])
    report(session, "start", same_as="middle", neighbors=["open", "end"])
    report(session, "middle", same_as="end")
    (pick,) = session.next().picks
    assert pick.node == "open" and not any(learner.failures for learner in session.info().learners)


def test_repeats_of_a_link_take_no_room():
    def size(repeats):
        session = star(range(4096))
        report(session, "new", neighbors=["hub"] * repeats)
        return session.core.nbytes

    assert size(1000) == size(1)


@pytest.mark.parametrize("link", [7, {"node": 7}])
def test_an_observation_that_was_changed_after_it_was_built_cannot_half_apply(link):
    session = star(["a"])
    observation = Observation(node=picked(session)[0], target=True)
    observation.neighbors.append(link)
    with pytest.raises(InvalidInput, match=r"observations\[0\]"):
        session.observe(observation)
    assert counts(session, "spent", "leased") == (1, 1)
    observation.neighbors = [link]
    session.observe(observation)
    assert picked(session) == ["7"]


def test_a_further_report_adds_what_is_new_at_no_cost(new):
    session = star(["b"], new=new)
    first = {"text": "old", "attributes": {"year": 2008, "venue": "x"}}
    second = {"neighbors": ["c", "d"], "text": "new", "attributes": {"year": 2009}}
    statuses = [report(session, "hub", **fields) for fields in (first, second, second, first)]
    assert statuses == ["extended", "extended", "duplicate", "duplicate"]
    hub = session.node("hub")
    assert (hub.text, hub.attributes, hub.degree) == ("new", {"year": 2009, "venue": "x"}, 3)
    assert report(session, "hub", False, ["e"]) == "conflict"
    assert offered(session) == ["b", "c", "d", "e"] and counts(session, "spent", "found") == (1, 1)
    assert [report(session, "hub", neighbors=["f"], cost=3) for _ in range(2)] == ["extended", "duplicate"]
    assert counts(session, "spent", "fetched") == (4, 1)


def test_a_node_keeps_its_first_hint_whatever_follows_in_the_list():
    session = star([{"node": "a", "text": "first"}, {"node": "a", "text": "second"}, {"node": "a"}])
    assert session.node("a").text == "first"


def test_a_gone_node_is_tried_again_as_a_seed(new):
    session = star(["a"], new=new)
    for outcome in ({"outcome": "gone", "reason": "404"}, {"outcome": "gone"}, {"target": True}):
        assert session.observe({"node": picked(session)[0], **outcome}).status == "recorded"
        assert session.next().status == "exhausted"
        assert session.node("a").reason == ("404" if "outcome" in outcome else None)
        assert bool(session.add_seeds(["a"]).changed) == ("outcome" in outcome)
    assert counts(session, "spent", "fetched", "found", "gone") == (4, 2, 2, 0)
    assert (session.node("a").step, session.node("a").cost) == (4, 3)


def test_a_gone_node_may_turn_up_under_another_id():
    session = star(["old"])
    session.observe({"node": picked(session)[0], "outcome": "gone"})
    session.add_seeds(["old"])
    report(session, *picked(session), same_as="new")
    assert counts(session, "found", "gone", "status") == (2, 0, "exhausted")
    assert (session.node("old").node, session.node("new").aliases, session.node("new").cost) == (
        "new",
        ["old"],
        2,
    )


def test_a_fetched_node_can_go_and_come_back(new):
    session = star(["a"], new=new)
    report(session, "hub", more="2")
    gone = {"node": "hub", "outcome": "gone"}
    assert [session.observe(gone).status for _ in range(2)] == ["recorded", "duplicate"]
    assert counts(session, "spent", "found", "gone") == (1, 1, 1) and offered(session) == ["a"]
    session.add_seeds(["hub"])
    (pick,) = session.next().picks
    assert (pick.node, pick.cursor, report(session, "hub")) == ("hub", None, "recorded")
    assert counts(session, "spent", "found", "gone", "pages") == (2, 1, 0, 1)


def test_links_keep_their_direction_and_nodes_their_parents(new):
    session = new(10, directed=True)
    report(session, "a", neighbors=["x"], in_neighbors=["y"])
    report(session, "b", neighbors=["y"], in_neighbors=["x", "a"])
    report(session, "x", neighbors=["a"])
    report(session, "late", neighbors=["x"])
    assert [session.node(node).parents for node in "axy"] == [[], ["a", "b"], ["a", "b"]]
    links = {node: (line["neighbors"], line.get("in_neighbors")) for node, line in lines(session).items()}
    assert links == {
        "a": (["x", "b"], ["x", "y"]),
        "b": (["y"], ["x", "a"]),
        "x": (["a", "b"], None),
        "late": (["x"], None),
    }


def test_a_merged_parent_stays_a_parent():
    session = star(["fetched", "waiting"])
    report(session, "fetched")
    report(session, "twin")
    report(session, "hub", same_as="twin")
    assert session.node("fetched").parents == session.node("waiting").parents == ["twin"]


@pytest.mark.parametrize("directed", [False, True])
def test_a_line_of_the_export_is_an_observation(new, directed):
    session = star(["gone", "later", "paged", "capped", "counted", "seen"], new=new, directed=directed)
    session.release(set(picked(session, 6)) & {"seen"})
    session.observe({"node": "gone", "outcome": "gone", "text": "moved", "by": "crawler", "reason": "404"})
    session.observe({"node": "later", "outcome": "unlabelled", "neighbors": ["hub"], "attributes": {"n": 1}})
    for node, fields in {
        "paged": {"more": "2", "cost": 3, "by": "ann", "reason": "fits", "text": "Title"},
        "capped": {"complete": False, "in_neighbors": ["seen"] if directed else None},
        "counted": {"degree": 50, "same_as": "alias"},
    }.items():
        report(session, node, neighbors=["hub"], **fields)
    exported, copy = lines(session), new(10, directed=directed)
    assert {each.status for each in session.report(list(exported.values())).results} == {"duplicate"}
    assert {each.status for each in copy.report(list(exported.values())).results} == {"imported"}
    for node, line in lines(copy).items():
        assert {name for name in line if line[name] != exported[node][name]} <= PROVENANCE
    assert [node for node, line in exported.items() if not line["complete"]] == ["paged", "capped", "alias"]
    assert counts(copy, "spent", "imported", "pages") == (0, 6, 1) and exported["paged"]["cost"] == 3


@pytest.mark.parametrize(
    "call",
    [
        lambda session, text: report(session, "a", text=text),
        lambda session, text: report(session, "a", neighbors=[{"node": "b", "text": text}]),
        lambda session, text: report(session, "a", attributes={"title": text}),
        lambda session, text: report(session, "a", attributes={text: 1}),
        lambda session, text: report(session, "a", more=text),
        lambda session, text: session.add_candidates([{"node": "a", "text": text}]),
        lambda session, text: session.relabel({"a": True}, reason=text),
        lambda session, text: session.update(topic=text),
        lambda session, text: session.nodes(search=text),
    ],
)
def test_half_an_emoji_is_named(new, call):
    with pytest.raises(InvalidInput, match="lone surrogate") as refusal:
        call(new(1), "cut \ud83d")
    assert str(refusal.value).encode()
