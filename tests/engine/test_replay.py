"""Whatever the calls, any prefix of the log replays to the state that the session had then."""

import gzip
import io
import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harvest import InvalidInput, Session
from harvest.engine import events
from harvest.features import Feature
from tests.engine.campaigns import Clock
from tests.service.test_frozen import as_of_then

node = st.sampled_from("abcdefghijkl")
nodes = st.lists(node, max_size=4)
links = st.lists(
    node | st.fixed_dictionaries({"node": node, "text": st.sampled_from(["x", "y z"])}), max_size=5
)
cursor = st.sampled_from(["p1", "p2", "p3"])
label = st.fixed_dictionaries({"target": st.booleans()}, optional={"by": st.sampled_from(["one", "two"])})
finding = st.builds(
    dict.__or__,
    label | st.just({"outcome": "unlabelled"}),
    st.fixed_dictionaries(
        {"neighbors": links},
        optional={"more": cursor, "text": st.sampled_from("tu"), "complete": st.just(False)},
    ),
)
answer = st.one_of(
    finding,
    st.builds(lambda found, other: found | {"same_as": other}, finding, node),
    st.builds(lambda found, page: found | {"cursor": page, "cost": 2}, finding, cursor),
    st.fixed_dictionaries({"outcome": st.just("gone")}, optional={"cursor": cursor}),
    st.just({"outcome": "retry"}),
)
observation = st.builds(lambda node, fields: {"node": node, **fields}, node, answer)
call = st.one_of(
    st.tuples(st.just("next"), st.integers(1, 4)),
    st.tuples(st.just("fetch"), answer),
    st.tuples(st.just("report"), st.lists(observation, max_size=3)),
    st.tuples(st.sampled_from(["renew", "release", "exclude", "add_seeds"]), nodes),
    st.tuples(st.just("relabel"), st.dictionaries(node, st.booleans(), max_size=1)),
    st.tuples(
        st.just("update"), st.fixed_dictionaries({"budget": st.integers(0, 30), "paused": st.booleans()})
    ),
    st.tuples(
        st.just("update"), st.fixed_dictionaries({"follow": st.sampled_from(["all", "targets", "none"])})
    ),
    st.tuples(
        st.just("add_candidates"),
        st.lists(st.fixed_dictionaries({"node": node, "neighbors": links}), max_size=3),
    ),
    st.tuples(st.just("sleep"), st.sampled_from([1, 200, 400])),
)


def perform(session, clock, name, argument):
    if name == "sleep":
        clock.now += argument
    elif name == "update":
        session.update(**argument)
    elif name == "fetch":
        for pick in session.next().picks:
            seen = argument | {"node": pick.node, "cursor": pick.cursor}
            session.observe(seen | {"same_as": None} if pick.cursor else seen)
    else:
        with suppress(InvalidInput):
            getattr(session, name)(argument)


def picture(session):
    state, exported = session.core.state, io.BytesIO()
    session.export(exported, "jsonl")
    return (
        session.info(),
        session.nodes(),
        session.history(),
        sorted(candidate.node for candidate in session.frontier().items),
        exported.getvalue(),
        dict(state.leases.live),
        dict(state.leases.waiting),
        {name: np.asarray(value).tolist() for name, value in vars(session.core.policy.bandit).items()},
    )


