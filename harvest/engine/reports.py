"""How a report changes the state: a first fetch, a further report, a page, a loss or a failure."""

from harvest.engine.changes import Answered, Labelled, Linked, Merged, Reported
from harvest.engine.events import Choice
from harvest.engine.frontier import CANDIDATE
from harvest.engine.graph import IN, LISTED_IN, LISTED_OUT, OUT
from harvest.engine.records import Query, Record, Vote
from harvest.engine.state import State
from harvest.wire import Attributes, Observation, ResultStatus

UNPICKED = "caller"
"""The learner in the history, where a report that answers no pick names a cost."""


def repeat(state: State, seen: Observation) -> ResultStatus | None:
    """`duplicate` or `conflict` if the report would change nothing, and None if it is news."""
    if _answers_pick(state, seen):
        return "duplicate" if seen.outcome == "retry" and seen.node in state.leases.retried else None
    vertex = state.graph.ids.find(seen.node)
    record = state.records.get(vertex)
    if seen.outcome == "retry":
        return "duplicate"
    if record is None:
        return None
    if seen.outcome == "gone":
        return None if (seen.cursor == record.more if seen.cursor else not record.gone) else "duplicate"
    if (
        (record.gone and not seen.cursor)
        or (seen.same_as and state.graph.ids.find(seen.same_as) != vertex)
        or (seen.cursor and seen.cursor not in state.pages_read.get(vertex, ()))
        or _is_new_vote(record, seen)
        or _starts_pages(state, vertex, record, seen)
        or _new_content(state, vertex, record, seen) != (None, {})
        or (seen.degree or 0) > max(record.listed, record.counted or 0)
        or state.has_new_links(vertex, seen)
    ):
        return None
    return "duplicate" if seen.target in (None, record.target) else "conflict"


def observe(state: State, seen: Observation, now: float) -> None:
    if status := repeat(state, seen):
        state.changes.append(Reported(state.graph.ids.find(seen.node), seen, None, status))
        return
    vertex, first = state.vertex(seen.node), False
    if seen.outcome == "retry":
        _charge(state, seen, None, now)
        state.leases.retry(seen.node, now, seen.retry_after)
        state.review(seen.node)
        state.changes.append(Reported(vertex, seen, None, "recorded"))
        return

    choice = state.leases.settle(seen.node) if _answers_pick(state, seen) else None
    _charge(state, seen, choice, now)
    state.changes.append(Answered(vertex, seen))
    if seen.outcome == "gone":
        status = _lose(state, vertex, seen, choice)
    else:
        # A fetch that turns out to show a known node adds its links, and replaces nothing.
        is_further = not (choice and not choice.cursor and vertex not in state.tried_again)
        if seen.same_as:
            named, vertex = vertex, _merge(state, vertex, state.vertex(seen.same_as))
            is_further &= named == vertex
        first = not (state.graph.fetched[vertex] or seen.cursor)
        if first:
            status = _fetch(state, vertex, seen, choice, now)
        else:
            status = _extend(state, vertex, seen, choice, now, is_further)
        record = state.records[vertex]
        if record.node != seen.node and seen.node not in record.aliases:
            state.records.store(vertex, record._replace(aliases=(*record.aliases, seen.node)))
    state.tried_again.discard(vertex)
    state.review(*dict.fromkeys([seen.node, seen.same_as or seen.node, state.records[vertex].node]))
    state.changes.append(Reported(vertex, seen, choice, status, first))


def _answers_pick(state: State, seen: Observation) -> bool:
    """A failure that names no cursor answers whatever was picked of the node."""
    offer = state.leases.offers.get(seen.node)
    failed = seen.outcome in ("gone", "retry")
    return offer is not None and (offer.cursor == seen.cursor or (failed and not seen.cursor))


def _charge(state: State, seen: Observation, choice: Choice | None, now: float) -> None:
    cost = int(choice is not None) if seen.cost is None else seen.cost
    if choice:
        state.pulls[choice.learner] += 1
    if choice or cost:
        origin = (choice.learner, choice.score, choice.via) if choice else (UNPICKED, None, None)
        cursor = choice.cursor if choice else seen.cursor
        state.queries.append(Query(seen.node, *origin, seen.outcome, seen.target, now, cursor, cost))
        state.spent += cost


def _reached(state: State, vertex: int, choice: Choice | None) -> Record:
    """A record that says only how the node was reached."""
    node, earlier = state.graph.ids[vertex], state.records.get(vertex)
    aliases = earlier.aliases if earlier else ()
    if choice is None:
        return Record(node, None, None, None, 0, aliases=aliases)
    parent = state.record(choice.via) if choice.via else None
    depth = parent.depth + 1 if parent else 0
    return Record(node, len(state.queries), choice.learner, choice.via, depth, aliases=aliases)


def _with_candidate(state: State, vertex: int, record: Record) -> Record:
    """What a candidate brought stays with it."""
    if not state.frontier.origins[vertex] & CANDIDATE:
        return record
    text, attributes = state.hints.of(vertex)
    return record._replace(
        text=record.text if state.texts.text(record.text) else text,
        attributes=(attributes | (record.attributes or {})) if attributes else record.attributes,
        listed=len(state.graph.neighbors(vertex, LISTED_OUT)),
        in_listed=len(state.graph.neighbors(vertex, LISTED_IN)) or record.in_listed,
    )


