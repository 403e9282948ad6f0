"""The calls that show what a session has found."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from harvest import wire
from service.api.access import Live

router = APIRouter(prefix="/v1/sessions/{id}", tags=["Results"])


@router.get("/nodes", response_model=wire.Page[wire.NodeInfo])
async def list_nodes(wanted: Annotated[wire.NodeFilter, Query()], live: Live) -> Response:
    """The reported nodes, oldest first, with how each was reached."""
    return await live.show(lambda session: session.nodes(**dict(wanted)))


@router.get("/node", response_model=wire.NodeInfo)
async def get_node(wanted: Annotated[wire.NodeQuery, Query()], live: Live) -> Response:
    """What is known of one node, fetched or not."""
    return await live.show(lambda session: session.node(wanted.node))


@router.get("/history", response_model=wire.Page[wire.Step])
async def list_history(paging: Annotated[wire.Paging, Query()], live: Live) -> Response:
    """The queries, oldest first."""
    return await live.show(lambda session: session.history(**dict(paging)))


@router.get("/frontier", response_model=wire.Page[wire.FrontierNode])
async def list_frontier(paging: Annotated[wire.Paging, Query()], live: Live) -> Response:
    """The nodes that could be offered now, best first."""
    return await live.show(lambda session: session.frontier(**dict(paging)))


@router.get("/progress", response_model=wire.Progress)
async def get_progress(live: Live) -> Response:
    """The yield curve and the recent hit rate."""
    return await live.show(lambda session: session.progress())


@router.get("/subgraph", response_model=wire.Subgraph)
async def get_subgraph(live: Live) -> Response:
    """The latest fetched nodes and their links, few enough to draw."""
    return await live.show(lambda session: session.subgraph())