def check_leases_and_features(session, before):
    info, state = session.info(), session.core.state
    if set(state.leases.live) - before:
        assert info.spent + info.leased <= info.budget
    assert not any(learner.failures for learner in info.learners)
    graph, offered = state.graph, session.frontier().items
    assert (state.frontier.count, state.frontier.page_count) == (
        state.frontier.open.sum(),
        state.frontier.pages.sum(),
    )
    waiting = [node for node, until in state.leases.waiting.items() if until > session.core.time()]
    assert info.frontier + info.pages == len(offered) + sum(bool(state.on_offer(node)) for node in waiting)
    steps, nodes = session.history().items, session.nodes().items
    assert info.spent == sum(step.cost for step in steps) == sum(node.cost for node in nodes)
    assert info.found <= info.fetched <= len(steps)
    assert (info.unlabelled, info.gone, info.conflicts) == tuple(
        len(session.nodes(**wanted).items)
        for wanted in ({"outcome": "unlabelled"}, {"outcome": "gone"}, {"conflict": True})
    )
    assert not any(state.pages_read.has(graph.ids.find(each.node), each.cursor) for each in offered)
    if info.status in ("ready", "exhausted"):
        assert bool(offered) == (info.status == "ready")
    for vertex, node in enumerate(graph.ids.first(len(graph))):
        expected = None if state.leases.holds(node) else state.on_offer(node)
        assert (state.frontier.open[vertex], state.frontier.pages[vertex]) == (
            expected == "fetch",
            expected == "page",
        )
    for vertex in np.flatnonzero(state.frontier.open & ~graph.fetched):
        # The running sums agree with a count from scratch, through every merge and correction.
        around = {each for each in graph.neighbors(vertex).tolist() if graph.fetched[each]}
        triangles = sum(len(around.intersection(graph.neighbors(each).tolist())) for each in around) / 2
        (row,) = session.core.policy.evidence.features(np.array([vertex], np.int32))
        assert np.expm1(row[Feature.TRIANGLES]) == pytest.approx(triangles, abs=1e-3)
        assert np.expm1(row[[Feature.TARGETS, Feature.OTHERS]]).sum() == pytest.approx(len(around), abs=1e-3)


@settings(max_examples=100)
@given(st.lists(call, min_size=10, max_size=40), st.booleans(), st.sampled_from(["d3ts", "exp4p"]))
def test_any_prefix_of_the_log_replays_to_the_live_state(calls, directed, bandit):
    clock, log, moments = Clock(), [], []
    session = Session(
        20,
        ["a", "b"],
        strategy={"bandit": bandit, "learners": ["mod", "logistic", "random_forest"]},
        directed=directed,
        random_seed=0,
        encoder=None,
        clock=clock,
        journal=lambda event: log.append(events.encode(event)),
    )
    for name, argument in calls:
        leased = set(session.core.state.leases.live)
        perform(session, clock, name, argument)
        check_leases_and_features(session, leased)
        moments.append((len(log), clock.now, picture(session)))
    follower = Session.replay([events.decode(log[0])], id=session.id, clock=clock)
    for length, clock.now, expected in moments:
        follower.catch_up(map(events.decode, log[follower.core.version : length]))
        assert picture(follower) == expected
    assert picture(Session.replay(map(events.decode, log), id=session.id, clock=clock)) == expected


@settings(max_examples=50)
@given(st.lists(call, min_size=10, max_size=30))
def test_a_call_whose_journal_raises_changes_nothing(calls):
    def journal(event):
        if failing:
            raise OSError("the disk is full")
        log.append(event)

    clock, log, failing = Clock(), [], False
    session = Session(20, ["a", "b"], strategy="mod", encoder=None, clock=clock, journal=journal)
    for name, argument in calls:
        before, failing = picture(session), name != "sleep"
        if failing:
            with suppress(OSError):
                perform(session, clock, name, argument)
            assert picture(session) == before
        failing = False
        perform(session, clock, name, argument)
    assert picture(Session.replay(log, id=session.id, clock=clock)) == picture(session)


def test_logs_of_release_1_replay_to_what_it_answered():
    """That release wrote these, for random calls on a few nodes, with merges, failures and lapses."""
    for line in gzip.decompress(Path(__file__).with_name("release-1.jsonl.gz").read_bytes()).splitlines():
        then, clock = json.loads(line), Clock()
        clock.now = then.pop("now")
        session = Session.replay(map(events.decode, then.pop("log")), id=then["info"]["id"], clock=clock)
        assert then.pop("frontier") == sorted(each.node for each in session.frontier().items)
        now = {name: getattr(session, name)().model_dump(mode="json") for name in then}
        assert as_of_then(now, then) == then


def test_a_log_from_a_newer_release_is_refused():
    log = []
    Session(1, journal=log.append)
    with pytest.raises(InvalidInput, match="newer"):
        Session.replay([log[0].model_copy(update={"format": events.FORMAT + 1})])
