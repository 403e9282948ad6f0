"""Surveys of real graphs through `Session`: errors against uniform draws, and coverage of the intervals.

    python -m benchmarks.estimation_surveys [--runs 100] [goals walks census workers harvests]

It exits with status 1 if a target is missed.
"""

import argparse
from functools import cache

import numpy as np
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from benchmarks.estimation import edges_of, expect, finish, head_and_tail, row, table
from estimation import Jackknife
from estimation.designs import UniformDraws
from harvest import Observation, Session

WALKED = (("enron", "undirected"), ("wiki-vote", "shown"), ("slashdot", "shown"))
ESTIMATORS = ("pooled", "hybrid", "edge_only", "known_mean")


class KnownGraph:
    """`lists` is `undirected`, `capped` (at 20, with the degree given), or in-links `shown` or `hidden`."""

    def __init__(self, graph, lists):
        edges = edges_of(graph)
        self.size, self.lists = int(edges.max() + 1), lists
        self.directed = lists in ("shown", "hidden")
        self.out = csr_array((np.ones(len(edges)), edges.T), (self.size, self.size))
        both = self.out + self.out.T
        both.setdiag(0)
        both.eliminate_zeros()
        self.mean_walked_degree = both.nnz / self.size
        self.out = self.out.multiply(both > 0).tocsr() if self.directed else both
        self.into = self.out.T.tocsr()
        self.degrees = np.diff(self.out.indptr)
        self.ids = np.arange(self.size).astype(str).astype(object)
        rng = np.random.default_rng(0)
        # Like real targets, these are commoner among the well linked, so a biased walk would show.
        self.targets = rng.random(self.size) < np.where(self.degrees > 10, 0.5, 0.05)
        self.years = 2025 - rng.poisson(3 + 2 * np.log1p(self.degrees))

    def fetch(self, node):
        place = int(node)

        def listed(links):
            return self.ids[links.indices[links.indptr[place] : links.indptr[place + 1]]].tolist()

        return Observation(
            node=node,
            target=bool(self.targets[place]),
            attributes={"year": int(self.years[place])},
            neighbors=listed(self.out)[: 20 if self.lists == "capped" else None],
            degree=int(self.degrees[place]),
            in_neighbors=listed(self.into) if self.lists == "shown" else None,
        )

    def crawl(self, session, workers=64):
        """The number of rounds that it takes."""
        rounds = 0
        while picks := session.next(workers).picks:
            session.report([self.fetch(pick.node) for pick in picks])
            rounds += 1
        return rounds

    def survey(self, run, goal=None, draws=None):
        """By default on a budget of a tenth of the nodes, with a fifth more draws than that."""
        budget = self.size // 10
        if draws is None:
            draws = np.random.default_rng([1, run]).integers(self.size, size=budget * 6 // 5)
        return Session(
            budget,
            mode="survey",
            goal=goal,
            directed=self.directed,
            random_nodes=draws.tolist(),
            random_seed=run,
        )

    def figures(self, session):
        """Each estimate with its truth: share of targets, mean year, mean degree, nodes and targets."""
        size = session.estimate_size()
        return [
            (session.estimate_prevalence().population, self.targets.mean()),
            (session.estimate_attribute("year").population.mean, self.years.mean()),
            (session.estimate_degree().population.mean, self.degrees.mean()),
            (size.nodes, self.size),
            (size.targets, self.targets.sum()),
        ]


known_graph = cache(KnownGraph)


def summarise(runs):
    """For each figure: the root-mean-square error, the coverage, and the interval's mean width."""
    estimate, low, high, truth = np.transpose(
        [[(each.estimate, each.low, each.high, truth) for each, truth in figures] for figures in runs]
    )
    held = (low - 1e-9 <= truth) & (truth <= high + 1e-9)
    return np.sqrt(((estimate - truth) ** 2).mean(axis=1)), held.mean(axis=1), (high - low).mean(axis=1)


def percentages(shares):
    return " / ".join(f"{share:.0%}" for share in shares)


def goals(runs):
    """Against the exact error of spending the budget on uniform draws without replacement."""
    table(
        "Graph",
        "Lists",
        "Goal",
        "Error over uniform draws': share / year / degree",
        "Size: error / width",
        "Coverage: share / year / degree / size / targets",
    )
    cases = ("twitch-engb", "undirected"), ("twitch-engb", "capped"), ("wiki-vote", "hidden"), WALKED[0]
    for graph, lists in cases:
        source = known_graph(graph, lists)
        spread = np.std([source.targets, source.years, source.degrees], axis=1)
        uniform = spread * np.sqrt(1 / (source.size // 10) - 1 / source.size)
        for goal in ("balanced", "shares", "degrees") if (graph, lists) == cases[0] else ("balanced",):
            found = []
            for run in range(runs):
                source.crawl(session := source.survey(run, goal))
                found.append(source.figures(session))
            error, held, width = summarise(found)
            ratios = " / ".join(f"{each:.2f}" for each in error[:3] / uniform)
            size = f"{error[3] / source.size:.1%} / {width[3] / source.size:.1%}"
            row(graph, lists, goal, ratios, size, percentages(held))
            # The error of 100 runs is itself uncertain by 7%.
            expect(goal != "balanced" or max(error[:3] / uniform) <= 1.25, f"error on {graph}, {lists}")
            expect(min(held) >= 0.88, f"coverage on {graph}, {lists}, {goal}")


def walks(runs):
    """The paper's walk and its estimators, size by size of the out-degrees from 1."""
    table("Graph", *(f"{each}: head / tail" for each in ESTIMATORS), "Coverage of bins")
    for graph, lists in WALKED:
        source, found, held = known_graph(graph, lists), {estimator: [] for estimator in ESTIMATORS}, []
        shares = np.bincount(source.degrees) / source.size
        for run in range(runs):
            source.crawl(session := source.survey(run, "degrees"))
            evidence = session.core.evidence()
            walk, visited = evidence.walk
            labels = np.array([record.degree for record in evidence.crawled])[visited]
            for estimator, estimates in found.items():
                design = Jackknife(walk, estimator, labels, mean_degree=source.mean_walked_degree)
                estimates.append(np.bincount(labels, design.weights)[1:])
            bins = session.estimate_degree().population.distribution
            held += [b.low <= shares[b.size_from : b.size_to + 1].sum() <= b.high for b in bins]
        errors = {estimator: head_and_tail(estimates, shares[1:]) for estimator, estimates in found.items()}
        row(graph, *("{:.3f} / {:.2f}".format(*each) for each in errors.values()), f"{np.mean(held):.0%}")
        if graph == "enron":
            expect(errors["pooled"][0] <= 0.105 and errors["pooled"][1] <= 0.45, "head and tail")
            expect(np.mean(held) >= 0.88, "coverage of bins")


def census(runs):
    """A default survey that is given every id, and is not told the graph's size."""
    table(
        "Nodes fetched",
        "Width: share / year / degree / size",
        "Coverage: share / year / degree / size / targets",
    )
    source, found = known_graph("twitch-engb", "undirected"), {each: [] for each in (0.1, 0.5, 0.9, 0.99, 1)}
    for run in range(runs):
        session = source.survey(run, draws=np.arange(source.size))
        for fraction, figures in found.items():
            session.update(budget=round(fraction * source.size))
            source.crawl(session)
            figures.append(source.figures(session))
    for fraction, figures in found.items():
        _, held, width = summarise(figures)
        row(
            f"{fraction:.0%}",
            " / ".join(f"{each:.2g}" for each in width[:3]) + f" / {width[3]:.0f}",
            percentages(held),
        )
        expect(min(held) >= 0.88, f"coverage at {fraction:.0%} of a census")


def workers(runs):
    table("Goal", "Workers", "Fetches at once, on average", "Fetches that were never used", "Mean degree")
    source = known_graph("enron", "undirected")
    for goal in ("balanced", "degrees"):
        for count in (1, 64):
            rounds = source.crawl(session := source.survey(0, goal), count)
            spent, mean = session.info().spent, session.estimate_degree().population.mean.estimate
            unused = spent - len(set(session.core.evidence().visited.tolist()))
            row(goal, count, f"{spent / rounds:.1f}", unused, f"{mean:.4f}")


def harvests(runs):
    """What a targeted crawl would say of the whole graph, and how well `random_nodes` do instead."""
    source = known_graph("enron", "undirected")
    mean = source.degrees.mean()
    source.crawl(session := Session(source.size // 10, seeds=["0"], strategy="mod", random_seed=0), 8)
    table("Nodes", "Mean degree", "Share of targets")
    row("All", f"{mean:.1f}", f"{source.targets.mean():.1%}")
    degree, share = (
        session.estimate_degree().crawled.mean.estimate,
        session.estimate_prevalence().crawled.share,
    )
    row("A targeted crawl's", f"{degree:.1f}", f"{share:.1%}")
    table("Random nodes", "Coverage of the mean degree in 2,000 runs")
    for draws in (30, 100, 1000):
        samples = np.random.default_rng(draws).choice(source.degrees, (2000, draws))
        means = map(UniformDraws(np.ones(draws, int)).mean, samples)
        row(draws, f"{np.mean([each.low <= mean <= each.high for each in means]):.0%}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (goals, walks, census, workers, harvests)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=parts)
    parser.add_argument("--runs", type=int, default=100)
    arguments = parser.parse_args()
    with threadpool_limits(1):
        for name in arguments.parts:
            parts[name](arguments.runs)
    finish()
