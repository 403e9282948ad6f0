"""`harvest demo`."""

import json
import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from harvest.client.clients import Client, RemoteSession
    from harvest.simulation import LabelledGraph
    from harvest.wire import Observation, SessionInfo

app = typer.Typer()

BUDGET = 600
SEEDS = 3
FETCH_SECONDS = 0.02
"""At a terminal a fetch takes a moment, as real ones do, so that there is something to watch."""


@app.command()
def demo(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 0,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print JSON, and stop when the campaigns end.")
    ] = False,
) -> None:
    """Run a campaign on a generated network, beside breadth-first search, and open the dashboard."""
    import webbrowser

    from harvest.client.clients import Client
    from harvest.simulation.generated import TARGET_FIELD, citation_network
    from service.server import running

    watched = sys.stdin.isatty() and sys.stdout.isatty() and not as_json
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)  # both unwind, so that the database is removed
    graph = citation_network()
    targets, seeds = int(graph.targets.sum()), graph.draw_starts(SEEDS)
    if not as_json:
        print(
            f"A generated network of {len(graph.ids):,} made-up papers, {targets:,} on {TARGET_FIELD}.\n"
            f"Each campaign starts from {SEEDS} of those, sees linked titles, and fetches {BUDGET} papers.",
            flush=True,
        )
    with (
        TemporaryDirectory(prefix="harvest-demo-") as folder,
        running(f"sqlite:///{Path(folder, 'demo.db')}", port) as url,
        Client(url) as client,
    ):
        titles = {"default": TARGET_FIELD.capitalize(), "bfs": "Breadth-first, to compare"}
        sessions = {
            strategy: client.create(
                BUDGET, seeds, name=f"{title} (generated)", strategy=strategy, random_seed=0
            )
            for strategy, title in titles.items()
        }
        if watched:
            page = f"{url}/#/campaigns/{sessions['default'].id}"
            print(f"Dashboard: {page}")
            # Without a screen, `webbrowser` would start a text browser in this terminal.
            if sys.platform in ("darwin", "win32") or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & set(
                os.environ
            ):
                webbrowser.open(page)
        results = {
            strategy: _campaign(session, graph, FETCH_SECONDS * (watched and strategy == "default"))
            for strategy, session in sessions.items()
        }
        if as_json:
            yields = {
                strategy: {"spent": info.spent, "found": info.found} for strategy, info in results.items()
            }
            print(
                json.dumps(
                    {"generated": True, "nodes": len(graph.ids), "targets": targets} | yields, indent=2
                )
            )
        else:
            print(_verdict(results["default"], results["bfs"]))
        if watched:
            print(
                "\nRaise a budget in the dashboard, and the crawl goes on. Ctrl-C stops, and keeps nothing."
            )
            with suppress(KeyboardInterrupt):
                _work_for_ever(client, graph)


def _campaign(session: "RemoteSession", graph: "LabelledGraph", pause: float) -> "SessionInfo":
    from harvest.crawling.loop import crawl
    from service.cli.progress import progress_bar

    with progress_bar(f"{session.info().name:<38}", BUDGET) as advance:

        def fetch(node: str) -> "Observation":
            time.sleep(pause)
            advance()
            return graph.fetch(node, hints=True)

        return crawl(session, fetch, workers=1)


def _verdict(harvested: "SessionInfo", baseline: "SessionInfo") -> str:
    most = max(harvested.found, baseline.found)
    lines = [
        f"{name:<14} {'#' * round(30 * info.found / most):<30} {info.found:>4} targets in {info.spent}"
        for name, info in (("graph-harvest", harvested), ("breadth-first", baseline))
    ]
    return "\n".join(
        ["", *lines, f"That is {harvested.found / baseline.found:.1f} times breadth-first's yield."]
    )


def _work_for_ever(client: "Client", graph: "LabelledGraph") -> None:
    """Be the crawler of every campaign that the visitor starts or extends, a few fetches at a time."""
    from harvest.errors import NotFound

    while True:
        ready = [info.id for info in client.sessions().items if info.status == "ready"]
        for session_id in ready:
            with suppress(NotFound):
                session = client.open(session_id)
                session.report([graph.fetch(pick.node, hints=True) for pick in session.next(4).picks])
        time.sleep(4 * FETCH_SECONDS if ready else 0.5)
