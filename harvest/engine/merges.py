"""How two ids that turn out to be one node are joined."""

from harvest.engine.changes import Linked, Merged
from harvest.engine.frontier import CANDIDATE
from harvest.engine.graph import LISTED_OUT
from harvest.engine.records import Record
from harvest.engine.state import State


def merge(state: State, vertex: int, other: int) -> int:
    """Join two vertices, and return the survivor: the one that was fetched, if only one was."""
    if vertex == other:
        return vertex
    graph, frontier, records = state.graph, state.frontier, state.records
    if graph.fetched[vertex] and not graph.fetched[other]:
        vertex, other = other, vertex
    names, lost = [graph.ids[vertex]], records.get(vertex)
    if lost:
        names += lost.aliases
        records.remove(vertex)
    graph.merge(vertex, other, names)
    frontier.offer(vertex, None)
    state.tried_again.discard(vertex)
    if frontier.origins[vertex] & CANDIDATE and not frontier.origins[other] & CANDIDATE:
        frontier.origins[other] |= CANDIDATE
        state.hints.hand_over(vertex, other)
    state.changes += [Merged(vertex, other), Linked(other, len(graph.arcs[other]))]
    if read := state.pages_read.pop(vertex, None):
        state.pages_read[other] = read | state.pages_read.get(other, {})
    if kept := records.get(other):
        kept = kept._replace(aliases=(*kept.aliases, *names))
        if kept.more:  # What was read under the other id is neither asked for nor counted again.
            listed = len(graph.neighbors(other, LISTED_OUT))
            kept = state.pages_read.resumed(other, kept._replace(listed=listed), kept.more)
        records.store(other, kept)
        if lost:
            _join(state, other, kept, lost)
    elif lost:  # It was gone under its old id. The fetch that follows takes over its aliases and its cost.
        records.store(other, lost._replace(node=graph.ids[other], aliases=tuple(names)))
    if frontier.follow == "targets":
        state.reach(graph.neighbors(other))
    return other


def _join(state: State, vertex: int, kept: Record, lost: Record) -> None:
    """The survivor's label holds, if it has one. People's labels of either are kept."""
    kept = kept._replace(cost=kept.cost + lost.cost)
    if lost.label and not kept.label:
        state.label(vertex, kept, lost.label)
        kept = state.records[vertex]._replace(votes=lost.votes)
    else:
        votes = (*kept.votes, *(vote for vote in lost.votes if vote.by))
        kept = kept._replace(votes=tuple(sorted(votes, key=lambda vote: vote.at)))
    state.records.store(vertex, kept)
