"""How well `estimate_remaining` does, with its weights fitted without the review or graph that is judged.

    python -m benchmarks.remaining [--cache FOLDER] [--starts 3] [--nodes 1000000]

It also prints the weights that all runs give, which are those of `estimation/remaining.py`.
"""

import argparse
import time
from collections import Counter, defaultdict
from itertools import compress
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from buscarpy import calculate_h0
from joblib import Memory
from scipy.optimize import minimize
from scipy.special import expit, logsumexp

from benchmarks import reviews, tasks
from estimation.remaining import ERROR_CHANCES, ERRORS, WEIGHTS
from harvest import Session
from harvest.estimates import remaining
from harvest.estimates.wire import RemainingQuery

HORIZONS = 25, 100, 300
QUERY = RemainingQuery(recall=0.95, horizon=100)
LONG_BUDGET = 3000
MOST_TARGETS = 60
"""A checkpoint counts in a fit for no more targets than this, so that the errors' grid is fine enough."""


class Run(NamedTuple):
    kind: str
    group: str
    """Its review or graph."""
    hits: np.ndarray
    checkpoints: list
    """The number of queries, the evidence by then, and the targets truly on offer."""


def screening(kind, task, start, strategy):
    hits, checkpoints = [], []
    for session, hit in reviews.screen(task, start, encoder=None, strategy=strategy):
        hits.append(hit)
        if len(hits) % 10 == 0 and len(hits) < task["records"]:
            checkpoints.append((len(hits), session.core.search_evidence(), task["included"] - sum(hits)))
    return Run(kind, task["review"], np.array(hits), checkpoints)


