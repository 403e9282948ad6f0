import numpy as np
import pytest

from harvest import InvalidInput, Observation, Session
from harvest.estimates import sessions
from tests.estimation.samples import Network, holds, run

NETWORK = Network()


def harvest(budget, **settings):
    return Session(budget, strategy="mod", random_seed=0, **settings)


def test_a_targeted_crawl_describes_only_itself():
    run(session := harvest(100, seeds=["0"]), NETWORK.fetch)
    fetched = [int(node.node) for node in session.nodes().items]
    answers = sessions.degree(session), sessions.prevalence(session), sessions.attribute(session, "kind")
    for answer in answers:
        assert answer.crawled.nodes == 100
        assert answer.population is None
        assert "random_nodes" in answer.reason and "survey" in answer.reason
    assert answers[0].crawled.mean.estimate == pytest.approx(NETWORK.degrees[fetched].mean())
    assert answers[1].crawled.targets == NETWORK.targets[fetched].sum()


@pytest.mark.parametrize(
    "settings", [{}, {"link_sampling_rate": 0.5}, {"directed": True}, {"mode": "survey"}]
)
def test_an_empty_session_has_answers(settings):
    session = harvest(10, random_nodes=["1"], **settings)
    for answer in (
        sessions.degree(session),
        sessions.degree(session, "in"),
        sessions.attribute(session, "kind"),
    ):
        assert (answer.crawled.nodes, answer.crawled.distribution, answer.population) == (0, [], None)
    assert sessions.prevalence(session).crawled.share is None
    session.next()
    session.observe(Observation(node="1", target=False))
    assert sessions.degree(session).crawled.mean.estimate == 0
    assert sessions.prevalence(session).population.estimate == 0


def test_random_nodes_alone_make_the_population_figures():
    draws = NETWORK.draw(400)
    run(session := harvest(600, seeds=["0"], random_nodes=draws), NETWORK.fetch, workers=8)
    drawn = list(map(int, draws))
    assert len(set(drawn)) < 400
    degree, prevalence = sessions.degree(session).population, sessions.prevalence(session).population
    assert degree.samples == 400
    assert degree.mean.estimate == pytest.approx(NETWORK.degrees[drawn].mean())
    assert prevalence.estimate == pytest.approx(NETWORK.targets[drawn].mean())
    assert holds(degree.mean, NETWORK.degrees.mean()) and holds(prevalence, NETWORK.targets.mean())
    session.relabel(dict.fromkeys(draws, True))
    assert sessions.prevalence(session).population.estimate == 1


def test_draws_that_the_harvest_happened_to_fetch_are_no_sample():
    run(session := harvest(200, seeds=["0"]), NETWORK.fetch)
    draws = NETWORK.draw(1000)
    session.add_seeds(random_nodes=draws)
    assert sum(session.core.state.record(node) is not None for node in draws) > 20
    answer = sessions.degree(session)
    assert answer.population is None and "budget" in answer.reason


@pytest.mark.parametrize("mode", ["harvest", "survey"])
def test_thinned_lists_give_true_degrees(mode):
    rng = np.random.default_rng(0)

    def fetch(node):
        return NETWORK.fetch(
            node, neighbors=[n for n in sorted(NETWORK.out[int(node)]) if rng.random() < 0.6]
        )

    session = harvest(900, mode=mode, random_nodes=NETWORK.draw(700), link_sampling_rate=0.6)
    run(session, fetch, workers=8)
    fetched = [int(node.node) for node in session.nodes(limit=900).items]
    answer = sessions.degree(session)
    assert answer.crawled.mean.estimate == pytest.approx(NETWORK.degrees[fetched].mean(), rel=0.04)
    assert answer.crawled.observed[0].probability > answer.crawled.distribution[0].probability
    assert answer.population.method == "spline"
    assert holds(answer.population.mean, NETWORK.degrees.mean())
    for row in answer.population.distribution:
        assert holds(row, ((row.size_from <= NETWORK.degrees) & (row.size_to >= NETWORK.degrees)).mean())


def test_hidden_in_degrees_come_from_the_uniform_sample():
    network = Network(directed=True)
    run(session := harvest(4000, directed=True, random_nodes=network.draw(4000)), network.fetch, workers=500)
    assert "graph_nodes" in sessions.degree(session, "in").reason
    population = sessions.degree(session, "in", graph_nodes=network.size).population
    true = np.array([len(links) for links in network.into])
    assert holds(population.mean, true.mean())
    for row in population.distribution:
        assert holds(row, ((row.size_from <= true) & (true <= row.size_to)).mean())
    with pytest.raises(InvalidInput, match="graph_nodes"):
        sessions.degree(session, "in", graph_nodes=10)


def test_attribute_values_keep_their_types():
    session = harvest(5, random_nodes=list("abcde"))
    values = dict(zip("abcde", [True, 1, "1", None, []], strict=True))
    run(session, lambda node: Observation(node=node, target=False, attributes={"x": values[node]}))
    rows = sessions.attribute(session, "x").population.distribution
    assert [(repr(row.label), row.probability) for row in rows] == [
        ("None", 0.4),
        ("True", 0.2),
        ("1", 0.2),
        ("'1'", 0.2),
    ]
    with pytest.raises(InvalidInput, match="no fetched node has"):
        sessions.attribute(session, "X")
