"""Graphs and tables that are already in memory: NetworkX's graphs, and data frames."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from harvest.errors import InvalidInput
from harvest.formats.links import LinkList
from harvest.formats.tables import Table, name_key


def from_networkx(graph: Any, source: str = "the graph") -> LinkList:
    """The links of any NetworkX graph, with its nodes' data as the node table."""
    ids = {node: str(node) for node in graph}
    if len(set(ids.values())) < len(ids):
        raise InvalidInput(f"{source} has nodes that differ only in type, such as 1 and '1'")
    defaults = graph.graph.get("node_default", {})
    data = {ids[node]: defaults | values for node, values in graph.nodes(data=True)}
    network = LinkList(directed=graph.is_directed(), nodes=node_table(data, source))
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
    """A data frame of pandas or Polars, a mapping from ids to classes, or any sequence of rows."""
    if not hasattr(frame, "columns"):
        rows = frame.items() if hasattr(frame, "items") else frame
        try:
            return _table(source, None, list(zip(*rows, strict=True)))
        except (TypeError, ValueError):
            raise InvalidInput(f"{source} must be a file, a data frame, or rows of one length") from None
    named = any(isinstance(name, str) for name in frame.columns)
    index = {}
    if hasattr(frame, "index") and any(frame.index.names):
        frame = frame.reset_index()
    elif hasattr(frame, "index") and named:
        index = {"": frame.index}  # the first column, as in a file
    columns = index | {str(name): frame[name] for name in frame.columns}
    return _table(source, list(columns) if named else None, list(columns.values()))


def _table(source: str, header: list[str] | None, columns: Sequence[Iterable[Any]]) -> Table:
    names, cells = [], []
    for name, values in zip(header or [""] * len(columns), map(list, columns), strict=True):
        if _are_vectors(values):
            names += [f"{name} {place}" for place in range(1, len(values[0]) + 1)]
            cells += [list(map(_cell, numbers)) for numbers in zip(*values, strict=True)]
        else:
            names.append(name)
            cells.append(list(map(_cell, values)))
    return Table(
        source, header and names, len(cells), lambda: enumerate(map(list, zip(*cells, strict=True)), 1)
    )


def _are_vectors(values: list[Any]) -> bool:
    """Lists of floats of one length are several numbers, where other lists are tags."""
    lengths = {len(value) if isinstance(value, list | tuple | np.ndarray) else 0 for value in values}
    return len(lengths) == 1 and 0 not in lengths and isinstance(values[0][0], float | np.floating)


def _cell(value: Any) -> str:
    """A value as a file would have it."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, list | tuple | set | frozenset | np.ndarray):
        # The closing bar shows that even a single item is a list.
        return "".join(sorted(f"{_cell(item)}|" for item in value))
    text = str(value)
    return "" if text in ("None", "nan", "<NA>", "NaT") else text
