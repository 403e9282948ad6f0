"""Clients of the service. Each call is written once, as a coroutine, and the blocking classes borrow it."""

import os
from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping, Sequence
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar
from urllib.parse import quote, urlencode

from harvest import wire
from harvest.client.connection import Answer, BlockingConnection, Connection, Upload, finish
from harvest.errors import InvalidInput, NotFound
from harvest.estimates import wire as estimates
from harvest.formats import destinations
from harvest.wire import Observation, validated
from harvest.wire.base import BROKEN_TEXT

Ids = Sequence[str | int]
Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")
Call = Callable[Concatenate[Any, Arguments], Coroutine[Any, Any, Value]]

LOCAL_URL = "http://127.0.0.1:8000"
RETRY_SECONDS = 120.0


class AsyncRemoteSession:
    """A session on a server, with the methods of `Session` as coroutines."""

    def __init__(self, connection: Connection, id: str) -> None:
        if not id.strip("."):  # In a URL, these would name another resource.
            raise NotFound(f"there is no session {id!r}")
        self.id = id
        self._connection, self._path = connection, f"/v1/sessions/{quote(id, safe='')}"

    def __repr__(self) -> str:
        return f"<session {self.id} at {self._connection.url}>"

    async def next(self, count: int = 1) -> wire.Batch:
        """Lease up to `count` nodes to fetch."""
        return await self._post(wire.Batch, "/next", validated(wire.Next, count=count))

    async def observe(self, observation: Observation | Mapping[str, Any]) -> wire.Result:
        """Report one fetch."""
        return (await self.report([observation])).results[0]

    async def report(
        self, observations: Sequence[Observation | Mapping[str, Any]], next: int | None = None
    ) -> wire.Receipt:
        """Report several fetches, all or none, and lease `next` more nodes."""
        report = validated(wire.Report, observations=observations, next=next)
        return await self._post(wire.Receipt, "/observations", report)

    async def renew(self, nodes: Ids) -> wire.Renewal:
        """Extend the leases on these nodes."""
        return await self._post(wire.Renewal, "/leases/renew", validated(wire.Nodes, nodes=nodes))

    async def release(self, nodes: Ids, retry_after: float = 0) -> wire.Changed:
        """Give leases back, to be offered again after `retry_after` seconds."""
        release = validated(wire.Release, nodes=nodes, retry_after=retry_after)
        return await self._post(wire.Changed, "/leases/release", release)

    async def add_seeds(self, seeds: Ids = (), random_nodes: Ids = ()) -> wire.Changed:
        """Hand these nodes out next, and top up the uniform sample."""
        added = validated(wire.Seeds, seeds=seeds, random_nodes=random_nodes)
        return await self._post(wire.Changed, "/seeds", added)

    async def add_candidates(
        self, candidates: Iterable[wire.Candidate | Mapping[str, Any] | str]
    ) -> wire.Changed:
        """Put any number of nodes on offer without a parent. All are checked before the first is sent."""
        added, changed = wire.candidates_of(candidates), set()
        for some in wire.portions(added):
            answer = await self._post(
                wire.Changed, "/candidates", wire.Candidates.model_construct(candidates=some)
            )
            changed.update(answer.changed)
        return wire.Changed.of((each.node for each in added), changed.__contains__)

    async def relabel(
        self,
        labels: wire.GivenLabels,
        *,
        by: str | None = None,
        reason: str | None = None,
        settles: bool = False,
    ) -> wire.Changed:
        """Label fetched nodes, or correct their labels, at no cost."""
        return await self._post(wire.Changed, "/labels", wire.labels_of(labels, by, reason, settles))

    async def exclude(self, nodes: Ids) -> wire.Changed:
        """Never offer these nodes."""
        return await self._post(wire.Changed, "/exclusions", validated(wire.Nodes, nodes=nodes))

    async def update(
        self,
        *,
        budget: int | None = None,
        paused: bool | None = None,
        name: str | None = None,
        follow: str | None = None,
        topic: str | None = None,
        metadata: Mapping[str, str] | None = None,
    ) -> wire.SessionInfo:
        """Change the settings that are given. An empty `topic` removes it."""
        update = validated(
            wire.Update,
            budget=budget,
            paused=paused,
            name=name,
            follow=follow,
            topic=topic,
            metadata=metadata,
        )
        return await self._connection.call(wire.SessionInfo, "PATCH", self._path, update)

    async def info(self) -> wire.SessionInfo:
        """The settings and the counts."""
        return await self._get(wire.SessionInfo, "")

    async def node(self, node: str | int) -> wire.NodeInfo:
        """What is known of one node, fetched or not."""
        return await self._get(wire.NodeInfo, f"/node{_query(**dict(validated(wire.NodeQuery, node=node)))}")

    async def nodes(
        self,
        *,
        target: bool | None = None,
        outcome: str | None = None,
        conflict: bool | None = None,
        search: str | None = None,
        cursor: str | None = None,
        limit: int = 100,
    ) -> wire.Page[wire.NodeInfo]:
        """The reported nodes, oldest first."""
        query = _query(
            target=target, outcome=outcome, conflict=conflict, search=search, cursor=cursor, limit=limit
        )
        return await self._get(wire.Page[wire.NodeInfo], f"/nodes{query}")

    async def history(self, *, cursor: str | None = None, limit: int = 100) -> wire.Page[wire.Step]:
        """The queries, oldest first."""
        return await self._get(wire.Page[wire.Step], f"/history{_query(cursor=cursor, limit=limit)}")

    async def frontier(self, *, cursor: str | None = None, limit: int = 100) -> wire.Page[wire.FrontierNode]:
        """The nodes that could be offered now, best first."""
        return await self._get(wire.Page[wire.FrontierNode], f"/frontier{_query(cursor=cursor, limit=limit)}")

    async def progress(self) -> wire.Progress:
        """The yield curve and the recent hit rate."""
        return await self._get(wire.Progress, "/progress")

    async def subgraph(self) -> wire.Subgraph:
        """The latest fetched nodes and their links, few enough to draw."""
        return await self._get(wire.Subgraph, "/subgraph")

    async def estimate_degree(self, /, **options: object) -> estimates.DegreeEstimate:
        """The degrees of the crawled nodes and, if the session's design allows, of the whole graph."""
        return await self._get(estimates.DegreeEstimate, f"/estimates/degree{_query(**options)}")

    async def estimate_prevalence(self, /, **options: object) -> estimates.PrevalenceEstimate:
        """The share of targets among the crawled nodes and, if the session's design allows, among all."""
        return await self._get(estimates.PrevalenceEstimate, f"/estimates/prevalence{_query(**options)}")

    async def estimate_attribute(self, /, name: str, **options: object) -> estimates.AttributeEstimate:
        """The shares of an attribute's values, under the same rule."""
        query = _query(name=name, **options)
        return await self._get(estimates.AttributeEstimate, f"/estimates/attribute{query}")

    async def estimate_size(self) -> estimates.GraphSizeEstimate:
        """The number of nodes in the whole graph, and of targets, if the session has a uniform sample."""
        return await self._get(estimates.GraphSizeEstimate, "/estimates/size")

    async def estimate_remaining(
        self, recall: float = 0.95, horizon: int = 100
    ) -> estimates.RemainingEstimate:
        """The targets left within reach, the hits of the next `horizon` queries, and whether to stop."""
        query = _query(recall=recall, horizon=horizon)
        return await self._get(estimates.RemainingEstimate, f"/estimates/remaining{query}")

    async def export(
        self,
        file: destinations.Destination,
        format: str = "csv",
        target: bool | None = None,
        *,
        frontier: bool = False,
    ) -> None:
        """Stream the session to a path or a binary file, as csv, jsonl, graphml, ris or archive."""
        with destinations.opened(file) as destination:
            path = f"{self._path}/export{_query(format=format, target=target, frontier=frontier or None)}"
            await self._connection.download(path, destination)

    async def delete(self) -> None:
        """Remove the session from the server, for good."""
        await self._connection.delete(self._path)

    async def _get(self, answer: type[Answer], path: str) -> Answer:
        return await self._connection.call(answer, "GET", self._path + path)

    async def _post(self, answer: type[Answer], path: str, body: wire.Model) -> Answer:
        return await self._connection.call(answer, "POST", self._path + path, body)