def _lose(state: State, vertex: int, seen: Observation, choice: Choice | None) -> ResultStatus:
    record = state.records.get(vertex)
    if record is None:
        record = _with_candidate(state, vertex, _reached(state, vertex, choice)._replace(gone=True))
        state.records.store(vertex, record)
        return "recorded" if choice else "imported"
    if seen.cursor:
        if seen.cursor == record.more:
            state.pages_read.setdefault(vertex, set()).add(seen.cursor)
            state.records.store(vertex, record._replace(more=None, cut=True))
    elif choice and not choice.cursor and not record.gone:
        return "conflict"  # Another id led to it meanwhile, so it is there.
    else:
        state.records.store(vertex, record._replace(gone=True))
    return "recorded"


def _fetch(state: State, vertex: int, seen: Observation, choice: Choice | None, now: float) -> ResultStatus:
    record, lost = _reached(state, vertex, choice), state.records.get(vertex)
    if lost and not choice and not seen.same_as:
        record = lost._replace(gone=False)  # The query that found it gone has paid for it.
    state.graph.fetched[vertex] = True
    record = record._replace(
        listed=state.link(vertex, seen.neighbors, OUT),
        in_listed=None if seen.in_neighbors is None else state.link(vertex, seen.in_neighbors, IN),
        counted=seen.degree,
        more=seen.more,
        attributes=seen.attributes,
        text=0 if seen.text is None else int(state.texts.add([seen.text])[0]),
    )
    record = _with_candidate(state, vertex, record)
    if seen.target is None:
        state.records.store(vertex, record)
        state.changes.append(Labelled(vertex, None))
    else:
        state.label(vertex, record, Vote(seen.target, seen.by, seen.reason, now))
    return "imported" if record.step is None else "recorded"


def _extend(
    state: State, vertex: int, seen: Observation, choice: Choice | None, now: float, is_further: bool
) -> ResultStatus:
    record = state.records[vertex]
    listed = state.link(vertex, seen.neighbors, OUT)
    in_listed = state.link(vertex, seen.in_neighbors or [], IN)
    if is_further:
        record = _with_content(state, vertex, _with_pages(state, vertex, record, seen), seen)._replace(
            gone=record.gone and bool(seen.cursor),
            listed=record.listed + listed,
            in_listed=record.in_listed if seen.in_neighbors is None else (record.in_listed or 0) + in_listed,
            counted=record.counted if seen.degree is None else max(seen.degree, record.counted or 0),
        )
    if seen.target is not None and state.graph.fetched[vertex] and _is_new_vote(record, seen):
        vote = Vote(seen.target, seen.by, seen.reason, now)
        if record.label is None:
            state.label(vertex, record, vote)
            return "recorded" if choice else "extended"
        record = record._replace(votes=(*record.votes, vote))
    state.records.store(vertex, record)
    if seen.target not in (None, record.target):
        return "conflict"
    return "recorded" if choice else "extended" if is_further else "imported"


def _is_new_vote(record: Record, seen: Observation) -> bool:
    """A report gives a node its first label, or a person's first. Corrections come through `relabel`."""
    if seen.target is None:
        return False
    return record.label is None or (seen.by is not None and all(vote.by != seen.by for vote in record.votes))


def _starts_pages(state: State, vertex: int, record: Record, seen: Observation) -> bool:
    """A repeat of a node's fetch must not lead to pages that are already paid for."""
    return bool(seen.more and not seen.cursor and not record.more and vertex not in state.pages_read)


def _with_pages(state: State, vertex: int, record: Record, seen: Observation) -> Record:
    if not seen.cursor:
        return record._replace(more=seen.more) if _starts_pages(state, vertex, record, seen) else record
    state.pages_read.setdefault(vertex, set()).add(seen.cursor)
    if seen.cursor != record.more:
        return record
    # A source that repeats a cursor would lead round in a circle.
    circles = seen.more in state.pages_read[vertex]
    return record._replace(more=None if circles else seen.more, cut=circles)


def _new_content(
    state: State, vertex: int, record: Record, seen: Observation
) -> tuple[str | None, Attributes]:
    """The text and the attributes of a further report, as far as the node has not had them before."""

    def is_old(content: str | Attributes) -> bool:
        return (vertex, state.texts.find(content)) in state.superseded

    held = record.attributes or {}
    changed = {
        name: value
        for name, value in (seen.attributes or {}).items()
        if name not in held or (value not in (None, held[name]) and not is_old({name: value}))
    }
    is_new = seen.text and state.texts.find(seen.text) != record.text and not is_old(seen.text)
    return (seen.text if is_new else None), changed


def _with_content(state: State, vertex: int, record: Record, seen: Observation) -> Record:
    text, changed = _new_content(state, vertex, record, seen)
    held = record.attributes or {}
    replaced = state.texts.add([{name: held[name]} for name in changed if name in held]).tolist()
    state.superseded.update((vertex, number) for number in replaced)
    if text:
        state.superseded.add((vertex, record.text))
        record = record._replace(text=int(state.texts.add([text])[0]))
    return record._replace(attributes=held | changed) if changed else record


def _merge(state: State, vertex: int, other: int) -> int:
    """Join two vertices that are one node, and return the survivor: the one that was fetched, if any was."""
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
    if frontier.origins[vertex] & CANDIDATE and not frontier.origins[other] & CANDIDATE:
        frontier.origins[other] |= CANDIDATE
        state.hints.hand_over(vertex, other)
    state.changes += [Merged(vertex, other), Linked(other, len(graph.arcs[other]))]
    if kept := records.get(other):
        votes = [vote for vote in lost.votes if vote.by] if lost else []
        records.store(other, kept._replace(aliases=(*kept.aliases, *names), votes=(*kept.votes, *votes)))
        if lost and lost.label and not kept.label:
            state.label(other, records[other]._replace(votes=lost.votes[:-1]), lost.label)
    if frontier.follow == "targets":
        state.reach(graph.neighbors(other))
    return other
