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


def test_one_random_node_approves_nothing():
    run(session := harvest(50, seeds=["0"], random_nodes=["7"]), NETWORK.fetch)
    for answer in (
        session.estimate_degree(),
        session.estimate_prevalence(),
        session.estimate_attribute("kind"),
    ):
        assert not answer.population.recoverable and "too small" in answer.population.verdict
    assert session.estimate_size().nodes is None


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


def ring(node):
    place = int(node)
    return Observation(
        node=node, target=place >= 5000, neighbors=[(place - 1) % 10_000, (place + 1) % 10_000]
    )


RISING = np.sort(np.random.default_rng(0).integers(10_000, size=2000)).tolist()


@pytest.mark.parametrize("mode", ["harvest", "survey"])
def test_the_order_of_the_draws_does_not_matter(mode):
    def estimate(*batches):
        session = harvest(400, mode=mode, random_nodes=batches[0])
        for batch in batches[1:]:
            session.add_seeds(random_nodes=batch)
        run(session, ring, workers=8)
        return session.estimate_prevalence().population

    rising, halves = estimate(RISING), estimate(RISING[:1000], RISING[1000:])
    assert rising == estimate(RISING[::-1])
    for found in rising, halves:
        assert found.recoverable and holds(found, 0.5) and found.high - found.low < 0.11


def test_sorted_draws_in_a_log_of_format_1_get_no_confident_figure():
    log = []
    harvest(100, random_nodes=RISING, journal=log.append)
    run(session := Session.replay([log[0].model_copy(update={"format": 1})]), ring)
    found = session.estimate_prevalence().population
    assert (found.estimate, found.high, found.recoverable) == (0, 1, False) and "sorted" in found.verdict


def test_draws_are_offered_in_turn_and_come_back():
    session = harvest(10, random_nodes=list("abcde"))
    listed = [(each.node, each.learner) for each in session.frontier().items]
    assert [(each.node, each.learner) for each in session.next(3).picks] == listed[:3]
    session.release([listed[1][0]])
    assert [(each.node, each.learner) for each in session.next(3).picks] == [listed[1], *listed[3:]]
    assert {learner for _, learner in listed} == {"random_node"}


@pytest.mark.parametrize("counted", [False, True])
def test_full_lists_contradict_a_link_sampling_rate(counted):
    def fetch(node):
        links = [(int(node) + step) % 4000 for step in (-2, -1, 1, 2, *range(3, 3 + int(node) % 3))]
        return Observation(node=node, target=False, neighbors=links, degree=len(links) if counted else None)

    run(session := harvest(500, mode="survey", random_nodes=NETWORK.draw(600), link_sampling_rate=0.5), fetch)
    answer = session.estimate_degree()
    assert not answer.crawled.recoverable
    if counted:
        assert answer.population is None and "contradict" in answer.reason
    else:
        assert not answer.population.recoverable and "contradict" in answer.population.verdict
        assert holds(answer.population.mean, 5)


def test_nodes_without_a_label_count_as_neither():
    def fetch(node):
        return NETWORK.fetch(node, outcome="unlabelled", target=None)

    draws = NETWORK.draw(300)
    run(session := harvest(len(set(draws)), random_nodes=draws), fetch, workers=50)
    assert "label" in session.estimate_prevalence().reason
    assert holds(session.estimate_degree().population.mean, NETWORK.degrees.mean())
    session.relabel({node: True for node in draws if NETWORK.targets[int(node)]})
    assert holds(session.estimate_prevalence().population, NETWORK.targets.mean())
    session.relabel({node: bool(NETWORK.targets[int(node)]) for node in draws})
    assert session.estimate_prevalence().population.high < 0.3


