"""`harvest crawl`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from harvest.errors import InvalidInput
from service.cli.connection import DatabaseOption, ServerOption

app = typer.Typer()

TARGETS, OPENALEX, WEB, OWN = "What counts as a target", "For openalex", "For web", "For module:function"


def _option(panel: str, help: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel=panel, **settings)


@app.command(no_args_is_help=True)
def crawl(
    source: Annotated[
        str, typer.Argument(help="openalex, web, or your own fetch function as module:function.")
    ],
    seeds: Annotated[
        list[str] | None, typer.Argument(help="Where to start: DOIs, URLs or your own ids.")
    ] = None,
    seed_files: Annotated[
        list[Path] | None,
        typer.Option("--seeds", metavar="FILE", help="Seeds, one a line. For openalex, also RIS or CSV."),
    ] = None,
    budget: Annotated[
        int | None,
        typer.Option(min=0, help="The most nodes to fetch in all. A new crawl has 100 without it."),
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="The session to start or resume. By default, the same command resumes.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="For the hits: .csv, .ris or .jsonl. By default NAME-hits.csv."),
    ] = None,
    strategy: Annotated[str, typer.Option(help="A preset or a learner, for a new crawl.")] = "default",
    workers: Annotated[int | None, typer.Option(min=1, max=1000, help="Fetches at a time.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    server: ServerOption = None,
    database: DatabaseOption = None,
    keyword: Annotated[
        list[str] | None, _option(TARGETS, "A word or phrase in the text; * is any letters. Repeat for more.")
    ] = None,
    pattern: Annotated[
        list[str] | None, _option(TARGETS, "A regular expression to find in the text.")
    ] = None,
    judge: Annotated[
        str | None,
        _option(TARGETS, "Your function from a document to true or false.", metavar="MODULE:FUNCTION"),
    ] = None,
    ask: Annotated[
        bool, _option(TARGETS, "Show each one and ask. The default for openalex.", "--ask")
    ] = False,
    max_citing: Annotated[int, _option(OPENALEX, "The most citing works to read for a work.", min=0)] = 500,
    random_nodes: Annotated[
        int, _option(OPENALEX, "Also fetch this many works, drawn uniformly.", min=0, max=10_000)
    ] = 0,
    rate: Annotated[float, _option(OPENALEX, "The most requests a second.", min=0.01)] = 50,
    openalex_url: Annotated[
        str, _option(OPENALEX, "The API's address. The key goes in OPENALEX_API_KEY.", envvar="OPENALEX_URL")
    ] = "https://api.openalex.org",
    domain: Annotated[
        list[str] | None, _option(WEB, "Stay on this domain and its subdomains. Repeat for more.")
    ] = None,
    delay: Annotated[float, _option(WEB, "Seconds between requests to one host.", min=0)] = 1,
    timeout: Annotated[float, _option(WEB, "The most seconds for one page.", min=0.01)] = 30,
    max_bytes: Annotated[int, _option(WEB, "The most bytes to read of one page.", min=1)] = 5_000_000,
    directed: Annotated[bool, _option(OWN, "The function's neighbors are out-links.", "--directed")] = False,
) -> None:
    """Crawl OpenAlex, the web or a source of your own, and write the hits to a file."""
    from service.cli.crawl import plans, run
    from service.cli.crawl.judging import Judging

    starts = plans.Starts(seeds or [], seed_files or [])
    judging = Judging(keyword or [], pattern or [], judge, ask)
    plan: plans.Plan
    if source == "openalex":
        plan = plans.Review(starts, openalex_url, rate, max_citing, random_nodes)
    elif source == "web":
        plan = plans.Topical(starts, domain or [], delay, timeout, max_bytes)
    elif ":" in source:
        plan = plans.Own(starts, source, directed)
    else:
        raise InvalidInput(f"there is no source {source!r}: give openalex, web, or module:function")
    job = run.Job(plan, judging, name, budget, strategy, workers, output)
    raise typer.Exit(job.run(server, database, as_json))
