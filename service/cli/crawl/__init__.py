"""`harvest crawl`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from harvest.errors import InvalidInput
from service.cli.connection import DatabaseOption, ServerOption

app = typer.Typer()


class CrawlCommand(TyperCommand):
    """It reads the options of every crawl, and leaves the rest until the source is known."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if "--" in args:  # The second reading must see it too.
            args.insert(args.index("--"), "--")
        ctx.meta["words"] = list(args)
        return super().parse_args(ctx, args)

    def format_help(self, ctx: Any, formatter: Any) -> None:
        from harvest.crawling.registry import installed_sources
        from service.cli.crawl.flags import flags_command, split_source

        if source := split_source([word for word in ctx.meta["words"] if word != "--help"])[0]:
            self.params += flags_command(source).params
        else:
            lines = [f"{source.name}: {source.description}" for source in installed_sources().sources]
            self.help = "\n\n".join([self.help or "", *lines, "module:function: Your own fetch function."])
        super().format_help(ctx, formatter)


def _target(help: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="What counts as a target", **settings)


@app.command(cls=CrawlCommand, no_args_is_help=True, context_settings={"ignore_unknown_options": True})
def crawl(
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SOURCE", help="The source, then where to start. To resume, --name is enough."
        ),
    ] = None,
    seed_files: Annotated[
        list[Path] | None, typer.Option("--seeds", metavar="FILE", help="A file of seeds. Repeat for more.")
    ] = None,
    budget: Annotated[
        int | None, typer.Option(min=0, help="The most to spend in all. A new crawl has 100 without it.")
    ] = None,
    stop_at_recall: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE",
            help="End once this share of the targets within reach, such as 0.95, is likely to be found.",
        ),
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="The session to start or resume. By default, the same command resumes.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="For the hits: .csv, .ris or .jsonl. By default NAME-hits.csv."),
    ] = None,
    topic: Annotated[
        str | None, typer.Option(help="A sentence on what you seek. It guides the picks, and labels nothing.")
    ] = None,
    encoder: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="For a new crawl: what gives text its meaning, or none."),
    ] = None,
    strategy: Annotated[str, typer.Option(help="A preset or a learner, for a new crawl.")] = "default",
    random_seed: Annotated[
        int | None,
        typer.Option(min=0, help="With --workers 1, the same seed gives a new crawl the same picks."),
    ] = None,
    workers: Annotated[int | None, typer.Option(min=1, max=1000, help="Fetches at a time.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    server: ServerOption = None,
    database: DatabaseOption = None,
    keyword: Annotated[
        list[str] | None, _target("A word or phrase in the text; * is any letters. Repeat for more.")
    ] = None,
    pattern: Annotated[list[str] | None, _target("A regular expression to find in the text.")] = None,
    judge: Annotated[
        str | None,
        _target(
            "Your function from a document to true or false. Keywords then only guide.",
            metavar="MODULE:FUNCTION",
        ),
    ] = None,
    ask: Annotated[bool, _target("Show each one and ask. Keywords then only guide.", "--ask")] = False,
    by: Annotated[str | None, _target("Your name, which is kept with your answers.", metavar="NAME")] = None,
) -> None:
    """Crawl a source, and write the hits to a file.

    `harvest crawl SOURCE --help` adds that source's own options.
    """
    from harvest.crawling.criteria import Criteria
    from harvest.crawling.job import Job
    from harvest.crawling.source import Starts
    from service.cli.crawl.flags import parse_flags, split_source
    from service.cli.crawl.run import run
    from service.cli.crawl.terminal import TerminalFeedback

    named, others = split_source(words or [])
    criteria = Criteria(keyword or [], pattern or [], judge, ask)
    if stop_at_recall is not None and not 0 < stop_at_recall <= 1:
        raise InvalidInput("--stop-at-recall: give a share above 0 and up to 1, such as 0.95")
    settings = {"name": name, "budget": budget, "strategy": strategy, "stop_at_recall": stop_at_recall}
    given: dict[str, Any] = {setting: value for setting, value in settings.items() if value is not None}
    if encoder is not None:
        given["encoder"] = None if encoder.lower() in ("none", "null") else encoder

    def job_for(source: str) -> Job:
        seeds, options = parse_flags(source, others)
        starts = Starts(seeds, seed_files or [], topic, random_seed)
        return Job(source, options, starts, criteria, workers=workers, feedback=TerminalFeedback(), **given)

    encoders = [given["encoder"]] if given.get("encoder") else []
    raise typer.Exit(run(job_for, named, name, by, output, server, database, as_json, encoders))
