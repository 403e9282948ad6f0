"""The harvesting tasks of `HARVEST_DATA/graphs/tasks.json`, and a way to run a strategy over them."""

import json
import os
from functools import cache
from pathlib import Path

from joblib import Parallel, delayed

from harvest.simulation import load_graph, replay

GRAPHS = Path(os.environ.get("HARVEST_DATA", "../shared"), "graphs")


def tasks(kind):
    """`blind` or `hinted`."""
    return json.loads((GRAPHS / "tasks.json").read_text())[kind]


@cache
def graph(name, target):
    folder = GRAPHS / name
    return load_graph(folder / "edges.csv.gz", folder / "nodes.csv.gz", target=f"class={target}")


def runs(task, strategy="default", repeats=1, view=graph, **options):
    """From each start, `repeats` runs with their own random seeds. `view` loads the graph."""

    starts = task["starts"] * repeats
    return Parallel(n_jobs=-1)(
        delayed(_run)(view, task, strategy, start, random_seed=seed, **options)
        for seed, start in enumerate(starts)
    )


def _run(view, task, strategy, start, **options):
    return replay(view(task["graph"], task["target"]), strategy, task["budget"], start, **options)
