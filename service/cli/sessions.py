"""`harvest sessions`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from harvest.errors import InvalidInput
from service.cli.connection import (
    BRIEFLY,
    DatabaseOption,
    ServerOption,
    SessionArgument,
    connect,
    find,
    look_up,
)

if TYPE_CHECKING:
    from harvest.wire import SessionInfo

group = typer.Typer()
app = typer.Typer()
app.add_typer(group, name="sessions")

SHOWN = (
    *("id", "name", "status", "mode", "follow", "topic", "encoder", "encoder_error"),
    *("found", "spent", "budget", "leased", "frontier", "pages", "known", "unlabelled", "conflicts"),
    *("imported", "gone", "parked", "excluded"),
)

JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]


@group.callback(invoke_without_command=True)
def sessions(
    context: typer.Context,
    as_json: JsonOption = False,
    server: ServerOption = None,
    database: DatabaseOption = None,
) -> None:
    """List the sessions, or show, change, delete or import one."""
    if not context.invoked_subcommand:
        list_sessions(as_json, server, database)
    elif any(
        getattr(context.get_parameter_source(name), "name", "") == "COMMANDLINE" for name in context.params
    ):
        raise InvalidInput(f"put the options after `{context.invoked_subcommand}`")


@group.command("list")
def list_sessions(
    as_json: JsonOption = False, server: ServerOption = None, database: DatabaseOption = None
) -> None:
    """List the sessions, newest first."""
    from harvest.client.clients import every

    with connect(server, database, BRIEFLY, create=False) as client:
        infos = list(every(client.sessions))
    if as_json:
        print(json.dumps([info.model_dump(mode="json") for info in infos]))
    elif infos:
        header = ("ID", "STATUS", "FOUND", "SPENT", "BUDGET", "NAME")
        _print_table([header, *((i.id, i.status, i.found, i.spent, i.budget, i.name or "") for i in infos)])
    else:
        typer.echo("There are no sessions yet. `harvest crawl` starts one.", err=True)


@group.command()
def show(
    session: SessionArgument,
    as_json: JsonOption = False,
    server: ServerOption = None,
    database: DatabaseOption = None,
) -> None:
    """Show a session's counts, and how each learner is doing."""
    with connect(server, database, BRIEFLY, create=False) as client:
        _print_session(find(client, session).info(), as_json)


@group.command()
def update(
    session: SessionArgument,
    budget: Annotated[
        int | None, typer.Option(help="The new budget, counting what is already spent.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The new name.")] = None,
    paused: Annotated[
        bool | None, typer.Option("--pause/--resume", help="Stop or go on handing out picks.")
    ] = None,
    follow: Annotated[
        Literal["all", "targets", "none"] | None, typer.Option(help="Whose links put nodes on offer.")
    ] = None,
    topic: Annotated[
        str | None, typer.Option(help="A sentence that describes what is sought. An empty one removes it.")
    ] = None,
    as_json: JsonOption = False,
    server: ServerOption = None,
    database: DatabaseOption = None,
) -> None:
    """Change a session's settings, or pause or resume it."""
    with connect(server, database, BRIEFLY, create=False) as client:
        info = find(client, session).update(
            budget=budget, paused=paused, name=name, follow=follow, topic=topic
        )
        _print_session(info, as_json)


@group.command()
def delete(
    session: SessionArgument,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    server: ServerOption = None,
    database: DatabaseOption = None,
) -> None:
    """Delete a session with all its data."""
    with connect(server, database, BRIEFLY, create=False) as client:
        info = look_up(client, session)
        if not yes:
            typer.confirm(f"Delete {info.id} and its {info.spent} queries for good?", abort=True, err=True)
        client.session(info.id).delete()


@group.command("import")
def import_archive(
    archive: Annotated[
        Path, typer.Argument(exists=True, dir_okay=False, help="A file from `harvest export`.")
    ],
    as_json: JsonOption = False,
    server: ServerOption = None,
    database: DatabaseOption = None,
) -> None:
    """Restore an archive as a new session."""
    with connect(server, database, BRIEFLY) as client:
        _print_session(client.import_archive(archive).info(), as_json)


def _print_session(info: "SessionInfo", as_json: bool) -> None:
    if as_json:
        print(info.model_dump_json())
        return
    rows = [(field, getattr(info, field)) for field in SHOWN]
    _print_table(
        [*(row for row in rows if row[1] is not None), ("updated", f"{info.updated_at.astimezone():%c}")]
    )
    if info.learners:
        print()
        learners = ((arm.name, arm.pulls, arm.hits, arm.error or "") for arm in info.learners)
        _print_table([("LEARNER", "PULLS", "HITS", "ERROR"), *learners])


def _print_table(rows: list[tuple[object, ...]]) -> None:
    """Plain columns, which are never cut short: an id is there to be copied."""
    cells = [["".join(c if c.isprintable() else " " for c in str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