@pytest.mark.parametrize("mode", ["harvest", "survey"])
def test_a_numeric_attribute_has_a_mean_over_the_nodes_that_give_it(mode):
    years = np.where(np.arange(NETWORK.size) % 5, 2020 - np.sqrt(NETWORK.degrees), np.nan)

    def fetch(node):
        seen, year = NETWORK.fetch(node), float(years[int(node)])
        attributes = {"year": None, "debt": "n/a"} if np.isnan(year) else {"year": year, "debt": -1}
        return seen.model_copy(update={"attributes": attributes})

    run(session := harvest(500, mode=mode, random_nodes=NETWORK.draw(300)), fetch, workers=8)
    answer = session.estimate_attribute("year")
    fetched = [int(each.node) for each in session.nodes(limit=500).items]
    assert answer.crawled.mean.estimate == pytest.approx(np.nanmean(years[fetched]))
    mean = answer.population.mean
    assert holds(mean, np.nanmean(years)) and mean.high - mean.low < 0.5
    mixed = session.estimate_attribute("debt").population
    assert mixed.mean is None and any("not numbers" in note for note in mixed.notes)


@pytest.mark.parametrize("mode", ["harvest", "survey"])
@pytest.mark.parametrize("replace", [True, False])
def test_collisions_give_the_size_and_the_targets(mode, replace):
    def fetch(node):
        return NETWORK.fetch(node) if int(node) % 4 else Observation(node=node, outcome="gone")

    draws = np.random.default_rng(1).choice(NETWORK.size, 800, replace).tolist()
    run(session := harvest(500, mode=mode, random_nodes=draws), fetch, workers=8)
    found, alive = session.estimate_size(), np.arange(NETWORK.size) % 4 > 0
    assert holds(found.nodes, 3000) and found.nodes.high < 1.4 * found.nodes.low
    assert holds(found.targets, NETWORK.targets[alive].sum())


def test_dead_links_do_not_swell_the_size():
    def fetch(node):
        return NETWORK.fetch(node) if int(node) % 4 else Observation(node=node, outcome="gone")

    draws = [node for node in NETWORK.draw(3000) if int(node) % 4]
    run(session := harvest(1000, mode="survey", random_nodes=draws), fetch, workers=8)
    found = session.estimate_size().nodes
    assert holds(found, 3000) and found.high < 3800 and session.estimate_prevalence().population.recoverable


def test_draws_from_a_part_of_the_graph_and_a_wrong_size_are_noticed():
    part = np.random.default_rng(0).integers(3700, 4000, size=400).tolist()
    run(session := harvest(200, random_nodes=part), NETWORK.fetch, workers=8)
    assert session.estimate_size().nodes is None and "a part of the graph" in session.estimate_size().reason
    assert not session.estimate_prevalence().population.recoverable
    run(session := harvest(250, random_nodes=NETWORK.draw(400)), NETWORK.fetch, workers=8)
    verdicts = [session.estimate_prevalence(graph_nodes=nodes).population for nodes in (250, 4000, 40_000)]
    assert [each.recoverable for each in verdicts] == [False, True, False]
    assert verdicts[0].high - verdicts[0].low > 0.05


@pytest.mark.parametrize("mode", ["harvest", "survey"])
def test_intervals_shrink_to_nothing_at_a_census(mode):
    network, widths = Network(500), []
    session = harvest(0, mode=mode, random_nodes=list(range(500)))
    for budget in (250, 450, 495, 500):
        session.update(budget=budget)
        run(session, network.fetch, workers=8)
        share, mean = session.estimate_prevalence().population, session.estimate_degree().population.mean
        assert holds(share, network.targets.mean()) and holds(mean, network.degrees.mean())
        widths.append([share.high - share.low, (mean.high - mean.low) / 20])
    assert (np.diff(widths, axis=0) < 0).all() and max(widths[-1]) < 0.03
    exact = session.estimate_prevalence(graph_nodes=500).population
    assert exact.low == exact.high == network.targets.mean()


def test_an_unknown_option_is_refused():
    session = harvest(1)
    for call in session.estimate_degree, session.estimate_prevalence:
        with pytest.raises(InvalidInput, match="colour"):
            call(colour=1)
    with pytest.raises(InvalidInput, match="mean_degree"):
        session.estimate_attribute("kind", estimator="known_mean")
    with pytest.raises(InvalidInput, match="goal"):
        harvest(1, goal="shares")
