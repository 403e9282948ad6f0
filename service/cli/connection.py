"""How a command reaches sessions: through a running server, or through one of its own on the database."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from harvest.errors import HarvestError, InvalidInput, NotFound

if TYPE_CHECKING:
    from harvest.client.clients import Client, RemoteSession
    from harvest.wire import SessionInfo

ServerOption = Annotated[
    str | None,
    typer.Option(
        envvar="HARVEST_SERVER",
        metavar="URL",
        help="A running server, with its token in HARVEST_API_TOKEN. By default the database is opened.",
    ),
]
DatabaseOption = Annotated[
    str | None,
    typer.Option(
        envvar="HARVEST_DATABASE",
        metavar="URL",
        help="sqlite:///FILE or postgresql://... The default is a file in your data folder.",
    ),
]
SessionArgument = Annotated[str, typer.Argument(metavar="SESSION", help="The session's id or name.")]

BRIEFLY = 5.0
"""The seconds for which a command that someone is waiting on keeps trying to reach its server."""


@contextmanager
def connect(
    server: str | None,
    database: str | None,
    retry_seconds: float = 120,
    create: bool = True,
    encoders: Iterable[str] = (),
) -> Iterator["Client"]:
    """A client of `server`, or else of a server that runs on `database` meanwhile.

    A command that makes no session leaves `create` off, so that a mistyped database is refused.
    `encoders` are those that the user named, which that server then allows.
    """
    from harvest.client.clients import Client

    if server and database and database != os.environ.get("HARVEST_DATABASE"):
        if server != os.environ.get("HARVEST_SERVER"):
            raise InvalidInput("give --server or --database, not both")
        server = None  # What was typed wins over the environment.
    token = os.environ.get("HARVEST_API_TOKEN", "").strip() or None
    with ExitStack() as stack:
        if not server:
            from service.server import running
            from service.storage.databases.sqlite import DatabaseInUse

            try:
                server = stack.enter_context(running(database, token=token, create=create, encoders=encoders))
            except DatabaseInUse as error:
                raise HarvestError(f"a running server holds the database: add --server {error.url}") from None
        yield stack.enter_context(Client(server, token, retry_seconds=retry_seconds))


def find(client: "Client", session: str) -> "RemoteSession":
    """The session with this id, or else the only one with this name. Raises `NotFound` if there is none."""
    return client.session(look_up(client, session).id)


def look_up(client: "Client", session: str) -> "SessionInfo":
    """What the listing says of that session. It opens none, so it also finds one that cannot be opened."""
    from harvest.client.clients import every

    if re.fullmatch("[0-9a-f]{32}", session):
        for info in every(client.sessions):
            if info.id == session:
                return info
    named = client.sessions(name=session, limit=10).items if 0 < len(session) <= 200 else []
    if not named:
        raise NotFound(f"no session has the id or name {session!r}: `harvest sessions` lists them")
    if len(named) > 1:
        ids = ", ".join(info.id for info in named)
        raise InvalidInput(f"several sessions are named {session!r}: give one of the ids {ids}")
    return named[0]
