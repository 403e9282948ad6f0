"""Reading a session. Nothing here changes it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import islice
from typing import TypeVar

import numpy as np

from harvest.engine import expiry
from harvest.engine.graph import PARENT
from harvest.engine.records import Record, Remark, Vote
from harvest.engine.reports import UNPICKED
from harvest.engine.state import State
from harvest.engine.texts import Texts
from harvest.errors import InvalidInput, NotFound
from harvest.text.tokens import searcher
from harvest.wire import (
    LabelInfo,
    LearnerInfo,
    NodeFilter,
    NodeInfo,
    Page,
    Paging,
    Point,
    Progress,
    Status,
    Step,
    Subgraph,
    Vertex,
)

CURVE_POINTS = 200
RECENT_QUERIES = 100
SUBGRAPH_NODES = 300
TITLE_LENGTH = 120
NO_LEARNERS = ("seed", "random_node", "page", UNPICKED)

Item = TypeVar("Item")


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def summary(
    state: State, session_id: str, supply: Status, arms: Sequence[str], encoder_error: str | None
) -> expiry.Summary:
    leases, records, deadlines = state.leases, state.records, expiry.deadlines(state)
    waiting = Counter[expiry.Fate]()
    for deadline in deadlines:
        waiting[deadline.fate] += 0 if deadline.is_lease else deadline.nodes
    supply = "ready" if state.queued(1) else supply
    if supply == "exhausted" and state.awaits_labels:
        supply = "wait"
    return expiry.Summary(
        id=session_id,
        status=supply,
        supply=supply,
        deadlines=deadlines,
        spent=state.spent,
        leased=len(leases.live),
        fetched=records.fetched,
        found=len(records.hits),
        frontier=state.frontier.count + waiting["frontier"],
        pages=state.frontier.page_count + waiting["pages"],
        known=len(state.graph),
        candidates=state.candidates,
        imported=records.imported,
        unlabelled=records.outcomes["unlabelled"],
        conflicts=records.conflicts,
        gone=records.outcomes["gone"],
        parked=len(leases.parked),
        excluded=len(state.excluded),
        paused=state.paused,
        encoder_error=encoder_error,
        learners=[
            LearnerInfo(
                name=name,
                pulls=state.pulls[name],
                hits=records.hits_by[name],
                failures=state.failures[name],
                error=state.errors.get(name),
            )
            for name in dict.fromkeys([*arms, *state.pulls, *state.errors])
            if name not in NO_LEARNERS
        ],
        created_at=moment(state.created_at),
        updated_at=moment(state.updated_at),
        **{name: value for name, value in state.settings if name in expiry.Summary.model_fields},
    )


def offset(paging: Paging) -> int:
    if paging.cursor is None:
        return 0
    if not (paging.cursor.isdecimal() and len(paging.cursor) < 16):
        raise InvalidInput("cursor: pass on the next_cursor of the previous page unchanged")
    return int(paging.cursor)


def page(placed: Iterator[tuple[int, Item]], limit: int) -> Page[Item]:
    """The first `limit` items. The place of the one after them is the next cursor."""
    items = [item for _, item in islice(placed, limit)]
    following = next(placed, None)
    return Page(items=items, next_cursor=str(following[0]) if following else None)


def describe(record: Record, texts: Texts, parents: list[str], outcome: str | None = None) -> NodeInfo:
    """`outcome` is that of a node which is not on record."""
    signed = record.label or record.remark
    return NodeInfo.model_validate(
        record._asdict()
        | {
            "outcome": outcome or record.outcome,
            "target": record.target,
            "imported": record.step is None and not outcome,
            "degree": None if outcome else record.degree,
            "text": texts.text(record.text),
            "parents": parents,
            "complete": record.complete and record.listed >= (record.counted or 0) and not outcome,
            "labelled_at": signed and _signed_at(signed),
            "by": signed and signed.by,
            "reason": signed and signed.reason,
            "labels": [LabelInfo(**vote._asdict() | {"at": _signed_at(vote)}) for vote in record.votes],
            "conflict": record.conflict,
        }
    )


def record_of(state: State, vertex: int) -> Record:
    """Its record or, if it has none yet, what is known of it in the same form."""
    if record := state.records.get(vertex):
        return record
    node = state.graph.ids[vertex]
    offer, (text, attributes) = state.leases.offers.get(node), state.hints.of(vertex)
    via = offer.via if offer else state.graph.via(vertex)
    parent = state.record(via) if via else None
    learner, depth = offer.learner if offer else None, parent.depth + 1 if parent else 0
    return Record(node, None, learner, via, depth, attributes=attributes, text=text)


def node(state: State, name: str, now: float) -> NodeInfo:
    if (vertex := state.graph.ids.find(name)) < 0:
        raise NotFound("the session does not know this node")
    unfetched = (
        "parked" if name in state.leases.parked or name in expiry.due(state, now, "parked") else "seen"
    )
    return _described(state, vertex, record_of(state, vertex), None if vertex in state.records else unfetched)


def nodes(state: State, wanted: NodeFilter, now: float) -> Page[NodeInfo]:
    start, graph, outcome = offset(wanted), state.graph, wanted.outcome
    has_words = searcher(wanted.search or "")
    placed: Iterable[tuple[int, int]]
    if outcome == "parked":
        parked = [*state.leases.parked, *expiry.due(state, now, "parked")]
        placed = enumerate(map(graph.ids.find, parked[start:]), start)
    elif outcome == "seen":
        held = {*state.leases.live, *state.leases.waiting} - {*expiry.due(state, now, "parked", None)}
        offered = state.frontier.open.copy()
        offered[
            [graph.ids.find(node) for node in held if node in state.leases.live or state.on_offer(node)]
        ] = True
        vertices = map(int, start + np.flatnonzero(offered[start:]))
        placed = ((vertex, vertex) for vertex in vertices if vertex not in state.records)
    else:
        order = state.records.order
        placed = (
            (place, order[place]) for place in range(start, len(order)) if order[place] in state.records
        )
    unrecorded = outcome if outcome in ("parked", "seen") else None

    def matches(record: Record) -> bool:
        if not (unrecorded or outcome in (None, record.outcome)):
            return False
        if wanted.target not in (None, record.target) or wanted.conflict not in (None, record.conflict):
            return False
        if not wanted.search:
            return True
        heading = (record.attributes or {}).get("title")
        parts = record.node, *record.aliases, str(heading or ""), state.texts.text(record.text) or ""
        return has_words("\n".join(parts))

    matching = (
        (place, _described(state, vertex, record, unrecorded))
        for place, vertex in placed
        if matches(record := record_of(state, vertex))
    )
    return page(matching, wanted.limit)


def history(state: State, paging: Paging) -> Page[Step]:
    def steps() -> Iterator[tuple[int, Step]]:
        for place in range(offset(paging), len(state.queries)):
            query = state.queries[place]
            yield place, Step.model_validate(query._asdict() | {"step": place + 1, "at": moment(query.at)})

    return page(steps(), paging.limit)


def progress(state: State) -> Progress:
    steps, hits = len(state.queries), state.records.hits
    stride = max(1, -(-steps // CURVE_POINTS))
    curve, spent, found = [Point(spent=0, found=0, pulls={})], 0, 0
    for start in range(0, steps, stride):
        queries = state.queries[start : start + stride]
        spent += sum(query.cost for query in queries)
        found += len(hits.intersection(range(start + 1, start + len(queries) + 1)))
        curve.append(Point(spent=spent, found=found, pulls=Counter(query.learner for query in queries)))
    recent = min(steps, RECENT_QUERIES)
    return Progress(
        curve=curve,
        recent_queries=recent,
        recent_hits=len(hits.intersection(range(steps - recent + 1, steps + 1))),
        queries_since_hit=steps - max(hits, default=0),
    )


def subgraph(state: State) -> Subgraph:
    graph, records = state.graph, state.records
    fetched = (vertex for vertex in reversed(records.order) if graph.fetched[vertex] and vertex in records)
    places = {vertex: place for place, vertex in enumerate([*islice(fetched, SUBGRAPH_NODES)][::-1])}
    return Subgraph(
        nodes=[
            Vertex(node=records[vertex].node, target=records[vertex].target, title=title(state, vertex))
            for vertex in places
        ],
        links=[
            (place, places[neighbor])
            for vertex, place in places.items()
            for neighbor in sorted(places.keys() & graph.neighbors(vertex).tolist())
            if place < places[neighbor]
        ],
    )


def title(state: State, vertex: int) -> str | None:
    record = state.records.get(vertex)
    text = state.texts.text(record.text if record else state.hints.of(vertex)[0])
    return text and text[:TITLE_LENGTH]


def _signed_at(vote: Vote | Remark) -> datetime | None:
    return moment(vote.at) if vote.by or vote.reason else None


def _described(state: State, vertex: int, record: Record, outcome: str | None) -> NodeInfo:
    parents = [state.graph.ids[parent] for parent in state.graph.neighbors(vertex, PARENT).tolist()]
    return describe(record, state.texts, parents, outcome)