class AsyncClient:
    """A harvest server, for asyncio. `token` defaults to `HARVEST_API_TOKEN`.

    A call that finds the server down or busy is repeated for up to `retry_seconds`, and takes effect once.
    """

    _Connection = Connection

    def __init__(
        self, url: str = LOCAL_URL, token: str | None = None, *, retry_seconds: float = RETRY_SECONDS
    ) -> None:
        self._connection = self._Connection(url, token, retry_seconds)
        self.url = self._connection.url

    async def create(
        self,
        budget: int,
        seeds: Ids = (),
        *,
        name: str | None = None,
        strategy: str | wire.Strategy | Mapping[str, Any] = "default",
        random_seed: int | None = None,
        directed: bool = False,
        lease_seconds: float = 300,
        mode: str = "harvest",
        goal: str | None = None,
        random_nodes: Ids = (),
        link_sampling_rate: float | None = None,
        metadata: Mapping[str, str] | None = None,
        follow: str = "all",
        topic: str | None = None,
        encoder: str | None = wire.DEFAULT_ENCODER,
    ) -> AsyncRemoteSession:
        """Start a session. The arguments are those of `Session`, with learners given by name."""
        settings = validated(
            wire.Settings,
            budget=budget,
            seeds=seeds,
            name=name,
            strategy=strategy,
            random_seed=random_seed,
            directed=directed,
            lease_seconds=lease_seconds,
            mode=mode,
            goal=goal,
            random_nodes=random_nodes,
            link_sampling_rate=link_sampling_rate,
            metadata=metadata or {},
            follow=follow,
            topic=topic,
            encoder=encoder,
        )
        return await self._session("POST", "/v1/sessions", settings)

    async def open(self, id: str) -> AsyncRemoteSession:
        """The session with this id, or `NotFound`."""
        session = await self.session(id)
        await session.info()
        return session

    async def session(self, id: str) -> AsyncRemoteSession:
        """The session with this id, without asking whether it exists or can be opened."""
        return AsyncRemoteSession(self._connection, id)

    async def import_archive(self, path: str | os.PathLike[str]) -> AsyncRemoteSession:
        """A new session from a file that was exported in the format `archive`."""
        return await self._session("POST", "/v1/sessions/import", Upload(Path(path)))

    async def sessions(
        self, *, name: str | None = None, cursor: str | None = None, limit: int = 100
    ) -> wire.Page[wire.SessionInfo]:
        """The server's sessions, or those with exactly this name."""
        path = f"/v1/sessions{_query(name=name, cursor=cursor, limit=limit)}"
        return await self._connection.call(wire.Page[wire.SessionInfo], "GET", path)

    async def strategies(self) -> wire.Catalogue:
        """The presets, bandits and learners that the server knows."""
        return await self._connection.call(wire.Catalogue, "GET", "/v1/strategies")

    async def sources(self) -> wire.SourceList:
        """The sources that are installed on the server, with their options."""
        return await self._connection.call(wire.SourceList, "GET", "/v1/sources")

    async def estimate_set_sizes(self, /, **body: object) -> estimates.SetSizeEstimate:
        """The true sizes of sets whose elements were each seen with probability `p`."""
        return await self._estimate(estimates.SetSizeEstimate, "set-sizes", estimates.SetSizeRequest, body)

    async def cramer_rao(self, /, **body: object) -> estimates.CramerRaoBounds:
        """The least variance that an unbiased estimator of those sizes can have."""
        return await self._estimate(estimates.CramerRaoBounds, "cramer-rao", estimates.CramerRaoRequest, body)

    async def plan_sample(self, /, **body: object) -> estimates.SamplingPlan:
        """The sampling rate and the number of sets that a wanted error needs."""
        return await self._estimate(estimates.SamplingPlan, "plan", estimates.PlanRequest, body)

    async def estimate_from_walk(self, /, **body: object) -> estimates.WalkEstimate:
        """The distribution of a label, from a random walk that was made elsewhere."""
        return await self._estimate(estimates.WalkEstimate, "walks", estimates.WalkRequest, body)

    async def close(self) -> None:
        """Close the connections. The sessions stay on the server."""
        await self._connection.close()

    aclose = close

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _estimate(
        self, answer: type[Answer], path: str, request: type[wire.Model], body: Mapping[str, object]
    ) -> Answer:
        return await self._connection.call(
            answer, "POST", f"/v1/estimates/{path}", validated(request, **body)
        )

    async def _session(
        self, method: str, path: str, body: wire.Model | Upload | None = None
    ) -> AsyncRemoteSession:
        info = await self._connection.call(wire.SessionInfo, method, path, body)
        return AsyncRemoteSession(self._connection, info.id)


