"""The `harvest` command. Each command imports what it needs when it runs, which keeps `--help` quick."""

import io
import sys
from typing import Annotated

import typer

from harvest.errors import HarvestError
from service.cli import backup, crawl, demo, estimate, export, report, screen, serve, sessions, simulate

app = typer.Typer(
    help="Find the most targets in a graph you cannot download, within a budget of fetches.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (demo, serve, crawl, screen, report, sessions, export, backup, simulate, estimate):
    app.add_typer(command.app)


@app.callback(invoke_without_command=True)
def _options(version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False) -> None:
    if version:
        from importlib import metadata

        print(f"graph-harvest {metadata.version('graph-harvest')}")
        raise typer.Exit


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Its encoding may lack a letter of a session's name.
            stream.reconfigure(errors="backslashreplace")
    try:
        app()
    except (HarvestError, OSError) as error:
        sys.exit(f"error: {error}")
