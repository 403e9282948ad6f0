"""One campaign on a labelled graph, driven through the same `Session` that serves real crawls."""

import time
from collections import deque
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from harvest.errors import InvalidInput
from harvest.session import Session
from harvest.simulation.graph import LabelledGraph
from harvest.wire import Pick

REHEARSAL_QUERIES = 100
_rehearsed: set[str] = set()


@dataclass(frozen=True)
class Run:
    """The queries in order: the node, the learner that picked it, and whether it was a target."""

    nodes: list[str]
    learners: list[str]
    hits: NDArray[np.bool_]
    cpu_seconds: float
    failures: dict[str, str]
    """The latest error of each learner that failed, and so left picks to MOD."""

    @property
    def found(self) -> int:
        return int(self.hits.sum())


def replay(
    graph: LabelledGraph,
    strategy: object,
    budget: int,
    starts: str | Sequence[str],
    *,
    random_seed: int = 0,
    hints: bool = False,
    in_flight: int = 1,
) -> Run:
    """Crawl from `starts`, which count as queries, until the budget is spent or the frontier is empty.

    With `in_flight` picks out at once, the oldest is reported and a new one taken, as by that many workers.
    """
    seeds = [starts] if isinstance(starts, str) else list(starts)
    if stray := next((seed for seed in seeds if seed not in graph.index), None):
        raise InvalidInput(f"the start {stray!r} is not a node of the graph")

    def crawl(budget: int) -> Run:
        began = time.process_time()
        session = Session(
            budget,
            seeds,
            strategy=deepcopy(strategy),  # a learner object must not carry one run's model into the next
            random_seed=random_seed,
            directed=graph.directed,
            clock=lambda: 0.0,  # no lease runs out, however slow the machine
        )
        done: list[Pick] = []
        out = deque(session.next(in_flight).picks)
        while out:
            done.append(out.popleft())
            batch = session.report([graph.fetch(done[-1].node, hints)], next=in_flight - len(out)).next
            out.extend(batch.picks if batch else ())
        seconds = time.process_time() - began
        nodes = [pick.node for pick in done]
        hits = graph.targets[[graph.index[node] for node in nodes]]
        failures = {learner.name: learner.error for learner in session.info().learners if learner.error}
        return Run(nodes, [pick.learner for pick in done], hits, seconds, failures)

    # A short run first keeps imports and compilation, which a process pays for once, out of the CPU time.
    kind = repr((strategy, hints, graph.directed))
    with threadpool_limits(1):
        crawl(min(budget, 1 if kind in _rehearsed else REHEARSAL_QUERIES))
        _rehearsed.add(kind)
        return crawl(budget)