def _blocking(call: Call[Arguments, Value]) -> Callable[Concatenate[Any, Arguments], Value]:
    @wraps(call)
    def method(self: Any, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
        return finish(call(self._calls, *args, **kwargs))

    return method


class RemoteSession:
    """A session on a server, with the methods of `Session`. Threads may share it."""

    def __init__(self, calls: AsyncRemoteSession) -> None:
        self.id, self._calls = calls.id, calls

    def __repr__(self) -> str:
        return repr(self._calls)

    next = _blocking(AsyncRemoteSession.next)
    observe = _blocking(AsyncRemoteSession.observe)
    report = _blocking(AsyncRemoteSession.report)
    renew = _blocking(AsyncRemoteSession.renew)
    release = _blocking(AsyncRemoteSession.release)
    add_seeds = _blocking(AsyncRemoteSession.add_seeds)
    add_candidates = _blocking(AsyncRemoteSession.add_candidates)
    relabel = _blocking(AsyncRemoteSession.relabel)
    exclude = _blocking(AsyncRemoteSession.exclude)
    update = _blocking(AsyncRemoteSession.update)
    info = _blocking(AsyncRemoteSession.info)
    node = _blocking(AsyncRemoteSession.node)
    nodes = _blocking(AsyncRemoteSession.nodes)
    history = _blocking(AsyncRemoteSession.history)
    frontier = _blocking(AsyncRemoteSession.frontier)
    progress = _blocking(AsyncRemoteSession.progress)
    subgraph = _blocking(AsyncRemoteSession.subgraph)
    estimate_degree = _blocking(AsyncRemoteSession.estimate_degree)
    estimate_prevalence = _blocking(AsyncRemoteSession.estimate_prevalence)
    estimate_attribute = _blocking(AsyncRemoteSession.estimate_attribute)
    estimate_size = _blocking(AsyncRemoteSession.estimate_size)
    estimate_remaining = _blocking(AsyncRemoteSession.estimate_remaining)
    export = _blocking(AsyncRemoteSession.export)
    delete = _blocking(AsyncRemoteSession.delete)


def _opening(
    call: Call[Arguments, AsyncRemoteSession],
) -> Callable[Concatenate[Any, Arguments], RemoteSession]:
    @wraps(call)
    def method(self: Any, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> RemoteSession:
        return RemoteSession(finish(call(self._calls, *args, **kwargs)))

    return method


class _BlockingCalls(AsyncClient):
    _Connection = BlockingConnection


class Client:
    """A harvest server. `token` defaults to `HARVEST_API_TOKEN`. Threads may share a client.

    A call that finds the server down or busy is repeated for up to `retry_seconds`, and takes effect once.
    """

    def __init__(
        self, url: str = LOCAL_URL, token: str | None = None, *, retry_seconds: float = RETRY_SECONDS
    ) -> None:
        self._calls = _BlockingCalls(url, token, retry_seconds=retry_seconds)
        self.url = self._calls.url

    create = _opening(AsyncClient.create)
    open = _opening(AsyncClient.open)
    session = _opening(AsyncClient.session)
    import_archive = _opening(AsyncClient.import_archive)
    sessions = _blocking(AsyncClient.sessions)
    strategies = _blocking(AsyncClient.strategies)
    sources = _blocking(AsyncClient.sources)
    estimate_set_sizes = _blocking(AsyncClient.estimate_set_sizes)
    cramer_rao = _blocking(AsyncClient.cramer_rao)
    plan_sample = _blocking(AsyncClient.plan_sample)
    estimate_from_walk = _blocking(AsyncClient.estimate_from_walk)
    close = _blocking(AsyncClient.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def every(read: Callable[..., wire.Page[Value]], **filters: object) -> Iterator[Value]:
    """The items on all pages of a listing such as `session.nodes`."""
    page = read(limit=wire.MAX_BATCH, **filters)
    yield from page.items
    while page.next_cursor is not None:
        page = read(limit=wire.MAX_BATCH, cursor=page.next_cursor, **filters)
        yield from page.items


def _query(**parameters: object) -> str:
    try:
        return "?" + urlencode({name: value for name, value in parameters.items() if value is not None})
    except UnicodeEncodeError:
        raise InvalidInput(BROKEN_TEXT) from None