def crawling(kind, task, start, strategy, hints, budget):
    graph, hits, checkpoints = tasks.graph(task["graph"], task["target"]), [], []
    targets = {graph.ids[vertex] for vertex in np.flatnonzero(graph.targets)}
    seeds = [task["starts"][start]]
    session = Session(budget + QUERY.horizon, seeds, strategy=strategy, random_seed=start, encoder=None)
    while picks := session.next().picks:
        session.observe(graph.fetch(picks[0].node, hints))
        hits.append(picks[0].node in targets)
        state = session.core.state
        if len(hits) % max(15, budget // 15) == 0 and len(hits) <= budget and state.frontier.count:
            left = sum(state.graph.ids[each] in targets for each in np.flatnonzero(state.frontier.open))
            checkpoints.append((len(hits), session.core.search_evidence(), left))
    return Run(kind, task["graph"], np.array(hits), checkpoints)


def all_runs(memory, starts):
    screen, crawl = memory.cache(screening), memory.cache(crawling)
    text = tasks.real_tasks("text")
    for task in reviews.tasks():
        yield from (screen("reviews", task, start, "default") for start in range(starts))
        yield screen("reviews, random", task, 0, "random")
    for kind, some in (("blind", tasks.tasks("blind")), ("text", text), ("hinted", tasks.tasks("hinted"))):
        for task in some:
            for start in range(starts):
                yield crawl(kind, task, start, "default", kind != "blind", task["budget"])
    for task in tasks.tasks("blind"):
        yield crawl("blind, long", task, 3, "default", False, LONG_BUDGET)
        yield crawl("blind, bfs", task, 0, "bfs", False, task["budget"])


def examples(runs):
    """For each regression, its groups, predictors and true counts."""
    rows = defaultdict(list)
    for run in runs:
        for step, evidence, left in run.checkpoints[:: 3 if run.kind.startswith("reviews") else 1]:
            if len(evidence.search.hits) < remaining.FEW_PICKS or run.kind == "blind, bfs":
                continue
            cases = [(remaining.left_predictors(evidence), left)]
            cases += [
                (remaining.next_predictors(evidence, picks), run.hits[step : step + picks].sum())
                for picks in HORIZONS
                if step + picks <= len(run.hits)
            ]
            for predictors, count in cases:
                rows[predictors.regression].append((run.group, predictors, count))
    return rows


def fit(rows, start):
    """The weights of greatest likelihood, where each group counts the same."""
    groups, predictors, counts = zip(*rows, strict=True)
    _, nodes, base, shifts, doubts = map(np.array, zip(*predictors, strict=True))
    sizes, width = Counter(groups), shifts.shape[1]
    shares = np.array([1 / sizes[group] for group in groups]) / len(sizes)
    counts, nodes = (np.array([counts, nodes]) * np.minimum(1, MOST_TARGETS / np.maximum(counts, 1)))[
        ..., None
    ]

    def loss(weights):
        errors = np.exp(doubts @ weights[width:])[:, None] * ERRORS
        log_odds = (base + shifts @ weights[:width])[:, None] + errors
        joint = counts * log_odds - nodes * np.logaddexp(0, log_odds) + np.log(ERROR_CHANCES)
        likelihoods = logsumexp(joint, axis=1)
        slopes = shares[:, None] * np.exp(joint - likelihoods[:, None]) * (counts - nodes * expit(log_odds))
        return -shares @ likelihoods, -np.append(slopes.sum(1) @ shifts, (slopes * errors).sum(1) @ doubts)

    weights = minimize(loss, np.concatenate(start), jac=True, method="L-BFGS-B", tol=1e-6).x.round(2).tolist()
    return tuple(weights[:width]), tuple(weights[width:])


def answers_left_out(runs):
    """Each run with its answers, by weights that have seen no run of its group."""
    rows = examples(runs)
    fitted = {name: fit(rows[name], WEIGHTS[name]) for name in WEIGHTS}
    print("Weights:", fitted)
    for group in dict.fromkeys(run.group for run in runs):
        for name, weights in fitted.items():
            others = [row for row in rows[name] if row[0] != group]
            WEIGHTS[name] = fit(others, weights) if len(others) < len(rows[name]) else weights
        for run in (run for run in runs if run.group == group):
            yield run, [remaining.estimate_remaining(evidence, QUERY) for _, evidence, _ in run.checkpoints]


def held(pairs):
    """How often the intervals hold, and their median width and ratio of ends, beside the median count."""
    truth, low, high = np.array([(truth, interval.low, interval.high) for truth, interval in pairs]).T
    width, ratio = np.median(high - low), np.median((high + 1) / (low + 1))
    share = np.mean((low <= truth) & (truth <= high))
    return f"{share:.1%} | {np.median(truth):.0f} | {width:.0f} | {ratio:.1f}"


def print_intervals(kind, answered):
    left, coming, error, carried = [], [], 0, 0
    for run, answers in answered:
        for (step, _, truth), answer in zip(run.checkpoints, answers, strict=True):
            ahead = run.hits[step : step + QUERY.horizon]
            left.append((truth, answer.targets_left))
            coming.append((ahead.sum(), answer.next_hits))
            error += abs(answer.next_hits.estimate - ahead.sum())
            carried += abs(run.hits[:step][-100:].mean() * len(ahead) - ahead.sum())
    print(f"| {kind} | {len(answered)} | {held(left)} | {held(coming)} | {error / carried:.2f} |")


def stop(run, verdicts):
    """The share read and the recall, at the first checkpoint whose verdict is to stop."""
    step = next(compress((step for step, *_ in run.checkpoints), verdicts), len(run.hits))
    return step / len(run.hits), run.hits[:step].sum() / run.hits.sum()


def stops(run, answers):
    """Where each rule ends a screening. The last takes the rest to be as rich as the latter half so far."""
    yield "advice", stop(run, (answer.advice == "stop" for answer in answers))
    yield "test", stop(run, (answer.test.passed for answer in answers))
    for confidence in (0.85, 0.9, 0.925):
        with patch.object(remaining, "CONFIDENCE", confidence):
            others = (remaining.estimate_remaining(evidence, QUERY) for _, evidence, _ in run.checkpoints)
            yield f"advice at {confidence:.1%}", stop(run, (answer.advice == "stop" for answer in others))
    steps, found = np.array([(step, evidence.found) for step, evidence, _ in run.checkpoints]).T
    rest = (found - run.hits.cumsum()[steps // 2 - 1] + 1) / (steps / 2) * (len(run.hits) - steps)
    yield "latter half", stop(run, found >= QUERY.recall * (found + rest))


def print_stops(ends):
    print("| Rule | Safe | Least recall | Read |")
    for rule, pairs in ends.items():
        read, recall = np.array(pairs).T
        print(f"| {rule} | {np.mean(recall >= QUERY.recall):.0%} | {recall.min():.1%} | {read.mean():.0%} |")


def print_agreement(answered):
    gaps = [
        abs(calculate_h0(run.hits[:step].astype(int), len(run.hits)) - answer.test.p_value)
        for run, answers in answered
        for (step, *_), answer in list(zip(run.checkpoints, answers, strict=True))[5::40]
    ]
    print(f"Largest difference from buscarpy in {len(gaps)} p-values: {np.nanmax(gaps):.1g}")


def print_speed(nodes):
    rng, session = (
        np.random.default_rng(0),
        Session(nodes, follow="none", encoder=None, journal=lambda _: None),
    )
    session.add_candidates({"node": node, "text": f"w{node % 97} v{node % 1009}"} for node in range(nodes))
    for _ in range(20):
        picks = session.next(min(1000, nodes // 40)).picks
        session.report([{"node": pick.node, "target": bool(rng.random() < 0.2)} for pick in picks])
    session.estimate_remaining()
    started = time.process_time()
    session.estimate_remaining()
    seconds = time.process_time() - started
    print(f"An estimate at {nodes:,} nodes, {session.info().spent:,} fetched: {1000 * seconds:.0f} ms of CPU")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, help="A folder that keeps the runs. Empty it if picks change.")
    parser.add_argument("--nodes", type=int, default=1_000_000, help="For the timing; 0 leaves it out.")
    parser.add_argument("--starts", type=int, default=3, help="Runs of each task, up to 3.")
    options = parser.parse_args()
    runs = list(all_runs(Memory(options.cache, verbose=0), options.starts))
    kinds, ends = defaultdict(list), defaultdict(list)
    for run, answers in answers_left_out(runs):
        kinds[run.kind].append((run, answers))
        for rule, end in stops(run, answers) if run.kind == "reviews" else ():
            ends[rule].append(end)
    print(
        "| Tasks | Runs | Left: held | count | width | ratio | Next: held | count | width | ratio | error |"
    )
    for kind, answered in kinds.items():
        print_intervals(kind, answered)
    print_stops(ends)
    print_agreement(kinds["reviews"])
    if options.nodes:
        print_speed(options.nodes)


if __name__ == "__main__":
    main()
