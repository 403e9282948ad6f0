"""Whatever the calls, any prefix of the log replays to the state that the session had then."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harvest import InvalidInput, Session
from harvest.engine import events, views
from harvest.features import Feature
from tests.engine.campaigns import Clock

node = st.sampled_from("abcdefghijkl")
nodes = st.lists(node, max_size=4)
links = st.lists(
    node | st.fixed_dictionaries({"node": node, "text": st.sampled_from(["x", "y z"])}), max_size=5
)
finding = st.fixed_dictionaries({"target": st.booleans(), "neighbors": links})
answer = st.one_of(
    finding,
    st.builds(lambda found, other: found | {"same_as": other}, finding, node),
    st.just({"outcome": "gone"}),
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
    st.tuples(st.just("sleep"), st.sampled_from([1, 200, 400])),
)


def perform(session, clock, name, argument):
    if name == "sleep":
        clock.now += argument
    elif name == "update":
        session.update(**argument)
    elif name == "fetch":
        session.report([{"node": pick.node, **argument} for pick in session.next().picks])
    else:
        with suppress(InvalidInput):
            getattr(session, name)(argument)


def picture(session):
    state, snapshot = session.state, views.snapshot(session.state)
    return (
        session.info(),
        session.nodes(),
        session.history(),
        sorted(candidate.node for candidate in session.frontier().items),
        sorted((snapshot.ids[one], snapshot.ids[other]) for one, other in snapshot.edges),
        dict(state.leases.live),
        dict(state.leases.waiting),
        {name: np.asarray(value).tolist() for name, value in vars(state.policy.bandit).items()},
    )


def check_leases_and_features(session, before):
    info, state = session.info(), session.state
    if set(state.leases.live) - before:
        assert info.spent + info.leased <= info.budget
    assert not any(learner.failures for learner in info.learners)
    graph = state.graph
    assert graph.open_count == graph.open.sum()
    for candidate in session.frontier().items:
        assert not (state.record(candidate.node) or candidate.node in state.leases.live)
        # The running sums agree with a count from scratch, through every merge and correction.
        vertex = graph.ids.find(candidate.node)
        around = set(graph.neighbors(vertex).tolist())
        assert candidate.target_neighbors == sum(state.records[each].target for each in around)
        triangles = sum(len(around.intersection(graph.neighbors(each).tolist())) for each in around) / 2
        (row,) = state.policy.evidence.features(np.array([vertex], np.int32))
        assert np.expm1(row[Feature.TRIANGLES]) == pytest.approx(triangles, abs=1e-3)


@settings(max_examples=150)
@given(st.lists(call, min_size=10, max_size=40), st.booleans(), st.sampled_from(["d3ts", "exp4p"]))
def test_any_prefix_of_the_log_replays_to_the_live_state(calls, directed, bandit):
    clock, log, moments = Clock(), [], []
    session = Session(
        20,
        ["a", "b"],
        strategy={"bandit": bandit, "learners": ["mod", "logistic", "random_forest"]},
        directed=directed,
        random_seed=0,
        clock=clock,
        journal=lambda event: log.append(events.encode(event)),
    )
    for name, argument in calls:
        leased = set(session.state.leases.live)
        perform(session, clock, name, argument)
        check_leases_and_features(session, leased)
        moments.append((len(log), clock.now, picture(session)))
    follower = Session.replay([events.decode(log[0])], id=session.id, clock=clock)
    for length, clock.now, expected in moments:
        follower.catch_up(map(events.decode, log[follower.version : length]))
        assert picture(follower) == expected
    assert picture(Session.replay(map(events.decode, log), id=session.id, clock=clock)) == expected


def test_a_log_from_a_newer_release_is_refused():
    log = []
    Session(1, journal=log.append)
    with pytest.raises(InvalidInput, match="newer"):
        Session.replay([log[0].model_copy(update={"format": events.FORMAT + 1})])
