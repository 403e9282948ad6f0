import random

import numpy as np
import pytest

from harvest import Observation, Session
from harvest.estimates import sessions
from tests.estimation.samples import Network, holds, run

NETWORK = Network()


def survey(budget=600, seed=0, draws=1000, network=NETWORK, goal="degrees", **settings):
    return Session(
        budget, mode="survey", goal=goal, random_nodes=network.draw(draws, seed), random_seed=seed, **settings
    )


def visits(session):
    return session.core.policy.walk.visits


def test_a_survey_spends_its_budget_on_an_unbiased_estimate():
    means, shares, held = [], [], []
    for seed in range(20):
        session = survey(seed=seed)
        assert run(session, NETWORK.fetch, workers=8) == "budget_spent"
        degree, prevalence = sessions.degree(session).population, sessions.prevalence(session).population
        means.append(degree.mean.estimate)
        shares.append(prevalence.estimate)
        held += [holds(degree.mean, NETWORK.degrees.mean()), holds(prevalence, NETWORK.targets.mean())]
    assert degree.method == "pooled"
    assert sessions.degree(session).crawled.mean.estimate > 1.5 * NETWORK.degrees.mean()
    assert np.mean(means) == pytest.approx(NETWORK.degrees.mean(), rel=0.03)
    assert np.mean(shares) == pytest.approx(NETWORK.targets.mean(), abs=0.012)
    assert np.mean(held) >= 0.85


@pytest.mark.parametrize("estimator", ["pooled", "hybrid", "edge_only"])
@pytest.mark.parametrize("goal", ["degrees", "balanced"])
def test_every_estimator_serves_every_quantity(estimator, goal):
    run(session := survey(1500, seed=1, goal=goal), NETWORK.fetch, workers=8)
    assert holds(sessions.degree(session, estimator=estimator).population.mean, NETWORK.degrees.mean())
    assert holds(sessions.prevalence(session, estimator).population, NETWORK.targets.mean())
    kinds = {row.label: row for row in sessions.attribute(session, "kind", estimator).population.distribution}
    assert holds(kinds["hub"], (NETWORK.degrees > 8).mean())
    tags = {row.label: row for row in sessions.attribute(session, "tags", estimator).population.distribution}
    assert tags["all"].probability == pytest.approx(1)
    assert tags["t0"].probability + tags["t1"].probability == pytest.approx(1)


@pytest.mark.parametrize(("directed", "goal"), [(False, "degrees"), (False, "balanced"), (True, "balanced")])
def test_the_order_of_answers_does_not_change_the_walk(directed, goal):
    network = Network(directed=directed)
    run(alone := survey(directed=directed, goal=goal), network.fetch)
    crowded, leased = survey(directed=directed, goal=goal), []
    while leased := leased + [pick.node for pick in crowded.next(16).picks]:
        leased.sort(key=lambda node: -network.degrees[int(node)])  # Hubs are the slowest to fetch.
        crowded.observe(network.fetch(leased.pop()))
    assert len(visits(alone)) >= 600
    assert visits(crowded) == visits(alone)


@pytest.mark.parametrize(
    ("goal", "least", "most"), [("degrees", 55, 250), ("balanced", 540, 540), ("shares", 600, 600)]
)
def test_a_survey_asks_for_the_random_nodes_that_its_goal_needs(goal, least, most):
    session, draws, top_ups = survey(draws=0, goal=goal), NETWORK.draw(1000), 0
    assert "random_nodes" in sessions.degree(session).reason
    while run(session, NETWORK.fetch, workers=4) == "needs_random_nodes":
        assert session.info().status == "needs_random_nodes"
        session.add_seeds(random_nodes=draws[20 * top_ups : 20 * top_ups + 20])
        top_ups += 1
    assert top_ups > 3
    assert session.info().spent == 600 and session.info().goal == goal
    assert least <= sum(step.learner == "random_node" for step in session.history(limit=600).items) <= most


def test_imported_nodes_are_walked_for_free():
    run(plain := survey(), NETWORK.fetch)
    session = survey()
    session.report([NETWORK.fetch(str(node)) for node in range(200)])
    run(session, NETWORK.fetch)
    assert all(int(step.node) >= 200 for step in session.history(limit=600).items)
    assert visits(session)[: len(visits(plain))] == visits(plain) != visits(session)


