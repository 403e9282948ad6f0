"""The budget, leases and failed fetches."""

from harvest import Session
from tests.engine.campaigns import counts, offered, picked, report, star

LEAVES = [f"n{number}" for number in range(40)]


def test_a_dead_workers_nodes_are_offered_again_and_no_learner_is_blamed(clock):
    session = star(LEAVES[:5], budget=6, clock=clock)
    lost = picked(session, 5)
    assert session.next().status == "wait"
    clock.now += 301
    assert counts(session, "leased", "spent", "frontier", "status") == (0, 1, 5, "ready")
    assert sorted(picked(session, 5)) == sorted(lost)
    assert not any(learner.pulls for learner in session.info().learners)
    assert not session.core.policy.bandit.misses.any()


def test_a_renewed_lease_outlives_the_others(clock):
    session = star(LEAVES[:3], clock=clock)
    slow, *others = picked(session, 3)
    clock.now += 200
    renewal = session.renew([slow, "stranger"])
    assert (renewal.changed, renewal.unchanged) == ([slow], ["stranger"])
    assert renewal.expires_at.timestamp() == clock.now + 300
    clock.now += 200
    assert sorted(picked(session, 3)) == sorted(others)


def test_a_late_report_counts_once(clock):
    session = star(["a"], clock=clock)
    picked(session)
    clock.now += 301
    assert [report(session, "a", label) for label in (True, True, False)] == [
        "recorded",
        "duplicate",
        "conflict",
    ]
    assert counts(session, "spent", "found", "status") == (2, 2, "exhausted")


def test_the_budget_is_hard_and_can_be_raised():
    session = star(LEAVES, budget=15)
    batches = [picked(session, 10) for _ in range(8)]
    assert list(map(len, batches)) == [10, 4, 0, 0, 0, 0, 0, 0]
    for node in {*batches[0], *batches[1]}:
        report(session, node)
    assert counts(session, "spent", "status") == (15, "budget_spent")
    session.update(budget=17)
    assert len(picked(session, 10)) == 2


def test_a_released_node_can_be_held_back(clock):
    session = star(["a"], clock=clock)
    session.release(picked(session))
    session.release(picked(session), retry_after=60)
    batch = session.next()
    assert (batch.status, batch.retry_after) == ("wait", 60)
    clock.now += 60
    assert picked(session) == ["a"]


def test_a_node_that_keeps_failing_costs_nothing_and_is_parked_until_it_is_seeded(clock):
    session = star(["a"], clock=clock)
    waits = []
    while picked(session):
        session.observe({"node": "a", "outcome": "retry"})
        waits.append(session.next().retry_after)
        clock.now += waits[-1] or 0
    assert waits == [1, 2, 4, 8, None]
    assert counts(session, "spent", "parked", "status") == (1, 1, "exhausted")
    assert [node.node for node in session.nodes(outcome="parked").items] == ["a"]
    session.add_seeds(["a"])
    assert picked(session) == ["a"]


def test_nothing_now_differs_from_finished():
    session = Session(10, ["a", "b", "c"])
    assert picked(session, 10) == ["a", "b", "c"]
    report(session, "a")
    report(session, "b")
    batch = session.next()
    assert batch.status == "wait" and batch.retry_after > 0
    report(session, "c")
    assert session.next().status == "exhausted"


def test_a_paused_session_offers_nothing_but_takes_reports():
    session = star(["a", "b"])
    (node,) = picked(session)
    session.update(paused=True)
    assert session.next().status == "paused"
    assert report(session, node) == "recorded"
    session.update(paused=False)
    assert len(picked(session, 5)) == 1


def test_held_seeds_cost_later_picks_nothing_and_keep_their_turn(clock, monkeypatch):
    session = Session(100, LEAVES, clock=clock)
    session.release(picked(session, 30), retry_after=60)
    lookups, find = [], session.core.state.graph.ids.find
    monkeypatch.setattr(session.core.state.graph.ids, "find", lambda node: lookups.append(node) or find(node))
    assert picked(session) == ["n30"] and set(lookups) == {"n30"}
    clock.now += 60
    picks = session.next(31).picks
    assert [(pick.node, pick.learner) for pick in picks] == [(node, "seed") for node in [*LEAVES[:30], "n31"]]


def test_every_view_sees_a_lapse_before_it_is_logged(clock):
    session = Session(10, ["retried", "lapsed", "paged"], clock=clock)
    picked(session, 3)
    report(session, "paged", more="2")
    picked(session)
    session.observe({"node": "retried", "outcome": "retry", "retry_after": 30})
    summary = session.core.summary()  # The list of a server's sessions reads this.
    for seconds, status, leased, on_offer in [
        (0, "wait", 2, []),
        (31, "ready", 2, ["retried"]),
        (300, "ready", 0, ["lapsed", "paged", "retried"]),
    ]:
        clock.now += seconds
        assert counts(session, "status", "leased") == (status, leased) and offered(session) == on_offer
        assert summary.at(clock.now) == session.info()
    assert counts(session, "frontier", "pages") == (2, 1)
    listed = {(each.node, each.learner, each.cursor) for each in session.frontier().items}
    assert listed == {(pick.node, pick.learner, pick.cursor) for pick in session.next(5).picks}


def test_a_last_lapse_parks_a_node_in_every_view(clock):
    session = star(["a"], clock=clock)
    for _ in range(5):
        assert picked(session) == ["a"]
        clock.now += 301
    assert counts(session, "status", "parked", "frontier") == ("exhausted", 1, 0) and not offered(session)
    assert [node.node for node in session.nodes(outcome="parked").items] == ["a"]
    assert session.node("a").outcome == "parked" and not session.nodes(outcome="seen").items
