"""`harvest screen`."""

from typing import Annotated

import typer

from harvest.errors import InvalidInput
from service.cli.connection import DatabaseOption, ServerOption, SessionArgument, connect, find

app = typer.Typer()


@app.command()
def screen(
    session: SessionArgument,
    by: Annotated[
        str | None, typer.Option(metavar="NAME", help="Your name. By default, your account's.")
    ] = None,
    sample: Annotated[
        int | None, typer.Option(min=1, help="Screen a random sample of this many records, not all.")
    ] = None,
    conflicts: Annotated[
        bool,
        typer.Option("--conflicts", help="List the records on which screeners disagree, and settle them."),
    ] = False,
    correct: Annotated[
        str | None,
        typer.Option(
            metavar="WORDS", help="Decide anew the records with this id, DOI or words in the title."
        ),
    ] = None,
    server: ServerOption = None,
    database: DatabaseOption = None,
) -> None:
    """Screen decided records again: blind, as a second screener; or to settle conflicts, or to correct."""
    from service.cli.crawl.prompt import screener
    from service.cli.crawl.rescreening import Rescreening

    if conflicts + (correct is not None) + (sample is not None) > 1:
        raise InvalidInput("give one of --sample, --conflicts and --correct")
    name = screener(by)
    with connect(server, database, create=False) as client:
        rescreening = Rescreening(find(client, session), name)
        if conflicts:
            rescreening.settle()
        elif correct is not None:
            rescreening.correct(correct)
        else:
            rescreening.second_opinion(sample)
