"""The application: its routes, behind the gate."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from service import dashboard
from service.api import crawling, estimates, health, openapi, problems, results, samples, sessions, sources
from service.api.gate import Gate
from service.limits import MAX_TRANSFERS, Limits
from service.live.cache import LiveSessions
from service.storage.store import Store


def create_app(store: Store, token: str | None, limits: Limits) -> FastAPI:
    live = LiveSessions(store, limits)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        tidying = asyncio.create_task(live.tidy())
        yield
        tidying.cancel()
        await live.close()

    app: FastAPI = FastAPIOffline(
        title="graph-harvest",
        summary="Says which node to fetch next, so that a budget finds as many targets as possible.",
        version=version("graph-harvest"),
        lifespan=lifespan,
        redoc_url=None,
        static_url="/docs/assets",
        swagger_ui_parameters={"validatorUrl": None},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.sessions, app.state.transfers = live, asyncio.Semaphore(MAX_TRANSFERS)
    app.add_middleware(Gate, token=token)
    problems.install(app)
    for routes in (sessions, crawling, results, estimates, samples, sources, health):
        app.include_router(routes.router)
    dashboard.mount(app)
    generate = app.openapi
    app.openapi = cache(lambda: openapi.complete(generate()))  # type: ignore[method-assign]
    return app
