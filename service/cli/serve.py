"""`harvest serve`."""

import os
from typing import Annotated

import typer

from service.cli.connection import DatabaseOption
from service.limits import Limits

app = typer.Typer()


@app.command()
def serve(
    host: Annotated[
        str, typer.Option(envvar="HARVEST_HOST", help="Any address but loopback needs HARVEST_API_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(envvar="HARVEST_PORT", min=0, max=65535, help="0 takes a free one.")
    ] = 8000,
    database: DatabaseOption = None,
    cache_mib: Annotated[
        int,
        typer.Option(envvar="HARVEST_CACHE_MIB", min=1, help="The memory for all live sessions together."),
    ] = Limits.cache_mib,
    session_mib: Annotated[
        int,
        typer.Option(envvar="HARVEST_SESSION_MIB", min=1, help="The size at which a session stops growing."),
    ] = Limits.session_mib,
    idle_seconds: Annotated[
        float,
        typer.Option(envvar="HARVEST_IDLE_SECONDS", min=1, help="When an unused session leaves memory."),
    ] = Limits.idle_seconds,
) -> None:
    """Run the REST service and its dashboard."""
    from service import server

    token = os.environ.get("HARVEST_API_TOKEN", "").strip()
    server.serve(database, host, port, token, Limits(cache_mib, session_mib, idle_seconds))
