"""Surveys of real graphs through `Session`, each on a budget of 10% of the nodes.

    python -m benchmarks.estimation_surveys [--runs 100]

It exits with status 1 if a target is missed. Only Enron has targets.
"""

import argparse

import numpy as np
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from benchmarks.estimation import edges_of, expect, finish, head_and_tail, row, table
from estimation import Jackknife, Walk
from estimation.designs import Uniform
from harvest import Observation, Session
from harvest.estimates import sessions

CASES = (("enron", "undirected"), ("wiki-vote", "shown"), ("wiki-vote", "hidden"), ("slashdot", "shown"))
ESTIMATORS = ("pooled", "hybrid", "edge_only")


class Source:
    def __init__(self, graph, in_links):
        edges = edges_of(graph)
        self.size, self.in_links = edges.max() + 1, in_links
        self.out = csr_array((np.ones(len(edges)), edges.T), (self.size, self.size))
        self.into = self.out.T.tocsr()
        self.degrees = np.diff(self.out.indptr)
        self.ids = np.arange(self.size).astype(str).astype(object)
        # Like real targets, these are commoner among the well linked, so a biased walk would show.
        self.targets = np.random.default_rng(0).random(self.size) < np.where(self.degrees > 10, 0.5, 0.05)

    def fetch(self, node):
        place = int(node)

        def listed(links):
            return self.ids[links.indices[links.indptr[place] : links.indptr[place + 1]]].tolist()

        return Observation(
            node=node,
            target=bool(self.targets[place]),
            neighbors=listed(self.out),
            in_neighbors=listed(self.into) if self.in_links == "shown" else None,
        )


def crawl(session, source, workers):
    """The number of rounds that it takes."""
    rounds = 0
    while picks := session.next(workers).picks:
        session.report([source.fetch(pick.node) for pick in picks])
        rounds += 1
    return rounds


def survey(source, run, workers):
    budget = int(source.size // 10)
    session = Session(
        budget,
        mode="survey",
        directed=source.in_links != "undirected",
        random_nodes=np.random.default_rng([1, run]).integers(source.size, size=2 * budget).tolist(),
        random_seed=run,
    )
    return session, crawl(session, source, workers)


def walked_distribution(evidence, estimator):
    """Of the out-degrees from 1, size by size."""
    _, degrees, walkers, is_start = zip(*evidence.visits, strict=True)
    labels = [record.degree for record in evidence.visited]
    walk = Walk.of(degrees, is_start, evidence.jump_weight, walkers)
    return np.bincount(labels, Jackknife(walk, estimator, labels).weights)[1:]


def measure(graph, in_links, runs):
    source = Source(graph, in_links)
    shares, mean = np.bincount(source.degrees) / source.size, source.degrees.mean()
    found = {estimator: [] for estimator in ESTIMATORS}
    means, walk_means, bins, mean_held, share_held = [], [], [], [], []
    for run in range(runs):
        session, _ = survey(source, run, workers=8)
        evidence = session.core.evidence()
        for estimator, estimates in found.items():
            estimates.append(walked_distribution(evidence, estimator))
        answer, share = sessions.degree(evidence), sessions.prevalence(evidence).population
        degree = answer.population
        means.append(degree.mean.estimate / mean - 1)
        walk_means.append((answer.biased_walk or degree).mean.estimate / mean - 1)
        bins += [b.low <= shares[b.size_from : b.size_to + 1].sum() <= b.high for b in degree.distribution]
        mean_held.append(degree.mean.low <= mean <= degree.mean.high)
        share_held.append(share.low <= source.targets.mean() <= share.high)
    errors = {estimator: head_and_tail(estimates, shares[1:]) for estimator, estimates in found.items()}
    held = [np.mean(each) for each in (bins, mean_held, share_held)]
    row(
        graph,
        in_links,
        *("{:.3f} / {:.2f}".format(*each) for each in errors.values()),
        f"{np.mean(walk_means):+.1%}",
        f"{np.mean(means):+.1%} / {np.sqrt(np.mean(np.square(means))):.3f}",
        " / ".join(f"{each:.0%}" for each in held),
    )
    if graph == "enron":
        expect(errors["pooled"][0] <= 0.105, "head")
        expect(errors["pooled"][1] <= 0.45, "tail")
        expect(min(held) >= 0.88, "coverage")


def parallelism():
    table("Workers", "Fetches at once, on average", "Fetches that the walk never reached", "Mean degree")
    source = Source("enron", "undirected")
    for workers in (1, 8, 64):
        session, rounds = survey(source, 0, workers)
        evidence, spent = session.core.evidence(), session.info().spent
        wasted = spent - len({visit.node for visit in evidence.visits})
        row(
            workers,
            f"{spent / rounds:.1f}",
            wasted,
            f"{sessions.degree(evidence).population.mean.estimate:.4f}",
        )


def harvests():
    """What a targeted crawl would say of the whole graph, and how well `random_nodes` do instead."""
    source = Source("enron", "undirected")
    mean = source.degrees.mean()
    crawl(session := Session(int(source.size // 10), seeds=["0"], strategy="mod", random_seed=0), source, 8)
    table("Nodes", "Mean degree", "Share of targets")
    row("All", f"{mean:.1f}", f"{source.targets.mean():.1%}")
    degree, share = sessions.degree(session).crawled.mean.estimate, sessions.prevalence(session).crawled.share
    row("A targeted crawl's", f"{degree:.1f}", f"{share:.1%}")
    table("Random nodes", "Coverage of the mean degree in 2,000 runs")
    for draws in (30, 100, 1000):
        samples = np.random.default_rng(draws).choice(source.degrees, (2000, draws))
        row(
            draws,
            f"{np.mean([each.low <= mean <= each.high for each in map(Uniform(draws).mean, samples)]):.0%}",
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=100)
    runs = parser.parse_args().runs
    with threadpool_limits(1):
        table(
            "Graph",
            "In-links",
            *(f"{estimator}: head / tail" for estimator in ESTIMATORS),
            "Walk's mean: bias",
            "Served mean: bias / NRMSE",
            "Coverage: bins / mean / prevalence",
        )
        for case in CASES:
            measure(*case, runs)
        parallelism()
        harvests()
    finish()
