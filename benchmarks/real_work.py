"""Targets found where links show text, where a topic guides, where pages cost, and where labels come late.

The rivals of the first three are fixed results that come with the tasks. It prints Markdown tables.
"""

import argparse
from collections import deque
from functools import cache
from statistics import mean

import numpy as np
from joblib import Parallel, delayed

from benchmarks.tasks import graph, real_tasks, runs, table, tasks
from harvest import Session

PAGE, DELAY = 40, 200
WRONG_TOPIC = "recipes for baking bread and cakes"


def found(results):
    return mean(run.found for run in results)


def name(task):
    return task["graph"], task["target"].replace("/", ".").rpartition(".")[2], task["budget"]


def text(repeats):
    def row(task):
        ours, rivals = found(runs(task, repeats=repeats, hints=True)), task["found"]
        fixed = [rivals[rival] for rival in ("svm_words", "svm_minilm", "release_1")]
        return *name(task), *fixed, f"{ours:.1f}", ours / max(fixed[:2])

    header = [
        "Graph",
        "Class",
        "Budget",
        "SVM, words",
        "SVM, MiniLM",
        "Release 1",
        "`default`",
        "Over the better SVM",
    ]
    table("Links with text", header, map(row, real_tasks("text")))


def topic(repeats):
    def row(task):
        ours, rivals = found(runs(task, repeats=repeats, hints=True, topic=task["topic"])), task["found"]
        fixed = [rivals[rival] for rival in ("keyword_marks", "similarity", "release_1")]
        return *name(task), *fixed, f"{ours:.1f}", ours / max(fixed)

    header = [
        "Graph",
        "Class",
        "Budget",
        "Keyword marks",
        "Similarity",
        "Release 1",
        "`default`",
        "Over the best",
    ]
    table("A topic, from a start that is no target", header, map(row, real_tasks("topic")))


def wrong_topic(repeats):
    def row(task):
        wrong, none = (
            found(runs(task, repeats=repeats, hints=True, topic=each)) for each in (WRONG_TOPIC, None)
        )
        return *name(task), wrong / none

    table("A wrong topic, over none", ["Graph", "Class", "Budget", "Ratio"], map(row, real_tasks("text")))


class Shuffled:
    """The graph with each list in the order that the paged tasks fix."""

    def __init__(self, labelled):
        self._graph = labelled

    def __getattr__(self, attribute):
        return getattr(self._graph, attribute)

    def fetch(self, node, hints):
        seen = self._graph.fetch(node, hints)
        order = np.random.default_rng(int(node)).permutation(sorted(map(int, seen.neighbors)))
        return seen.model_copy(update={"neighbors": list(map(str, order))})

    def fetch_paged(self, *arguments):
        return type(self._graph).fetch_paged(self, *arguments)


@cache
def shuffled(*task):
    return Shuffled(graph(*task))


def paged(repeats):
    def row(task):
        ours, rules = found(runs(task, repeats=repeats, view=shuffled, page_size=PAGE)), task["found"]
        best = max(rules, key=rules.get)
        return (
            task["graph"],
            rules["every_page"],
            best.replace("_", " "),
            rules[best],
            f"{ours:.1f}",
            ours / rules[best],
        )

    header = ["Graph", "Every page", "Best fixed rule", "It finds", "`default`", "Ratio"]
    table("Pages of 40 links", header, map(row, real_tasks("paged")))


def workaround(task, seed, hold):
    """Late labels without `unlabelled`: hold each lease until the label comes, or report false first."""
    labelled, starts = graph(task["graph"], task["target"]), task["starts"]
    session = Session(task["budget"], [starts[seed % len(starts)]], random_seed=seed, clock=lambda: 0.0)
    waiting, hits = deque(), 0
    while (picks := session.next().picks) or waiting:
        for pick in picks:
            waiting.append(seen := labelled.fetch(pick.node))
            hits += seen.target
            if not hold:
                session.observe(seen.model_copy(update={"target": False}))
        if len(waiting) > DELAY or not picks:
            seen = waiting.popleft()
            session.observe(seen) if hold else session.relabel({seen.node: seen.target})
    return hits


def late(repeats):
    def row(task):
        seeds = range(repeats * len(task["starts"]))
        rivals = [
            mean(Parallel(-1)(delayed(workaround)(task, seed, hold) for seed in seeds))
            for hold in (False, True)
        ]
        ours = found(runs(task, repeats=repeats, label_delay=DELAY))
        return task["graph"], *(f"{each:.1f}" for each in (*rivals, ours)), ours / max(rivals)

    chosen = [task for task in tasks("blind") if task["graph"] in ("facebook-pages", "cora-full")]
    header = ["Graph", "False, then corrected", "Leases held", "`unlabelled`", "Ratio"]
    table("Labels 200 fetches late", header, map(row, chosen))


def main():
    parts = {part.__name__: part for part in (text, topic, wrong_topic, paged, late)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(parts)}")
    parser.add_argument("--repeats", type=int, default=2, help="runs from each start")
    options = parser.parse_args()
    for part in options.parts or parts:
        parts[part](options.repeats)


if __name__ == "__main__":
    main()
