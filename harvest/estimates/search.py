"""A copy of what a session knows of its own search. Taking it costs no more in a large session."""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from estimation.remaining import Forecasts, RankedSearch
from harvest.arrays import Flags, Floats, Ints
from harvest.engine.graph import SHIFT, TARGET
from harvest.engine.lists import START
from harvest.engine.records import Query
from harvest.engine.reports import UNPICKED
from harvest.engine.state import State
from harvest.selection.policy import Policy

LATEST_QUERIES = 30_000
"""Earlier ones are not read, which can only raise the test's p-value."""
RECENT_QUERIES = 200
"""The share of pages, and the growth of the frontier, are measured on so many."""
FORECASTS = 1500
"""So many of the best nodes get a forecast, and a sample of as many of the others."""


@dataclass(frozen=True)
class SearchEvidence:
    search: RankedSearch
    """The strategy's own picks that have a label, and the nodes on offer, leased ones included."""
    is_uniform: bool
    """Whether the picks are made at random."""
    is_closed: bool
    decisions: Flags
    """Whether each labelled pick was a target, seeds too, since the last candidate came."""
    found: int
    labelled: int
    undecided: int
    """The nodes that wait for a label or are parked."""
    seeds: int
    """Those still to be fetched."""
    pages: int
    target_pages: int
    fetch_share: float
    """The share of the coming queries that will fetch a node, and not a page."""
    growth: float
    """How many new nodes a fetch has lately put on offer, up to 1."""


def gather_search(state: State, policy: Policy) -> SearchEvidence:
    frontier, leases, records = state.frontier, state.leases, state.records
    steps, fetches = _labelled_fetches(state)
    is_hit = np.fromiter(map(records.hits.__contains__, steps), np.bool_, len(steps))
    picked = np.array([query.forecast or 0 for query in fetches])
    is_own = (
        picked > 0 if policy.arm_names else np.array([query.learner != "seed" for query in fetches], bool)
    )

    held = [node for node in chain(leases.live, leases.waiting) if state.on_offer(node) == "fetch"]
    offered = np.append(np.flatnonzero(frontier.open), list(map(state.graph.ids.find, held))).astype(np.int32)
    recent = state.queries[-RECENT_QUERIES:]
    recent_fetches = [query for query in recent if not query.cursor]
    is_closed, paged = frontier.follow == "none", np.flatnonzero(frontier.pages)
    return SearchEvidence(
        search=RankedSearch(is_hit[is_own], len(offered), _forecasts(policy, offered, picked[is_own])),
        is_uniform=list(policy.arm_names) == ["random"],
        is_closed=is_closed,
        decisions=is_hit[np.array(steps, int) > state.pool_step],
        found=int(np.count_nonzero(state.graph.labels == TARGET)),
        labelled=records.outcomes["ok"],
        undecided=records.outcomes["unlabelled"] + sum(state.on_offer(n) == "fetch" for n in leases.parked),
        seeds=len(state.queue) + len(state.dequeued),
        pages=len(paged),
        target_pages=int(np.count_nonzero(state.graph.labels[paged] == TARGET)),
        fetch_share=(len(recent_fetches) + 1) / (len(recent) + 1) if len(paged) else 1,
        growth=0 if is_closed else _growth(state, recent_fetches),
    )


def _labelled_fetches(state: State) -> tuple[list[int], list[Query]]:
    """The latest queries that settled whether a node is a target, and their steps. A gone node is none."""
    start, any_waits = max(0, len(state.queries) - LATEST_QUERIES), state.records.outcomes["unlabelled"] > 0

    def waits(node: str) -> bool:
        return bool((record := state.record(node)) and record.outcome == "unlabelled")

    steps = [
        step
        for step, query in enumerate(state.queries[start:], start + 1)
        if not (query.cursor or query.outcome == "retry" or query.learner == UNPICKED)
        and not (any_waits and query.outcome == "unlabelled" and waits(query.node))
    ]
    return steps, [state.queries[step - 1] for step in steps]


def _forecasts(policy: Policy, offered: Ints, picked: Floats) -> Forecasts | None:
    if not len(offered) or policy.forecasts(offered[:1]) is None:
        return None
    weights = np.ones(min(len(offered), 2 * FORECASTS))
    if len(offered) > len(weights):
        is_best = np.isin(offered, policy.ranked(FORECASTS, []), kind="table")
        best, others = offered[is_best], offered[~is_best]
        sample = np.random.default_rng(0).choice(others, len(weights) - len(best), replace=False)
        weights[len(best) :] = len(others) / len(sample)
        offered = np.append(best, sample)
    chances = policy.forecasts(offered)
    assert chances is not None
    order = np.argsort(-chances)
    return Forecasts(picked, chances[order], weights[order])


def _growth(state: State, fetches: list[Query]) -> float:
    graph, revealed = state.graph, 0
    for query in fetches:
        vertex = graph.ids.find(query.node)
        if state.frontier.follows(vertex):
            first_arcs = graph.arcs.items[graph.arcs.spans[graph.neighbors(vertex), START]]
            revealed += int(np.count_nonzero(first_arcs >> SHIFT == vertex))
        if revealed >= len(fetches):
            break
    return min(1, (revealed + 1) / (len(fetches) + 1))