def test_gone_and_excluded_nodes_leave_the_population():
    def fetch(node):
        return Observation(node=node, outcome="gone") if int(node) % 4 == 0 else NETWORK.fetch(node)

    session = survey(1500)
    session.exclude(list(range(1, 400, 4)))
    assert run(session, fetch, workers=8) == "budget_spent"
    left = [node for node in range(NETWORK.size) if node % 4 and not (node < 400 and node % 4 == 1)]
    population = sessions.degree(session).population
    assert population.method == "pooled"
    assert holds(population.mean, NETWORK.degrees[left].mean())
    assert not holds(population.mean, NETWORK.degrees.mean())


def test_a_failing_node_holds_the_walk_until_it_is_parked():
    session = Session(11, mode="survey", goal="degrees", random_nodes=["bad"], clock=lambda: 0)
    for _ in range(5):
        assert [pick.node for pick in session.next(5).picks] == ["bad"]
        session.add_seeds(random_nodes=["1"])
        assert session.next().status == "wait"
        session.observe(Observation(node="bad", outcome="retry", retry_after=0))
    assert [pick.node for pick in session.next().picks] == ["1"]


def test_ids_that_redirect_walk_like_the_nodes_they_lead_to():
    run(plain := survey(), NETWORK.fetch)
    run(session := survey(), lambda node: NETWORK.fetch(node, same_as=f"page/{node}"))
    assert sessions.degree(session) == sessions.degree(plain)


@pytest.mark.parametrize("goal", ["degrees", "balanced", "shares"])
def test_a_small_graph_ends_the_survey_in_a_census(goal):
    network = Network(30)
    session = survey(10**12, draws=5000, network=network, goal=goal)
    assert run(session, network.fetch) == "exhausted"
    assert session.info().spent == 30
    mean = session.estimate_degree().population.mean
    assert mean.low == mean.high == pytest.approx(network.degrees.mean())


def test_hidden_in_links_leave_the_uniform_draws_as_the_headline():
    network = Network(directed=True)
    run(hidden := survey(draws=2000, directed=True), network.fetch)
    answer = sessions.degree(hidden)
    assert (answer.population.method, answer.biased_walk.method) == ("uniform", "pooled")
    assert holds(answer.population.mean, network.degrees.mean())
    assert sessions.degree(hidden, "in").population is None

    shown = survey(seed=1, directed=True)
    run(shown, lambda node: network.fetch(node, in_neighbors=sorted(network.into[int(node)])))
    for direction in ("in", "out"):
        population = sessions.degree(shown, direction).population
        assert population.method == "pooled"
        assert holds(population.mean, network.degrees.mean())


def capped(node, cap, counted=True):
    links = sorted(NETWORK.out[int(node)], reverse=True)
    return NETWORK.fetch(node, neighbors=links[:cap], degree=len(links) if counted else None)


@pytest.mark.parametrize("goal", ["degrees", "balanced"])
@pytest.mark.parametrize("cap", [3, 20])
def test_lists_that_are_cut_short_end_the_walk(goal, cap):
    session = survey(goal=goal)
    assert run(session, lambda node: capped(node, cap)) == "budget_spent"
    population = sessions.degree(session).population
    assert population.method == "uniform" and "one end only" in population.notes[0]
    assert population.recoverable and population.samples >= 570
    assert holds(population.mean, NETWORK.degrees.mean())


def test_lists_that_are_cut_in_silence_give_no_degrees():
    run(session := survey(goal="balanced"), lambda node: capped(node, 5, counted=False))
    degrees, share = session.estimate_degree().population, session.estimate_prevalence().population
    assert not degrees.recoverable and "lower bounds" in degrees.verdict
    assert share.recoverable and holds(share, NETWORK.targets.mean())


def paged(node, cursor=None, **fields):
    links, start = sorted(NETWORK.out[int(node)]), int(cursor or 0)
    more = str(start + 4) if start + 4 < len(links) else None
    return NETWORK.fetch(node, neighbors=links[start : start + 4], cursor=cursor, more=more, **fields)


