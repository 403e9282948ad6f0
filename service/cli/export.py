"""`harvest export`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from harvest.errors import InvalidInput
from service.cli.connection import BRIEFLY, DatabaseOption, ServerOption, SessionArgument, connect, find

app = typer.Typer()

SUFFIXES = {".csv": "csv", ".jsonl": "jsonl", ".graphml": "graphml", ".ris": "ris", ".harvest": "archive"}


@app.command()
def export(
    session: SessionArgument,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", dir_okay=False, help="The file; by default standard output."),
    ] = None,
    format: Annotated[
        Literal["csv", "jsonl", "graphml", "ris", "archive"] | None,
        typer.Option(help="By default from the file's ending (.harvest is an archive), or else csv."),
    ] = None,
    targets: Annotated[bool, typer.Option("--targets", help="Only the targets.")] = False,
    frontier: Annotated[
        bool,
        typer.Option("--frontier", help="The nodes on offer, best first: a review's unscreened records."),
    ] = False,
    server: ServerOption = None,
    database: DatabaseOption = None,
) -> None:
    """Write out a session's nodes, or the whole session as an archive."""
    chosen = format or (_format_of(output) if output else "csv")
    if chosen == "archive" and not output and sys.stdout.isatty():
        raise InvalidInput("an archive is not text: name a file with --output")
    if output and not output.parent.is_dir():
        raise InvalidInput(f"--output: there is no folder {output.parent}")
    with connect(server, database, BRIEFLY, create=False) as client:
        find(client, session).export(output or sys.stdout.buffer, chosen, targets or None, frontier=frontier)


def _format_of(file: Path) -> str:
    for suffix, format in SUFFIXES.items():
        if file.name.lower().endswith(suffix):
            return format
    raise InvalidInput(f"{file.name} does not end in one of {', '.join(SUFFIXES)}: give --format")
