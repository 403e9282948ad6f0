"""`harvest estimate`."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from harvest.errors import HarvestError, InvalidInput

if TYPE_CHECKING:
    from harvest.estimates.wire import SetSizeEstimate

app = typer.Typer()

PLOT_FORMATS = (".png", ".svg", ".pdf")
TRUST = {"yes": "within 25%", "if_smooth": "only if smooth", "no": "not pinned down", None: ""}


@app.command()
def estimate(
    file: Annotated[
        Path,
        Argument(help="A list of sizes, a histogram (size, count), or a sampled edge list; - for stdin."),
    ],
    p: Annotated[
        float, Option("--p", "-p", help="The probability with which each element or link was seen.")
    ],
    kind: Annotated[
        Literal["sizes", "histogram", "edges", "adjacency"] | None,
        Option(help="What the file holds.", show_default="what its header says"),
    ] = None,
    size: Annotated[
        str | None, Option(metavar="COLUMN", help="The sizes' column: a name or a number.")
    ] = None,
    count: Annotated[str | None, Option(metavar="COLUMN", help="A histogram's column of counts.")] = None,
    ends: Annotated[
        tuple[str, str] | None, Option(metavar="FROM TO", help="The columns of a link's two ends.")
    ] = None,
    degree: Annotated[
        Literal["in", "out", "undirected"] | None,
        Option(help="Which degree to take from an edge list.", show_default="in, unless it is undirected"),
    ] = None,
    total_sets: Annotated[int | None, Option(help="The number of non-empty sets, seen or not.")] = None,
    method: Annotated[Literal["spline", "em"], Option(help="The estimator.")] = "spline",
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw it, as PNG, SVG or PDF.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON instead of a table.")] = False,
) -> None:
    """Estimate true sizes or degrees from a sample of elements or links."""
    if not 0 < p <= 1:
        raise InvalidInput(f"--p is a probability, so it must be in (0, 1] (0.25 means 25%), not {p:g}")
    if plot and plot.suffix.lower() not in PLOT_FORMATS:
        raise InvalidInput(f"--plot: the file's name must end in {', '.join(PLOT_FORMATS)}")
    if plot and not find_spec("matplotlib"):
        raise HarvestError("--plot needs matplotlib: pip install 'graph-harvest[plot]'")

    from harvest.estimates import calls, wire
    from harvest.formats.sizes import parse_sizes
    from harvest.formats.tables import read_text
    from harvest.wire import validated

    source = "standard input" if str(file) == "-" else str(file)
    observed = parse_sizes(
        read_text(file), source, kind=kind, degree=degree, size=size, count=count, ends=ends
    )
    typer.echo(f"Read {sum(observed.counts.values()):,} sets from {observed.reading}", err=True)
    found = calls.set_sizes(
        validated(wire.SetSizeRequest, p=p, counts=observed.counts, total_sets=total_sets, method=method)
    )
    typer.echo(found.model_dump_json(indent=2) if as_json else "\n".join(_report(found)))
    if plot and not found.contradicted:
        from harvest.estimates.plots import figure

        figure(found, observed.counts).savefig(plot, dpi=150)


def _report(found: "SetSizeEstimate") -> Iterator[str]:
    if found.contradicted:
        yield fill(found.verdict, 80)
        return

    def percent(share: float) -> str:
        return f"{share:.3%}" if share >= 5e-6 or share == 0 else "<0.001%"

    rows = [("Size", "Share", "Low", "High", "Trust" if found.mean.trust else "")]
    for row in found.distribution:
        size = f"{row.size_from}" if row.size_from == row.size_to else f"{row.size_from}-{row.size_to}"
        rows.append((size, percent(row.probability), percent(row.low), percent(row.high), TRUST[row.trust]))
    width = max(len(row[0]) for row in rows)
    for size, *shares, trust in rows:
        yield f"{size:>{width}}{''.join(share.rjust(11) for share in shares)}   {trust}".rstrip()
    yield ""
    for name, value, form in (
        ("Mean size", found.mean, ",.2f"),
        ("Mean size of the observed sets", found.observed_mean, ",.2f"),
        ("Sets that showed nothing", found.unseen_sets, ",.0f"),
    ):
        figure = f"{name}: {value.estimate:{form}} ({value.low:{form}} to {value.high:{form}})"
        yield f"{figure}, {TRUST[value.trust]}" if value.trust else figure
    yield "Low, High and the brackets are 95% intervals."
    for note in dict.fromkeys([*found.notes, found.verdict]):
        yield "\n" + fill(note, 80)
