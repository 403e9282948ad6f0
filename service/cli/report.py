"""`harvest report`."""

from pathlib import Path
from typing import Annotated

import typer

from harvest.errors import InvalidInput
from service.cli.connection import BRIEFLY, DatabaseOption, ServerOption, SessionArgument, connect, find

app = typer.Typer()


@app.command()
def report(
    session: SessionArgument,
    output: Annotated[
        list[Path] | None,
        typer.Option(
            "--output",
            "-o",
            dir_okay=False,
            help="Also write .svg (the flow diagram), .html (all of it), .md or .json. Repeat for more.",
        ),
    ] = None,
    recall: Annotated[float, typer.Option(help="The share of the relevant records that you seek.")] = 0.95,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
    server: ServerOption = None,
    database: DatabaseOption = None,
) -> None:
    """Report a review: the PRISMA 2020 counts and flow diagram, the TARCiS items, and when to stop."""
    from harvest.review.report import WRITERS, review_report
    from service.cli.crawl.terminal import printable, say

    files = {path: path.suffix[1:].lower() for path in output or ()}
    for path, format in files.items():
        if format not in WRITERS:
            raise InvalidInput(f"--output: end {path.name} in .{', .'.join(WRITERS)}")
        if not path.parent.is_dir():
            raise InvalidInput(f"--output: there is no folder {path.parent}")
    with connect(server, database, BRIEFLY, create=False) as client:
        made = review_report(find(client, session), recall)
    for path, format in files.items():
        path.write_text(WRITERS[format](made), encoding="utf-8")
    print(printable(WRITERS["json" if as_json else "md"](made)), end="")
    if not (files or as_json):
        say("\nFor the flow diagram, add -o flow.svg or -o report.html.")
