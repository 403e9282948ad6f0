"""The estimate calls."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any

from fastapi import APIRouter, Body, Query, Response
from pydantic import BaseModel
from pydantic_core import to_json

from harvest.estimates import calls, sessions, wire
from service.api.access import Live, answer
from service.api.bodies import JsonRoute
from service.errors import Busy

MAX_WAITING = 32

router = APIRouter(prefix="/v1", tags=["Estimates"], route_class=JsonRoute)


class Lane:
    """A thread of its own, so that however many estimates are asked for, crawls keep theirs."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "estimate")
        self._waiting = 0

    async def run(self, work: Callable[[], BaseModel]) -> Response:
        if self._waiting >= MAX_WAITING:
            raise Busy(f"{MAX_WAITING} estimates are already waiting: try again shortly")
        self._waiting += 1
        try:
            return answer(await asyncio.wrap_future(self._thread.submit(lambda: to_json(work()))))
        finally:
            self._waiting -= 1


# Apart, so that a long computation on posted data does not hold up a dashboard.
_posted, _crawled = Lane(), Lane()


def _example(**body: Any) -> Any:
    return Body(examples=[body])


@router.post("/estimates/set-sizes", response_model=wire.SetSizeEstimate)
async def estimate_set_sizes(
    request: Annotated[
        wire.SetSizeRequest,
        _example(p=0.7, counts={"1": 5120, "2": 880, "3": 310, "4": 140, "5": 75, "6": 44, "7": 28, "9": 12}),
    ],
) -> Response:
    """The true sizes of sets (a node's links, say) whose elements were each seen with probability `p`."""
    return await _posted.run(lambda: calls.set_sizes(request))


@router.post("/estimates/cramer-rao", response_model=wire.CramerRaoBounds)
async def bound_variance(
    request: Annotated[
        wire.CramerRaoRequest, _example(distribution=[0.5, 0.3, 0.2], p=0.5, observed_sets=1000)
    ],
) -> Response:
    """The least variance that an unbiased estimator of each share, and of the mean size, can have."""
    return await _posted.run(lambda: calls.cramer_rao(request))


@router.post("/estimates/plan", response_model=wire.SamplingPlan)
async def plan_sample(
    request: Annotated[wire.PlanRequest, _example(distribution=[0.5, 0.3, 0.2], error=0.05)],
) -> Response:
    """The sampling rate and the number of sets that a wanted error needs."""
    return await _posted.run(lambda: calls.plan(request))


@router.post("/estimates/walks", response_model=wire.WalkEstimate)
async def estimate_from_walk(
    request: Annotated[
        wire.WalkRequest,
        _example(
            jump_weight=1,
            starts=[{"label": "a", "degree": 1, "walker": 0}, {"label": "b", "degree": 2, "walker": 1}],
            steps=[{"label": "b", "degree": 6, "walker": 0}, {"label": "a", "degree": 3, "walker": 1}],
        ),
    ],
) -> Response:
    """The distribution of a label, from the starts and steps of a random walk that was made elsewhere."""
    return await _posted.run(lambda: calls.walks(request))


@router.get("/sessions/{id}/estimates/degree", response_model=wire.DegreeEstimate)
async def estimate_degree(query: Annotated[wire.DegreeQuery, Query()], live: Live) -> Response:
    """The degrees of the crawled nodes and, if the session's design allows, of the whole graph."""
    evidence = await live.read(lambda session: session.core.evidence(in_links=query.direction == "in"))
    return await _crawled.run(lambda: sessions.degree(evidence, **dict(query)))


@router.get("/sessions/{id}/estimates/prevalence", response_model=wire.PrevalenceEstimate)
async def estimate_prevalence(query: Annotated[wire.PrevalenceQuery, Query()], live: Live) -> Response:
    """The share of targets among the crawled nodes and, if the session's design allows, among all."""
    evidence = await live.read(lambda session: session.core.evidence())
    return await _crawled.run(lambda: sessions.prevalence(evidence, **dict(query)))


@router.get("/sessions/{id}/estimates/attribute", response_model=wire.AttributeEstimate)
async def estimate_attribute(query: Annotated[wire.AttributeQuery, Query()], live: Live) -> Response:
    """The shares of an attribute's values among the crawled nodes and, if the design allows, among all."""
    evidence = await live.read(lambda session: session.core.evidence())
    return await _crawled.run(lambda: sessions.attribute(evidence, **dict(query)))


@router.get("/sessions/{id}/estimates/size", response_model=wire.GraphSizeEstimate)
async def estimate_size(live: Live) -> Response:
    """The number of nodes in the whole graph, and of targets, from the collisions of the uniform draws."""
    evidence = await live.read(lambda session: session.core.evidence())
    return await _crawled.run(lambda: sessions.size(evidence))


@router.get("/sessions/{id}/estimates/remaining", response_model=wire.RemainingEstimate)
async def estimate_remaining(query: Annotated[wire.RemainingQuery, Query()], live: Live) -> Response:
    """The targets left within reach, the hits to come, and whether `recall` is reached."""
    # Not in a lane: it is quick, and a crawl may be waiting for its advice.
    return await live.show(lambda session: session.estimate_remaining(**dict(query)))
