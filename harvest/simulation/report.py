"""A comparison in words and in a table."""

from collections.abc import Sequence

from harvest.simulation import leaks
from harvest.simulation.comparison import RunMean, StrategySummary
from harvest.simulation.graph import LabelledGraph


def table(summaries: Sequence[StrategySummary]) -> str:
    rows = [("strategy", "found", "95% interval", "over the first", "regret", "CPU ms/query")]
    rows += [
        (
            each.strategy,
            f"{each.found.mean:.1f}",
            "" if each.found.low is None else f"{each.found.low:.1f} to {each.found.high:.1f}",
            _difference(each.difference),
            f"{each.regret:.1%}",
            f"{each.cpu_ms_per_query:.2f}",
        )
        for each in summaries
    ]
    shown = [column for column in zip(*rows, strict=True) if any(column[1:])]
    padded = [
        [(cell.rjust if place else cell.ljust)(max(map(len, column))) for cell in column]
        for place, column in enumerate(shown)
    ]
    return "\n".join("  ".join(row) for row in zip(*padded, strict=True))


def caveats(
    graph: LabelledGraph, summaries: Sequence[StrategySummary], budget: int, hints: bool
) -> list[str]:
    """What a reader must know before trusting the figures."""
    notes = []
    if graph.unlisted:
        notes.append(
            f"Nodes with links but no row of their own count as non-targets: {graph.unlisted:,}, "
            f"such as {graph.ids[-graph.unlisted][:40]!r}. Ids are compared as written."
        )
    if hints and (tag := leaks.telling_tag(graph.targets, leaks.as_columns(graph.attributes, graph.texts))):
        notes.append(f"The hint {tag} marks just the targets, so these runs show how soon it is learned.")
    if any(each.queries < budget for each in summaries):
        notes.append("Some runs fetched every node they could reach before the budget was spent.")
    for error in dict.fromkeys(filter(None, (each.encoder_error for each in summaries))):
        notes.append(f"Text was compared by its words alone, as the encoder could not be had: {error}")
    for each in summaries:
        for learner, error in each.failures.items():
            notes.append(f"In {each.strategy}, {learner} failed and MOD picked in its place: {error!r}")
    return notes


def _difference(difference: RunMean | None) -> str:
    if difference is None:
        return ""
    interval = "" if difference.low is None else f" ({difference.low:+.1f} to {difference.high:+.1f})"
    return f"{difference.mean:+.1f}{interval}"
