"""Reading a session. Nothing here changes it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from typing import TypeVar

from harvest.arrays import Ints
from harvest.engine.leases import MAX_FAILURES
from harvest.engine.records import Record
from harvest.engine.state import State
from harvest.errors import InvalidInput
from harvest.selection.strategies import arm_names
from harvest.wire import (
    LearnerInfo,
    NodeFilter,
    NodeInfo,
    Page,
    Paging,
    Point,
    Progress,
    SessionInfo,
    Status,
    Step,
    Strategy,
    Subgraph,
    Vertex,
)

CURVE_POINTS = 200
RECENT_QUERIES = 100
SUBGRAPH_NODES = 300
TITLE_LENGTH = 120

Item = TypeVar("Item")


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def status(state: State, lapsed: int = 0, reopening: bool = False) -> Status:
    """What `next` would answer, were `lapsed` leases gone and, if `reopening`, some node open again."""
    leased, room = len(state.leases.live) - lapsed, state.settings.budget - len(state.queries)
    if state.paused:
        return "paused"
    if room <= leased:
        return "wait" if room > 0 else "budget_spent"
    if reopening or state.queued(1):
        return "ready"
    verdict = state.policy.status()
    return "wait" if verdict == "exhausted" and (leased or state.leases.waiting) else verdict


def info(state: State, session_id: str, now: float) -> SessionInfo:
    settings, leases = state.settings, state.leases
    assert isinstance(settings.strategy, Strategy) and settings.random_seed is not None
    # A lease that ran out is logged at the next write, but a reader should not see it as live.
    lapsed = leases.live.due(now)
    unfinished = [node for node in lapsed if node not in state.excluded and not state.record(node)]
    returning = sum(leases.failures[node] + 1 < MAX_FAILURES for node in unfinished)
    arms = arm_names(settings.strategy) if settings.mode == "harvest" else []
    return SessionInfo(
        id=session_id,
        status=status(state, len(lapsed), bool(returning or leases.waiting.due(now))),
        spent=len(state.queries),
        leased=len(leases.live) - len(lapsed),
        found=len(state.hits),
        frontier=state.graph.open_count + len(leases.waiting) + returning,
        known=len(state.graph),
        imported=state.imported,
        gone=state.gone,
        parked=len(leases.parked) + len(unfinished) - returning,
        excluded=len(state.excluded),
        paused=state.paused,
        learners=[
            LearnerInfo(
                name=name,
                pulls=state.pulls[name],
                hits=state.hits_by[name],
                failures=state.failures[name],
                error=state.errors.get(name),
            )
            for name in dict.fromkeys([*arms, *state.pulls])
            if name not in ("seed", "random_node")
        ],
        created_at=moment(state.created_at),
        updated_at=moment(state.updated_at),
        **{name: value for name, value in settings if name in SessionInfo.model_fields},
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


def describe(record: Record) -> NodeInfo:
    gone = record.target is None
    fields = record._asdict() | {"degree": None if gone else record.degree}
    return NodeInfo(outcome="gone" if gone else "ok", imported=record.step is None, **fields)


def nodes(state: State, wanted: NodeFilter) -> Page[NodeInfo]:
    start, words = offset(wanted), (wanted.search or "").casefold().split()

    def matches(node: str, target: bool | None, text: str | None) -> bool:
        if wanted.target not in (None, target):
            return False
        searched = f"{node} {text or ''}".casefold() if words else ""
        return all(word in searched for word in words)

    def parked() -> Iterator[tuple[int, NodeInfo]]:
        for place, node in islice(enumerate(state.leases.parked), start, None):
            if matches(node, None, None):
                offer = state.leases.offers[node]
                record = Record(node, None, 0, offer.learner, offer.via, 0, 0, 0, None, None, None)
                yield place, describe(record).model_copy(update={"outcome": "parked", "step": None})

    def recorded() -> Iterator[tuple[int, NodeInfo]]:
        for place in range(start, len(state.recorded)):
            record = state.records.get(state.recorded[place])
            if record is None or wanted.outcome not in (None, "gone" if record.target is None else "ok"):
                continue
            if matches(record.node, record.target, record.text):
                yield place, describe(record)

    return page(parked() if wanted.outcome == "parked" else recorded(), wanted.limit)


def history(state: State, paging: Paging) -> Page[Step]:
    def steps() -> Iterator[tuple[int, Step]]:
        for place in range(offset(paging), len(state.queries)):
            query = state.queries[place]
            outcome = "gone" if query.target is None else "ok"
            fields = {"step": place + 1, "outcome": outcome, "at": moment(query.at)}
            yield place, Step.model_validate(query._asdict() | fields)

    return page(steps(), paging.limit)


def progress(state: State) -> Progress:
    spent = len(state.queries)
    stride = max(1, -(-spent // CURVE_POINTS))
    curve, found = [Point(spent=0, found=0, pulls={})], 0
    for start in range(0, spent, stride):
        stop = min(start + stride, spent)
        found += len(state.hits.intersection(range(start + 1, stop + 1)))
        pulls = Counter(query.learner for query in state.queries[start:stop])
        curve.append(Point(spent=stop, found=found, pulls=pulls))
    recent = min(spent, RECENT_QUERIES)
    return Progress(
        curve=curve,
        recent_queries=recent,
        recent_hits=len(state.hits.intersection(range(spent - recent + 1, spent + 1))),
        queries_since_hit=spent - max(state.hits, default=0),
    )


def subgraph(state: State) -> Subgraph:
    fetched = (vertex for vertex in reversed(state.recorded) if state.graph.labels[vertex])
    places = {vertex: place for place, vertex in enumerate([*islice(fetched, SUBGRAPH_NODES)][::-1])}
    records = [state.records[vertex] for vertex in places]
    return Subgraph(
        nodes=[
            Vertex(
                node=record.node, target=bool(record.target), title=record.text and record.text[:TITLE_LENGTH]
            )
            for record in records
        ],
        links=[
            (place, places[neighbor])
            for vertex, place in places.items()
            for neighbor in sorted(places.keys() & state.graph.neighbors(vertex).tolist())
            if place < places[neighbor]
        ],
    )


@dataclass(frozen=True)
class Snapshot:
    """One consistent state, which later reports leave alone."""

    directed: bool
    records: list[Record]
    ids: list[str]
    edges: Ints
    """Rows of two places in `ids`. They include the links to nodes that were never fetched."""

    def nodes(self) -> Iterator[NodeInfo]:
        return map(describe, self.records)


def snapshot(state: State) -> Snapshot:
    graph = state.graph
    return Snapshot(graph.directed, list(state.records.values()), list(graph.ids), graph.edges())
