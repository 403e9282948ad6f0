"""`harvest simulate`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Option

from harvest.errors import HarvestError, InvalidInput

app = typer.Typer()

PLOT_FORMATS = (".png", ".svg", ".pdf")
DEFAULT_STRATEGIES = ("default", "mod", "bfs")
READING = "Reading the files"
CONDITIONS = "What the crawl is like"


def _condition(*names: str, **settings: Any) -> Any:
    return Option(*names, rich_help_panel=CONDITIONS, **settings)


def _column(help: str) -> Any:
    return Option(metavar="COLUMN", help=help, rich_help_panel=READING)


@app.command()
def simulate(
    edges: Annotated[
        Path,
        Option(
            help="An edge or adjacency list, GraphML, GEXF, GML, Pajek or Matrix Market.", show_default=False
        ),
    ],
    target: Annotated[str, Option(metavar="COLUMN=VALUE", help="Which nodes are targets.")],
    budget: Annotated[int, Option(min=1, help="The queries of one run, its seeds included.")],
    nodes: Annotated[Path | None, Option(help="A table of the nodes, unless --edges has their data.")] = None,
    strategy: Annotated[
        list[str] | None,
        Option(
            help="A preset, a learner, a bandit, BANDIT:LEARNER+LEARNER, or JSON. Repeat it to compare.",
            show_default=", ".join(DEFAULT_STRATEGIES),
        ),
    ] = None,
    combinations: Annotated[
        bool, Option("--combinations", help="Compare every subset of one strategy's learners.")
    ] = False,
    runs: Annotated[
        int | None,
        Option(min=1, max=100_000, help="Runs of each strategy.", show_default="10, or one a start"),
    ] = None,
    start: Annotated[
        list[str] | None,
        Option(
            metavar="ID", help="A run's start. Repeat it for the next runs.", show_default="random targets"
        ),
    ] = None,
    seeds_per_run: Annotated[
        int, Option(min=1, max=1000, help="Start each run from this many nodes. --start gives them in turn.")
    ] = 1,
    random_seed: Annotated[int, Option(min=0, max=2**62, help="Fixes the starts and the picks.")] = 0,
    jobs: Annotated[int | None, Option(min=1, help="Processes to use.", show_default="all cores")] = None,
    dask: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's cluster.")
    ] = None,
    plot: Annotated[Path | None, Option(help="Draw yields and pull shares in this PNG, SVG or PDF.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    hints: Annotated[bool, _condition("--hints", help="Show each neighbour's attributes and text.")] = False,
    topic: Annotated[str | None, _condition(help="A sentence on what is sought. Implies --hints.")] = None,
    encoder: Annotated[
        str | None,
        _condition(help="The model that gives text its meaning, or none.", show_default="a session's own"),
    ] = None,
    pool: Annotated[
        bool, _condition("--pool", help="Offer every node from the start, as a search does.")
    ] = False,
    follow: Annotated[
        Literal["all", "targets", "none"], _condition(help="Whose links put nodes on offer.")
    ] = "all",
    in_flight: Annotated[
        int, _condition(min=1, max=1000, help="Picks out at once, as with that many workers.")
    ] = 1,
    page_size: Annotated[
        int | None, _condition(min=1, help="Charge a query for each page of this many links.")
    ] = None,
    label_delay: Annotated[int, _condition(min=0, help="Give each label this many fetches late.")] = 0,
    kind: Annotated[
        Literal["edges", "adjacency", "graphml", "gexf", "gml", "pajek", "mtx"] | None,
        Option(help="The format of --edges.", show_default="what the file says", rich_help_panel=READING),
    ] = None,
    directed: Annotated[
        bool | None,
        Option(
            "--directed/--undirected",
            help="Whether a fetch shows out-links only.",
            show_default="what the file says, or else undirected",
            rich_help_panel=READING,
        ),
    ] = None,
    ends: Annotated[
        tuple[str, str] | None,
        Option(metavar="FROM TO", help="The columns of a link's two ends.", rich_help_panel=READING),
    ] = None,
    id: Annotated[str | None, _column("The column of the nodes' ids.")] = None,
    text: Annotated[list[str] | None, _column("A column of text.")] = None,
    tags: Annotated[list[str] | None, _column("A column of lists.")] = None,
    ignore: Annotated[list[str] | None, _column("A column to leave out.")] = None,
) -> None:
    """Compare strategies on a graph whose labels are known."""
    from harvest import simulation
    from harvest.simulation import report
    from harvest.simulation.contenders import parse_strategy
    from harvest.wire import DEFAULT_ENCODER
    from service.cli.progress import progress_bar

    if plot:
        _check_plot(plot)
    named = {
        name: parse_strategy(name) for name in strategy or DEFAULT_STRATEGIES[: 1 if combinations else None]
    }
    if combinations:
        if len(named) > 1:
            raise InvalidInput("--combinations takes one --strategy")
        named = simulation.combinations(*named.values())
    graph = simulation.load_graph(
        edges,
        nodes,
        target=target,
        directed=directed,
        ignore=ignore or (),
        kind=kind,
        ends=ends,
        id=id,
        text=text or (),
        tags=tags or (),
        on_read=lambda reading: typer.echo(f"Read {reading}", err=True),
    )
    starts = simulation.seed_sets(graph, seeds_per_run, runs, start or (), random_seed)
    runs, hints = len(starts), hints or bool(topic)
    conditions: dict[str, Any] = {
        "hints": hints,
        "topic": topic,
        "encoder": None if encoder and encoder.lower() in ("none", "null") else encoder or DEFAULT_ENCODER,
        "pool": pool,
        "follow": follow,
        "in_flight": in_flight,
        "page_size": page_size,
        "label_delay": label_delay,
    }

    with _cluster(dask) if dask else nullcontext(), progress_bar("Runs", len(named) * runs) as advance:
        comparison = simulation.compare(
            graph,
            named,
            budget,
            starts,
            random_seed=random_seed,
            jobs=jobs or -1,
            on_run=advance,
            **conditions,
        )

    summaries = comparison.summaries()
    notes = report.caveats(graph, summaries, budget, hints)
    size = {"nodes": len(graph.ids), "links": graph.link_count, "targets": int(graph.targets.sum())}
    task = f"{target}: {runs} run{'s' * (runs > 1)} of {budget:,} quer{'ies' if budget > 1 else 'y'}"
    task += f" from {seeds_per_run} seeds" * (seeds_per_run > 1)
    task += " with hints" * hints + " and a topic" * bool(topic) + ", in a pool" * pool
    task += f", following {follow}" * (follow != "all") + f", {in_flight} in flight" * (in_flight > 1)
    task += f", pages of {page_size}" * bool(page_size) + f", labels {label_delay} late" * bool(label_delay)
    if as_json:
        result = {
            "graph": size | {"directed": graph.directed},
            "target": target,
            "budget": budget,
            **conditions,
            "random_seed": random_seed,
            "starts": starts if seeds_per_run > 1 else [seed for (seed,) in starts],
            "strategies": [asdict(summary) for summary in summaries],
            "notes": notes,
        }
        print(json.dumps(result, indent=2))
    else:
        print(task, ", ".join(f"{count:,} {kind}" for kind, count in size.items()), "", sep="\n")
        print("\n\n".join([report.table(summaries), *notes]))
    if plot:
        from harvest.simulation.plots import figure

        figure(comparison, task).savefig(plot, dpi=150)


def _check_plot(path: Path) -> None:
    """Fail before the sweep, and not after it."""
    _need("matplotlib", "plot")
    if path.suffix.lower() not in PLOT_FORMATS:
        raise InvalidInput(f"--plot: the file's name must end in one of {', '.join(PLOT_FORMATS)}")
    if not path.parent.is_dir():
        raise InvalidInput(f"--plot: there is no folder {path.parent}")


@contextmanager
def _cluster(address: str) -> Iterator[None]:
    _need("distributed", "dask")
    from distributed import Client
    from joblib import parallel_config

    try:
        client = Client(address, timeout=10)
    except ValueError as error:
        raise InvalidInput(f"--dask: {error}") from None
    with client, parallel_config(backend="dask"):
        if not client.nthreads():
            raise HarvestError(f"the Dask cluster at {address} has no workers")
        yield


def _need(module: str, extra: str) -> None:
    if find_spec(module) is None:
        raise HarvestError(f"--{extra} needs {module}: install graph-harvest with its [{extra}] extra")
