"""`harvest serve`."""

import os
from typing import Annotated

import typer

from service.cli.connection import DatabaseOption
from service.limits import Limits

app = typer.Typer()

PORT = 8000


def _port(given: str | int) -> int:
    # In every container near a service named `harvest`, Kubernetes sets HARVEST_PORT to that one's address.
    if given == os.environ.get("HARVEST_PORT") and str(given).startswith("tcp://"):
        return PORT
    if not str(given).strip().isdecimal() or int(given) > 65535:
        raise typer.BadParameter("a port is a number from 0 to 65535")
    return int(given)


@app.command()
def serve(
    host: Annotated[
        str, typer.Option(envvar="HARVEST_HOST", help="Any address but loopback needs HARVEST_API_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(envvar="HARVEST_PORT", parser=_port, metavar="NUMBER", help="0 takes a free one.")
    ] = PORT,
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
    encoder: Annotated[
        list[str] | None,
        typer.Option(
            envvar="HARVEST_ENCODERS",
            metavar="NAME_OR_FOLDER",
            help="A model that sessions may use besides the default. It can be repeated.",
        ),
    ] = None,
) -> None:
    """Run the REST service and its dashboard."""
    from service import server

    token = os.environ.get("HARVEST_API_TOKEN", "").strip()
    server.serve(
        database, host, port, token, Limits(cache_mib, session_mib, idle_seconds, tuple(encoder or ()))
    )
