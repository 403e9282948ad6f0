"""How a report changes the state: a first fetch, a further report, a page, a loss or a failure."""

from harvest.engine.changes import Answered, Labelled, Reported
from harvest.engine.events import Choice
from harvest.engine.frontier import CANDIDATE
from harvest.engine.graph import IN, LISTED_IN, LISTED_OUT, OUT
from harvest.engine.merges import merge
from harvest.engine.pages import following
from harvest.engine.records import Query, Record, Remark, Vote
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
        or (seen.cursor and not state.pages_read.has(vertex, seen.cursor))
        or _is_new_vote(record, seen)
        or state.pages_read.starts(vertex, record, seen)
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
    cost = _charge(state, seen, choice, now)
    state.changes.append(Answered(vertex, seen))
    if seen.outcome == "gone":
        status = _lose(state, vertex, seen, choice, now)
    else:
        # A fetch that turns out to show a known node adds its links, and replaces nothing.
        is_further = not (choice and not choice.cursor and vertex not in state.tried_again)
        if seen.same_as:
            named, vertex = vertex, merge(state, vertex, state.vertex(seen.same_as))
            is_further &= named == vertex
        first = not (state.graph.fetched[vertex] or seen.cursor)
        if first:
            status = _fetch(state, vertex, seen, choice, now)
        else:
            status = _extend(state, vertex, seen, choice, now, is_further)
    record = state.records[vertex]
    aliases = record.aliases
    if record.node != seen.node and seen.node not in aliases:
        aliases = (*aliases, seen.node)
    state.records.amend(vertex, aliases, record.cost + cost)
    state.tried_again.discard(vertex)
    state.review(*dict.fromkeys([seen.node, seen.same_as or seen.node, record.node]))
    state.changes.append(Reported(vertex, seen, choice, status, first))


def _answers_pick(state: State, seen: Observation) -> bool:
    """A failure that names no cursor answers whatever was picked of the node."""
    offer = state.leases.offers.get(seen.node)
    failed = seen.outcome in ("gone", "retry")
    return offer is not None and (offer.cursor == seen.cursor or (failed and not seen.cursor))


def _charge(state: State, seen: Observation, choice: Choice | None, now: float) -> int:
    cost = int(choice is not None) if seen.cost is None else seen.cost
    if choice:
        state.pulls[choice.learner] += 1
    if choice or cost:
        origin = (choice.learner, choice.score, choice.via) if choice else (UNPICKED, None, None)
        cursor = choice.cursor if choice else seen.cursor
        answer, forecast = (seen.outcome, seen.target, now), choice.forecast if choice else None
        state.queries.append(Query(seen.node, *origin, *answer, cursor, cost, forecast))
        state.spent += cost
    return cost


def _reached(state: State, vertex: int, choice: Choice | None) -> Record:
    """A record that says only how the node was reached."""
    node, earlier = state.graph.ids[vertex], state.records.get(vertex)
    aliases, cost = (earlier.aliases, earlier.cost) if earlier else ((), 0)
    if choice is None:
        return Record(node, None, None, None, 0, aliases=aliases, cost=cost)
    parent = state.record(choice.via) if choice.via else None
    depth = parent.depth + 1 if parent else 0
    return Record(node, len(state.queries), choice.learner, choice.via, depth, aliases=aliases, cost=cost)


def _described(state: State, vertex: int, record: Record, seen: Observation, now: float) -> Record:
    """The record with a first report's text and attributes. What a candidate brought stays with it."""
    record = record._replace(
        attributes=seen.attributes,
        text=0 if seen.text is None else int(state.texts.add([seen.text])[0]),
        remark=_remark(seen, now),
    )
    if not state.frontier.origins[vertex] & CANDIDATE:
        return record
    text, attributes = state.hints.of(vertex)
    return record._replace(
        text=record.text if seen.text else text,
        attributes=(attributes | (record.attributes or {})) if attributes else record.attributes,
        listed=len(state.graph.neighbors(vertex, LISTED_OUT)),
        in_listed=len(state.graph.neighbors(vertex, LISTED_IN)) or record.in_listed,
    )


def _remark(seen: Observation, now: float) -> Remark | None:
    return Remark(seen.by, seen.reason, now) if seen.target is None and (seen.by or seen.reason) else None


def _lose(state: State, vertex: int, seen: Observation, choice: Choice | None, now: float) -> ResultStatus:
    record = state.records.get(vertex)
    if record is None:
        record = _described(state, vertex, _reached(state, vertex, choice)._replace(gone=True), seen, now)
        state.records.store(vertex, record)
        return "recorded" if choice else "imported"
    if seen.cursor:
        state.records.store(vertex, state.pages_read.note(vertex, record, seen))
    elif choice and not choice.cursor and not record.gone:
        return "conflict"  # Another id led to it meanwhile, so it is there.
    else:
        state.records.store(vertex, record._replace(gone=True, remark=_remark(seen, now) or record.remark))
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
    )
    record = _described(state, vertex, state.pages_read.resumed(vertex, record, following(seen)), seen, now)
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
        record = _with_content(state, vertex, state.pages_read.note(vertex, record, seen), seen)._replace(
            gone=record.gone and bool(seen.cursor),
            remark=_remark(seen, now) or (None if record.gone and not seen.cursor else record.remark),
            listed=record.listed + listed,
            in_listed=record.in_listed if seen.in_neighbors is None else (record.in_listed or 0) + in_listed,
            counted=record.counted if seen.degree is None else max(seen.degree, record.counted or 0),
        )
    elif record.more:  # Its pages will not count these links again.
        record = record._replace(listed=record.listed + listed)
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
    """A report gives a node its first label, or a person's first, or a reason for the label that holds.
    Corrections come through `relabel`."""
    if seen.target is None or record.label is None:
        return seen.target is not None
    own = [vote for vote in record.votes if vote.by == seen.by]
    if seen.by and not own:
        return True
    agrees = seen.target == record.target and not record.conflict
    return bool(agrees and seen.reason and not any(vote.reason for vote in own))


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
