import numpy as np
import pytest
from scipy import stats

from harvest import InvalidInput
from harvest.simulation import Comparison, LabelledGraph, Run, combinations, compare, regret, replay
from harvest.simulation.contenders import parse_strategy
from harvest.simulation.generated import citation_network

PATH = LabelledGraph("abcde", [(0, 1), (1, 2), (2, 3)], [True, False, True, True, True])


@pytest.fixture(scope="module")
def network():
    return citation_network(3000)


def comparison(**found):
    def run(count):
        return Run([], ["seed"] + ["mod"] * 9, np.arange(10) < count, 0.02, {})

    return Comparison(10, {name: [run(count) for count in counts] for name, counts in found.items()})


def test_the_start_counts_and_the_run_ends_with_the_frontier():
    run = replay(PATH, "bfs", 10, "a")
    assert (run.nodes, run.hits.tolist()) == (list("abcd"), [True, False, True, True])
    assert run.learners == ["seed", "bfs", "bfs", "bfs"]
    assert replay(PATH, "bfs", 2, ["a", "e"]).found == 2


def test_a_start_must_be_a_node():
    with pytest.raises(InvalidInput, match="'z' is not a node"):
        replay(PATH, "bfs", 10, "z")


def test_picks_in_flight_are_made_before_the_earlier_ones_report(network):
    (start,) = network.draw_starts(1)
    neighbors = set(network.fetch(start).neighbors)
    run = replay(network, "mod", 100, start, in_flight=len(neighbors))
    assert len(set(run.nodes)) == 100
    assert set(run.nodes[1 : len(neighbors) + 1]) == neighbors
    assert run.nodes != replay(network, "mod", 100, start).nodes


def test_a_seed_fixes_a_run_whichever_process_makes_it(network):
    starts = network.draw_starts(2)
    swept = compare(network, ["random", "mod"], 50, starts, random_seed=5, jobs=2).runs["random"]
    assert swept[1].nodes == replay(network, "random", 50, starts[1], random_seed=6).nodes
    assert swept[1].nodes != replay(network, "random", 50, starts[1], random_seed=5).nodes


def test_intervals_are_students_and_differences_are_paired():
    first, second = comparison(a=[2, 5, 8, 6], b=[3, 6, 9, 8]).summaries()
    assert (first.found.low, first.found.high) == pytest.approx(
        stats.ttest_1samp([2, 5, 8, 6], 0).confidence_interval()
    )
    paired = stats.ttest_rel([3, 6, 9, 8], [2, 5, 8, 6]).confidence_interval()
    assert (second.difference.low, second.difference.high) == pytest.approx(paired)
    assert (first.pull_shares, first.cpu_ms_per_query) == ({"mod": 1}, pytest.approx(2))
    assert comparison(a=[4]).summaries()[0].found.low is None


def test_an_interval_stays_inside_the_budget():
    first, second = comparison(a=[10, 10, 4], b=[0, 0, 10]).summaries()
    assert (first.found.high, second.found.low, second.difference.low) == (10, 0, -10)


def test_regret_over_tasks():
    regrets = regret([comparison(a=[10], b=[8]), comparison(a=[5], b=[10])])
    assert list(regrets.items()) == [("b", pytest.approx((0.2, 0.1))), ("a", pytest.approx((0.5, 0.25)))]


def test_the_papers_five_learners_have_31_combinations():
    subsets = combinations("paper")
    assert len(subsets) == 31
    assert next(iter(subsets.values())) == parse_strategy("paper")
    assert [learner.name for learner in subsets["mod+listnet"].learners] == ["mod", "listnet"]


def test_ways_to_write_a_strategy():
    assert parse_strategy("ucb1:mod+svr") == parse_strategy('{"bandit": "ucb1", "learners": ["mod", "svr"]}')
    assert parse_strategy("mod+svr").bandit.name == "d3ts"
    assert parse_strategy("exp3").learners == parse_strategy("default").learners
