"""Run every strategy from every start, through joblib: on all cores, or on the caller's backend."""

import pickle
import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from numpy.typing import NDArray

from harvest.errors import InvalidInput
from harvest.simulation.comparison import Comparison
from harvest.simulation.graph import LabelledGraph
from harvest.simulation.runs import Run, replay

_unpacked: dict[str, LabelledGraph] = {}


def compare(
    graph: LabelledGraph,
    strategies: Mapping[str, object] | Sequence[str],
    budget: int,
    starts: Sequence[str | Sequence[str]],
    *,
    random_seed: int = 0,
    hints: bool = False,
    jobs: int = -1,
    on_run: Callable[[], object] = lambda: None,
    **conditions: Any,
) -> Comparison:
    """Run `i` of each strategy starts from `starts[i]` with `random_seed + i`, so that runs are paired.

    `conditions` are further keywords of `replay`, such as `in_flight`, `page_size` and `topic`.
    """
    named = strategies if isinstance(strategies, Mapping) else {name: name for name in strategies}
    if not (named and starts and budget > 0):
        raise InvalidInput("a comparison needs a strategy, a start and a budget")
    graph.fetch(graph.ids[0], hints)  # hints are checked and built here, once, and not in every worker
    # Unpickling a graph can take as long as a run. As one array it is shared or sent whole, and opened once.
    parcel = uuid.uuid4().hex, np.frombuffer(pickle.dumps(graph), np.uint8)
    tasks = [
        delayed(_replay)(*parcel, strategy, budget, start, random_seed=seed, hints=hints, **conditions)
        for strategy in named.values()
        for seed, start in enumerate(starts, random_seed)
    ]
    runs = []
    try:
        for run in Parallel(min(effective_n_jobs(jobs), len(tasks)), return_as="generator", batch_size=1)(
            tasks
        ):
            runs.append(run)
            on_run()
    finally:
        _unpacked.clear()
    each = len(starts)
    return Comparison(budget, {name: runs[i * each : (i + 1) * each] for i, name in enumerate(named)})


def _replay(key: str, packed: NDArray[np.uint8], *arguments: Any, **options: Any) -> Run:
    graph = _unpacked.get(key)
    if graph is None:
        _unpacked.clear()
        graph = _unpacked[key] = pickle.loads(packed.data)
    return replay(graph, *arguments, **options)
