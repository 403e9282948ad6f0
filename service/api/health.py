"""The calls for orchestrators and monitors."""

import asyncio
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel

from service.api.access import live_sessions
from service.errors import Unavailable

router = APIRouter(tags=["Operations"])

READY_SECONDS = 3
WRITING = "False leaves out the check for a full disk, on which sessions can still be read and deleted."


class Health(BaseModel):
    status: Literal["ok"] = "ok"


@router.get("/healthz")
async def check_health() -> Health:
    """Whether the process answers."""
    return Health()


@router.get("/readyz")
async def check_readiness(
    request: Request, writing: Annotated[bool, Query(description=WRITING)] = True
) -> Health:
    """Whether the database answers too, and takes writes."""
    store = live_sessions(request).store

    def check() -> None:
        store.now()
        if writing:
            store.room.check()

    try:
        await asyncio.wait_for(asyncio.to_thread(check), READY_SECONDS)
    except TimeoutError:
        raise Unavailable(f"the database did not answer in {READY_SECONDS} s") from None
    return Health()


@router.get("/metrics", response_class=PlainTextResponse)
async def get_metrics() -> Response:
    """This replica's metrics, for Prometheus."""
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)