@pytest.mark.parametrize(
    ("goal", "counted", "pages"),
    [("degrees", False, (500, 900)), ("balanced", False, (250, 260)), ("balanced", True, (0, 0))],
)
def test_pages_are_read_where_the_degrees_need_them(goal, counted, pages):
    def fetch(node, cursor=None):
        return paged(node, cursor, degree=int(NETWORK.degrees[int(node)]) if counted else None)

    session = survey(1000, draws=1200, goal=goal)
    assert run(session, fetch, workers=8) == "budget_spent"
    assert pages[0] <= sum(step.cursor is not None for step in session.history(limit=1000).items) <= pages[1]
    population = session.estimate_degree().population
    assert population.recoverable and holds(population.mean, NETWORK.degrees.mean())


def test_unread_pages_leave_shares_but_no_degrees():
    run(session := survey(goal="shares"), paged)
    answer = session.estimate_degree()
    assert answer.population is None and "unread pages" in answer.reason and not answer.crawled.recoverable
    assert session.estimate_prevalence().population.samples >= 600


def test_by_default_shares_rest_on_draws_and_the_walk_sharpens_the_mean_degree():
    session = Session(600, mode="survey", random_nodes=NETWORK.draw(1000), random_seed=0)
    assert run(session, NETWORK.fetch, workers=8) == "budget_spent"
    share = session.estimate_prevalence().population
    assert share.method == "uniform" and share.samples >= 540
    degrees = session.estimate_degree().population
    assert degrees.method == "pooled" and holds(degrees.mean, NETWORK.degrees.mean())


def test_a_balanced_survey_makes_do_with_few_draws():
    session = survey(draws=100, goal="balanced")
    assert run(session, NETWORK.fetch, workers=8) == "budget_spent"
    share = session.estimate_prevalence().population
    assert share.method == "pooled" and holds(share, NETWORK.targets.mean())


def test_a_known_mean_degree_is_used_and_a_wrong_one_is_refuted():
    run(session := survey(), NETWORK.fetch, workers=8)
    right, wrong = (
        session.estimate_prevalence(mean_degree=factor * NETWORK.degrees.mean()).population
        for factor in (1, 3)
    )
    assert right.method == "known_mean" and right.recoverable and holds(right, NETWORK.targets.mean())
    assert not wrong.recoverable and "mean_degree" in wrong.verdict and (wrong.low, wrong.high) == (0, 1)


def test_a_survey_of_format_1_walks_as_it_always_did():
    log = []
    Session(300, mode="survey", random_nodes=NETWORK.draw(300), random_seed=0, journal=log.append)
    old = log[0].model_copy(
        update={"format": 1, "settings": log[0].settings.model_copy(update={"goal": None})}
    )
    for fetch, expected in (NETWORK.fetch, "366 6629021"), (lambda node: capped(node, 3), "386 10167156"):
        run(session := Session.replay([old]), fetch)
        # Release 1.0.0 gives these sums.
        assert (
            f"{len(visits(session))} {sum(int(each.node) * each.walker for each in visits(session))}"
            == expected
        )


@pytest.mark.parametrize("seed", range(6))
def test_a_replay_rebuilds_the_walk_exactly(seed):
    rng, log, now, leased = random.Random(seed), [], [0.0], []
    goal = ("degrees", "balanced", "shares")[seed % 3]
    session = survey(
        100, seed, draws=20, goal=goal, lease_seconds=60, clock=lambda: now[0], journal=log.append
    )
    for _ in range(400):
        now[0] += rng.expovariate(0.3)
        leased += [pick.node for pick in session.next(rng.randint(1, 3)).picks]
        coming = [candidate.node for candidate in session.frontier(limit=2).items]
        match rng.randrange(30):
            case 0:
                session.exclude(coming)
            case 1:
                session.add_seeds(sorted(session.core.state.excluded))
            case 2:
                session.update(budget=session.info().budget + rng.randint(-20, 60))
            case 3 | 4:
                session.add_seeds(random_nodes=NETWORK.draw(10, rng.randrange(1000)))
        while leased and rng.random() < 0.7:
            node, fate = leased.pop(rng.randrange(len(leased))), rng.random()
            if fate < 0.2:
                session.observe(Observation(node=node, outcome="gone" if fate < 0.05 else "retry"))
            else:
                session.observe(NETWORK.fetch(node, same_as=str(int(node) // 2) if fate < 0.3 else None))
    replayed = Session.replay(log, clock=lambda: now[0])
    assert len(visits(session)) > 50
    assert visits(replayed) == visits(session)
    assert sessions.degree(replayed) == sessions.degree(session)
    assert replayed.next(5) == session.next(5)
