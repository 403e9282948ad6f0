"""The tasks in `HARVEST_DATA`, a way to run a strategy over them, and the tables that show the results."""

import json
import os
from functools import cache
from pathlib import Path
from statistics import geometric_mean

from joblib import Parallel, delayed

from harvest.simulation import load_graph, replay

DATA = Path(os.environ.get("HARVEST_DATA", "../shared"))
GRAPHS = DATA / "graphs"


def tasks(kind):
    """`blind` or `hinted`."""
    return json.loads((GRAPHS / "tasks.json").read_text())[kind]


def real_tasks(kind):
    """`text`, `topic`, `paged` or `reviews`."""
    return json.loads((DATA / "real-tasks.json").read_text())[kind]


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


def table(title, header, rows):
    """Each row ends in a ratio, and the last row is their geometric mean."""
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    ratios = []
    for *cells, ratio in rows:
        ratios.append(ratio)
        print(f"| {' | '.join(map(str, cells))} | {ratio:.3f} |", flush=True)
    print(f"| Geometric mean |{' |' * (len(header) - 2)} **{geometric_mean(ratios):.3f}** |")
