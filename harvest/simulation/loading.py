"""Make a labelled graph of files, data frames or a NetworkX graph."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from os import PathLike
from typing import Any
from unicodedata import normalize

import numpy as np

from harvest.errors import InvalidInput
from harvest.formats.links import ID_NAMES, SIDES, LinkList, edge_list, plain_id
from harvest.formats.networks import GraphKind, read_network
from harvest.formats.nodes import NODE_NAMES, NodeTable, read_nodes
from harvest.formats.objects import from_frame, from_networkx
from harvest.formats.tables import Table, listing, parse_table, read_text
from harvest.simulation.graph import LabelledGraph
from harvest.wire import MAX_ID_LENGTH

CLASS_MARK = re.compile(r"\s*[|;,]\s*")


def load_graph(
    edges: Any,
    nodes: Any = None,
    *,
    target: str,
    directed: bool | None = None,
    ignore: Collection[str] = (),
    kind: GraphKind | None = None,
    ends: tuple[str, str] | None = None,
    id: str | None = None,
    text: Collection[str] = (),
    tags: Collection[str] = (),
    on_read: Callable[[str], object] = lambda reading: None,
) -> LabelledGraph:
    """The graph of these links and nodes, with the nodes that match `target` (`COLUMN=VALUE`) as its targets.

    `edges` is a file of some `kind`, a data frame of links, or a NetworkX graph. `nodes` is a file or a data
    frame, unless `edges` has the nodes' data. `ends`, `id`, `text`, `tags` and `ignore` name columns; every
    column but the id, the target's and the ignored ones describes the node. `directed` overrules what `edges`
    declares. `on_read` is given a sentence on how each input was read.
    """
    label, _, value = target.partition("=") if "=" in target else ("", "", target)
    text, tags, ignore = ([names] if isinstance(names, str) else names for names in (text, tags, ignore))
    table = None
    if isinstance(nodes, str | PathLike):
        # Whoever numbers the class's column has no header in mind, so a class called "label" is no name.
        known = ID_NAMES if label.isdecimal() else NODE_NAMES
        table = parse_table(read_text(nodes), str(nodes), (*known, label, id, *text, *tags))
    elif nodes is not None:
        table = from_frame(nodes, "the table of nodes")
    found = table and read_nodes(table, label, id, text, tags, ignore)

    listed = set(found.ids) if found else set()
    if isinstance(edges, str | PathLike):
        network = read_network(edges, kind, ends, listed)
    elif hasattr(edges, "is_directed"):
        network = from_networkx(edges)
    else:
        network = edge_list(from_frame(edges, "the table of links"), "", ends, listed, sure=kind == "edges")
    if table:
        _check_header(table, id, network)
    if not found:
        if not network.nodes or network.nodes.width < 2:
            raise InvalidInput("the links come with no labels: give a node table too")
        found = read_nodes(network.nodes, label, id, text, tags, ignore)
    for reading in filter(None, (network.reading, found.reading)):
        on_read(reading)
    return _join(
        network, found, _targets(found, value), bool(network.directed if directed is None else directed)
    )


def _check_header(table: Table, id: str | None, network: LinkList) -> None:
    if table.header and not id and table.column(*ID_NAMES) is None and table.header[0] in network.places:
        raise InvalidInput(
            f"{table.source}: {table.header} may be a header or a node. Name the ids' column with --id or, "
            "if there is no header, the class's by its number, as in --target 2=VALUE"
        )


def _targets(nodes: NodeTable, value: str) -> list[bool]:
    """Which nodes have the value as a class: in a row of its own, or as one of several in a cell."""

    def key(name: str) -> str:
        # Spreadsheets write True as TRUE, and data frames write 34 as 34.0.
        return plain_id(normalize("NFKC", name).strip().rstrip(".").casefold())

    cells = Counter(cell for rows in nodes.classes for cell in rows)
    matches = {
        cell for cell in cells if key(value) in map(key, (cell, *filter(None, CLASS_MARK.split(cell))))
    }
    if not matches:
        common = Counter(part for cell in cells.elements() for part in CLASS_MARK.split(cell) if part)
        held = listing([part for part, _ in common.most_common()])
        raise InvalidInput(f"no node has {nodes.class_column}={value}; the column holds {held}")
    return [not matches.isdisjoint(rows) for rows in nodes.classes]


def _join(network: LinkList, nodes: NodeTable, targets: list[bool], directed: bool) -> LabelledGraph:
    """A node that only the links name is no target."""
    if not network.ends:
        raise InvalidInput("the graph has no links")
    if network.bipartite and not any(node.startswith(SIDES) for node in nodes.ids):
        raise InvalidInput(
            "the graph is bipartite and numbers its two sides apart: "
            f"write the ids in the node table as {SIDES[0]}1 and {SIDES[1]}1"
        )
    index = {node: place for place, node in enumerate(nodes.ids)}
    ids = (node if node in index else plain_id(node) for node in network.places)
    places = np.array([index.setdefault(node, len(index)) for node in ids])
    if bad := next((node for node in index if len(node) > MAX_ID_LENGTH or "\0" in node), None):
        raise InvalidInput(f"the id {bad[:40]!r} holds NUL or has over {MAX_ID_LENGTH} characters")
    unlisted = len(index) - len(nodes.ids)
    labels = np.array(targets + [False] * unlisted)
    if not labels[places].any():
        raise InvalidInput("no target has a link: do the links and the nodes use the same ids?")
    return LabelledGraph(
        list(index),
        places[network.ends],
        labels,
        attributes=nodes.attributes + [None] * unlisted,
        texts=nodes.texts + [None] * unlisted,
        directed=directed,
        unlisted=unlisted,
    )
