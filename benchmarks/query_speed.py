"""Queries, learning included, in the CPU time of one fit of scikit-learn's forest.

With --against, the folder of another checkout, that one's engine makes the same campaigns in turn.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from benchmarks.tasks import GRAPHS, real_tasks, tasks

# It runs in a process of its own, and uses only what every release has.
CAMPAIGNS = """
import inspect, json, sys, time
from harvest import Session
from harvest.simulation import load_graph

folder, task, hints, settings = json.loads(sys.argv[1])
graph = load_graph(f"{folder}/edges.csv.gz", f"{folder}/nodes.csv.gz", target=f"class={task['target']}")
settings = {name: value for name, value in settings.items() if name in inspect.signature(Session).parameters}

def campaign(seed, budget):
    session = Session(budget, [task["starts"][seed]], random_seed=seed, **settings)
    picks = session.next().picks
    while picks:
        picks = session.report([graph.fetch(picks[0].node, hints)], next=1).next.picks
    return session.info()

campaign(0, 80)
began = time.process_time()
infos = [campaign(seed, task["budget"]) for seed in range(task["runs"])]
print((time.process_time() - began) / sum(info.spent for info in infos), sum(info.found for info in infos))
"""


def forest_seconds():
    """100 trees on 1,000 rows of 35 features, with labels that follow a few of the features loosely."""
    rng = np.random.default_rng(0)
    features = rng.random((1000, 35))
    labels = features[:, :3].sum(axis=1) + rng.normal(0, 0.5, 1000) > 1.5
    started = time.process_time()
    RandomForestClassifier(100, max_features="sqrt", random_state=0).fit(features, labels)
    return time.process_time() - started


def measure(checkout, task, hints, settings):
    """The CPU seconds of a query, and the targets found."""
    given = json.dumps([str((GRAPHS / task["graph"]).resolve()), task, hints, settings])
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    printed = subprocess.check_output([sys.executable, "-c", CAMPAIGNS, given], cwd=checkout, env=environment)
    return tuple(map(float, printed.split()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path)
    parser.add_argument("--runs", type=int, default=3, choices=range(1, 6))
    options = parser.parse_args()
    kinds = {
        "No hints": (tasks("blind"), False, {}),
        "Attributes": (tasks("hinted"), True, {}),
        "Text, with `encoder: null`": (real_tasks("text"), True, {"encoder": None}),
        "Text, with the encoder": (real_tasks("text"), True, {}),
    }
    print("| Hints | ms a query | Dearest task | Queries in one fit | Time and yield over the other |")
    print("|---|---|---|---|---|")
    for kind, (chosen, hints, settings) in kinds.items():
        costs, fits, ratios = [], [], []
        for task in chosen:
            ours = measure(Path(__file__).parent.parent, task | {"runs": options.runs}, hints, settings)
            costs.append(ours[0])
            fits.append(forest_seconds())
            if options.against and kind != "Text, with the encoder":
                ratios.append(
                    np.divide(ours, measure(options.against, task | {"runs": options.runs}, hints, settings))
                )
        cost, other = (
            geometric_mean(costs),
            ", ".join(f"{geometric_mean(each):.2f}" for each in zip(*ratios, strict=True)),
        )
        print(
            f"| {kind} | {1000 * cost:.2f} | {1000 * max(costs):.2f} | {median(fits) / cost:.0f} | {other} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
