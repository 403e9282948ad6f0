"""How each event changes the state. Nothing here decides anything, and these rules are a stored format."""

import numpy as np

from harvest.engine import events, reports
from harvest.engine.changes import Change, Leased
from harvest.engine.frontier import CANDIDATE, NAMED
from harvest.engine.graph import IN, OUT
from harvest.engine.records import Vote
from harvest.engine.state import State
from harvest.wire import Candidate, Neighbor, Update


def apply(state: State, event: events.Event) -> list[Change]:
    """Change the state by one event, the creation first. Returns what changed."""
    leases, state.changes, state.updated_at = state.leases, [], event.at
    match event:
        case events.Picked():
            for choice in event.choices:
                _lease(state, choice, event.at)
            if event.failures:
                state.failures.update(event.failures.keys())
                state.errors.update(event.failures)
        case events.Observed():
            for observation in event.observations:
                reports.observe(state, observation, event.at)
        case events.Expired():
            for node in event.leases:
                leases.expire(node)
            for node in event.waits:
                del leases.waiting[node]
            state.review(*reversed(event.leases + event.waits))
        case events.Renewed():
            for node in event.nodes:
                leases.live[node] = event.at + leases.seconds
        case events.Released():
            for node in event.nodes:
                leases.release(node, event.at, event.retry_after)
            state.review(*reversed(event.nodes))
        case events.Created():
            _seed(state, event.settings.seeds, event.settings.random_nodes)
        case events.Seeded():
            again = {node: state.graph.ids.find(node) for node in event.again or ()}
            state.tried_again.update(again.values())
            seeds = [state.graph.ids[again[node]] if node in again else node for node in event.seeds]
            _seed(state, seeds, event.random_nodes)
        case events.Pooled():
            _pool(state, event.candidates)
        case events.Relabelled():
            for label in event.labels:
                record = state.records[vertex := state.graph.ids.find(label.node)]
                state.label(
                    vertex, record, Vote(label.target, label.by, label.reason, event.at, label.settles)
                )
                state.review(record.node)
        case events.Excluded():
            state.excluded.update(event.nodes)
            state.review(*event.nodes)
        case events.Updated():
            _update(state, event.update)
    _pass_draws(state)
    changes, state.changes = state.changes, []
    return changes


def _lease(state: State, choice: events.Choice, now: float) -> None:
    vertex = state.vertex(choice.node)
    state.leases.grant(choice, now)
    state.frontier.offer(vertex, None)
    if choice.node in state.queue:
        state.dequeued[choice.node] = state.queue.pop(choice.node)
    state.changes.append(Leased(vertex, choice))


def _seed(state: State, seeds: list[str], random_nodes: list[str]) -> None:
    vertices = state.graph.add(seeds + random_nodes)
    state.frontier.make_room()
    state.frontier.origins[vertices] |= NAMED
    state.sample.add(random_nodes)
    for node in reversed(seeds):
        state.excluded.discard(node)
        state.leases.clear_failures(node)
        state.queue[node] = "seed"
        state.queue.move_to_end(node, last=False)
    state.review(*seeds, *random_nodes)


def _pass_draws(state: State) -> None:
    """Move on to the next draw that is on offer. One that is only held for now may come back by the queue."""
    for node in state.sample.waiting():
        if state.record(node) is None:
            if state.frontier.open[state.graph.ids.find(node)]:
                return
            if node in state.leases.live or node in state.leases.waiting:
                state.dequeued.setdefault(node, "random_node")
        state.sample.reached += 1


def _pool(state: State, candidates: list[Candidate]) -> None:
    shown = state.hints.add(
        [
            Neighbor(node=each.node, text=each.text, attributes=each.attributes, promising=each.promising)
            for each in candidates
        ]
    )
    state.hints.describe(shown)
    state.changes.append(shown)
    state.frontier.make_room()
    if joined := len(np.unique(shown.vertices[state.frontier.origins[shown.vertices] & CANDIDATE == 0])):
        state.candidates += joined
        state.pool_step = len(state.queries)
    state.frontier.origins[shown.vertices] |= CANDIDATE
    for candidate in candidates:
        for links, direction in ((candidate.neighbors, OUT), (candidate.in_neighbors, IN)):
            if links:
                state.link(state.vertex(candidate.node), links, direction)
    state.reach(shown.vertices)


def _update(state: State, update: Update) -> None:
    changes = update.model_dump(exclude_none=True)
    state.paused = changes.pop("paused", state.paused)
    changes["metadata"] = state.settings.metadata | (update.metadata or {})
    if update.topic is not None:
        changes["topic"] = update.topic.strip() or None
    state.settings = state.settings.model_copy(update=changes)
    if state.frontier.follow != state.settings.follow:
        state.frontier.follow = state.settings.follow
        state.reach(np.arange(len(state.graph), dtype=np.int32))
        state.review(*(record.node for record in state.records.values() if record.more))
