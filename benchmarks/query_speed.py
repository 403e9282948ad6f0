"""Queries, learning included, in the CPU time of one fit of scikit-learn's forest."""

import time
from statistics import geometric_mean, median

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from benchmarks.tasks import graph, tasks
from harvest.simulation import replay


def forest_seconds():
    """100 trees on 1,000 rows of 35 features, with labels that follow a few of the features loosely."""
    rng = np.random.default_rng(0)
    features = rng.random((1000, 35))
    labels = features[:, :3].sum(axis=1) + rng.normal(0, 0.5, 1000) > 1.5
    started = time.process_time()
    RandomForestClassifier(100, max_features="sqrt", random_state=0).fit(features, labels)
    return time.process_time() - started


def main():
    for kind in ("blind", "hinted"):
        costs, fits = [], []
        for task in tasks(kind):
            labelled = graph(task["graph"], task["target"])
            runs = [
                replay(labelled, "default", task["budget"], start, hints=kind == "hinted")
                for start in task["starts"]
            ]
            costs.append(sum(run.cpu_seconds for run in runs) / sum(len(run.hits) for run in runs))
            fits.append(forest_seconds())
            print(f"{kind:7}{task['graph']:16}{1000 * costs[-1]:5.2f} ms a query")
        cost, fit = geometric_mean(costs), median(fits)
        print(f"{kind}: {1000 * cost:.2f} ms a query, {fit / cost:.0f} in a fit of {1000 * fit:.0f} ms\n")


if __name__ == "__main__":
    main()
