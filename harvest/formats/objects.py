"""Graphs and tables that are already in memory: NetworkX's graphs, and data frames."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from harvest.errors import InvalidInput
from harvest.formats.links import Network
from harvest.formats.tables import Table, name_key


def from_networkx(graph: Any, source: str = "the graph") -> Network:
    """The links of any NetworkX graph, with its nodes' data as the node table."""
    ids = {node: str(node) for node in graph}
    if len(set(ids.values())) < len(ids):
        raise InvalidInput(f"{source} has nodes that differ only in type, such as 1 and '1'")
    defaults = graph.graph.get("node_default", {})
    data = {ids[node]: defaults | values for node, values in graph.nodes(data=True)}
    network = Network(directed=graph.is_directed(), nodes=node_table(data, source))
    return network.add((ids[start], ids[end], None) for start, end in graph.edges())


def node_table(nodes: Mapping[str, Mapping[Any, Any]], source: str) -> Table:
    """A row for each node's data. Nested data, such as how to draw the node, is left out."""
    keys = list(
        {key: None for data in nodes.values() for key, value in data.items() if not isinstance(value, dict)}
    )
    header = ["id", *(f"{key} (data)" if name_key(str(key)) == "id" else str(key) for key in keys)]
    return _table(
        source, header, [list(nodes), *([data.get(key) for data in nodes.values()] for key in keys)]
    )


def from_frame(frame: Any, source: str) -> Table:
    """A data frame of pandas or Polars, or a dict of columns. An index is the first column, as in a file."""
    columns = [(name, frame[name]) for name in getattr(frame, "columns", frame)]
    if hasattr(frame, "index") and (frame.index.name is not None or name_key(str(columns[0][0])) != "0"):
        columns.insert(0, (frame.index.name or "", frame.index))
    named = any(isinstance(name, str) and name for name, _ in columns)
    return _table(
        source, [str(name) for name, _ in columns] if named else None, [cells for _, cells in columns]
    )


def _table(source: str, header: list[str] | None, columns: Sequence[Iterable[Any]]) -> Table:
    cells = [list(map(_cell, column)) for column in columns]
    if len(set(map(len, cells))) > 1:
        raise InvalidInput(f"the columns of {source} differ in length")
    return Table(source, header, len(cells), lambda: enumerate(map(list, zip(*cells, strict=True)), 1))


def _cell(value: Any) -> str:
    """A value as a file would have it."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, list | tuple | set | frozenset | np.ndarray):
        # The closing bar shows that even a single item is a list.
        return "".join(sorted(f"{_cell(item)}|" for item in value))
    text = str(value)
    return "" if text in ("None", "nan", "<NA>", "NaT") else text
