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
from harvest.wire import DEFAULT_ENCODER, Observation, Pick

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
    encoder_error: str | None = None
    """Why the run was on words alone, if it was to have an encoder."""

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
    page_size: int | None = None,
    label_delay: int = 0,
    pool: bool = False,
    follow: str = "all",
    topic: str | None = None,
    encoder: str | None = DEFAULT_ENCODER,
) -> Run:
    """Crawl from `starts`, which count as queries, until the budget is spent or the frontier is empty.

    With `in_flight` picks out at once, the oldest is reported and a new one taken, as by that many workers.
    With `page_size`, a fetch shows no links, and each page of so many costs one unit more. Each label comes
    `label_delay` fetches late, or when nothing else is left to do. With `pool`, every node is a candidate.
    `follow`, `topic` and `encoder` are the session's settings.
    """
    if label_delay < 0 or (page_size is not None and page_size < 1):
        raise InvalidInput("a page holds at least one link, and a label's delay is not negative")
    seeds = [starts] if isinstance(starts, str) else list(starts)
    if stray := next((seed for seed in seeds if seed not in graph.index), None):
        raise InvalidInput(f"the start {stray!r} is not a node of the graph")

    def fetch(pick: Pick) -> Observation:
        seen = (
            graph.fetch_paged(pick.node, pick.cursor, page_size, hints)
            if page_size
            else graph.fetch(pick.node, hints)
        )
        if label_delay and not pick.cursor:
            return seen.model_copy(update={"outcome": "unlabelled", "target": None})
        return seen

    def crawl(budget: int) -> Run:
        began = time.process_time()
        session = Session(
            budget,
            seeds,
            strategy=deepcopy(strategy),  # a learner object must not carry one run's model into the next
            random_seed=random_seed,
            directed=graph.directed,
            follow=follow,
            topic=topic,
            encoder=encoder,
            clock=lambda: 0.0,  # no lease runs out, however slow the machine
        )
        if pool:
            session.add_candidates(graph.candidates(hints))
        done: list[Pick] = []
        out, unlabelled = deque(session.next(in_flight).picks), deque[str]()
        while out or unlabelled:
            if out:
                done.append(pick := out.popleft())
                session.observe(fetch(pick))
                unlabelled += [pick.node] if label_delay and not pick.cursor else []
            out += [] if len(unlabelled) > label_delay else session.next(in_flight - len(out)).picks
            if unlabelled and (len(unlabelled) > label_delay or not out):
                node = unlabelled.popleft()
                session.relabel({node: graph.targets[graph.index[node]]})
                out += session.next(in_flight - len(out)).picks
        seconds, info = time.process_time() - began, session.info()
        hits = np.array([graph.targets[graph.index[pick.node]] and not pick.cursor for pick in done], bool)
        failures = {learner.name: learner.error for learner in info.learners if learner.error}
        nodes, learners = [pick.node for pick in done], [pick.learner for pick in done]
        return Run(nodes, learners, hits, seconds, failures, info.encoder_error)

    # A short run first keeps imports and compilation, which a process pays for once, out of the CPU time.
    kind = repr((strategy, hints, graph.directed, page_size, encoder))
    with threadpool_limits(1):
        crawl(min(budget, 1 if kind in _rehearsed else REHEARSAL_QUERIES))
        _rehearsed.add(kind)
        return crawl(budget)
