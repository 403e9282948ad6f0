"""Load a labelled graph from an edge list and a node table, or from GraphML."""

from array import array
from collections.abc import Collection, Iterable, Iterator
from os import PathLike
from pathlib import Path

from harvest.errors import InvalidInput
from harvest.formats.tables import Table, name_key, open_table
from harvest.simulation import columns as meaning
from harvest.simulation.columns import Columns
from harvest.simulation.graph import LabelledGraph
from harvest.simulation.graphml import is_graphml, read_graphml
from harvest.wire import MAX_ID_LENGTH

File = str | PathLike[str]

ID_NAMES = ("id", "node", "node_id", "vertex")
SOURCE_NAMES = ("source", "src", "from", "from_node_id", "source_id", "from_id", "citing", "node1", "id1")
TARGET_NAMES = ("target", "dst", "to", "to_node_id", "target_id", "to_id", "cited", "node2", "id2")
ROW_NUMBER_NAMES = ("", "unnamed0", "index")
NOT_END_NAMES = (*ROW_NUMBER_NAMES, "id", "edgeid", "weight", "time", "timestamp", "date", "year", "type")
NAME_THE_ENDS = "head the columns of a link's two ends with source and target"


def load_graph(
    edges: File,
    nodes: File | None = None,
    *,
    target: str,
    directed: bool = False,
    ignore: Collection[str] = (),
) -> LabelledGraph:
    """The graph in these files, with the nodes that match `target` (`COLUMN=VALUE`) as its targets.

    `edges` is an edge list or GraphML, which may hold the nodes' columns itself. Every column but the id, the
    target's and those in `ignore` describes the node. A node that only the edges name is no target.
    """
    name, _, value = target.partition("=") if "=" in target else ("", "", target)
    links: Iterable[tuple[str, str]]
    if is_graphml(edges):
        document = read_graphml(edges)
        ids, columns = _node_table(nodes, name) if nodes else (document.ids, document.columns)
        links, directed = document.links, directed or document.directed
    elif nodes is None:
        Path(edges).stat()  # a missing file is reported as such
        raise InvalidInput(f"{edges} is not GraphML, so it has no labels: give a node table too")
    else:
        ids, columns = _node_table(nodes, name)
        links = _edge_list(edges, set(ids))

    name = meaning.find(columns, name) if name else meaning.label_column(columns)
    targets = meaning.targets(name, columns[name], value)
    hidden = {name, *(meaning.find(columns, column) for column in ignore)}
    shown = {column: cells for column, cells in columns.items() if column not in hidden}
    attributes, texts = meaning.descriptions(shown, len(ids))

    index = {node: place for place, node in enumerate(ids)}
    if len(index) < len(ids):
        twice = next(node for place, node in enumerate(ids) if index[node] != place)
        raise InvalidInput(f"{edges} has the node {twice!r} twice")
    ends = array("i", (index.setdefault(node, len(index)) for link in links for node in link))
    if bad := next((node for node in index if len(node) > MAX_ID_LENGTH or "\0" in node), None):
        raise InvalidInput(f"the id {bad[:40]!r} holds NUL or has over {MAX_ID_LENGTH} characters")
    if not ends:
        raise InvalidInput(f"{edges} has no links")
    if not any(targets[place] for place in ends if place < len(ids)):
        raise InvalidInput(f"no target has a link in {edges}: do the edges and the nodes use the same ids?")
    unlisted = len(index) - len(ids)
    return LabelledGraph(
        list(index),
        ends,
        targets + [False] * unlisted,
        attributes=attributes + [None] * unlisted,
        texts=texts + [None] * unlisted,
        directed=directed,
        unlisted=unlisted,
    )


def _node_table(path: File, label: str) -> tuple[list[str], Columns]:
    known = (*ID_NAMES, *meaning.LABEL_NAMES, *meaning.TEXT_NAMES, *meaning.TAG_NAMES)
    with open_table(path, (*known, label) if label else known) as table:
        key = table.column(*ID_NAMES) or 0
        rows: dict[str, list[str]] = {}
        for line, cells in table:
            if not cells[key]:
                raise table.error(line, "the id is empty")
            if rows.setdefault(cells[key], cells) != cells:
                raise table.error(
                    line,
                    f"the node {cells[key]!r} has an earlier row; write several classes in one cell, as a|b",
                )
    if not rows:
        raise InvalidInput(f"{path} has no nodes")
    names = table.header or [str(place + 1) for place in range(table.width)]
    if table.column(*ID_NAMES) is None and name_key(names[0]) in ROW_NUMBER_NAMES and table.width > 2:
        numbers = {cells[1] for cells in rows.values() if cells[1].isdecimal()}
        if len(numbers) == len(rows):
            raise InvalidInput(f"{path} may have its ids in column 1 or 2: head the right one with id")
    # A column with no name in a header is a data frame's row number, or a spreadsheet's padding.
    places = {name: place for place, name in enumerate(names) if name and place != key}
    if len(places) < sum(bool(name) for place, name in enumerate(names) if place != key):
        raise InvalidInput(f"{path} has two columns of the same name")
    return list(rows), {name: [cells[place] for cells in rows.values()] for name, place in places.items()}


def _edge_list(path: File, listed: Collection[str]) -> Iterator[tuple[str, str]]:
    with open_table(path, SOURCE_NAMES + TARGET_NAMES) as table:
        source, target = _ends(table, listed)
        numbered = all(node.isdecimal() for node in listed)
        for place, (line, cells) in enumerate(table):
            if table.width < 2 or not (cells[source] and cells[target]):
                raise table.error(line, "a link needs two ids")
            link = cells[source], cells[target]
            if link[0] not in listed or link[1] not in listed:
                strays = [
                    end for end in link if end not in listed and not (end.isascii() and end.isdecimal())
                ]
                # Above ids that are words, a header of unknown names shows only by naming no node.
                if len(strays) == 2 and place == 0 and table.header is None:
                    continue
                # In "ann cites bob", the second cell is the kind of link.
                middle = table.width == 3 and table.header is None and strays == [cells[1]]
                if middle and place == 0 and cells[2] in listed:
                    raise table.error(line, f"{cells[1][:40]!r} is not a node: {NAME_THE_ENDS}")
                if strays and numbered:  # such as NA, 12.0, or R's 1e+05
                    raise table.error(
                        line, f"{strays[0][:40]!r} is not an id: the nodes have plain whole numbers"
                    )
            yield link


def _ends(table: Table, listed: Collection[str]) -> tuple[int, int]:
    """The columns that are named as a link's ends, or else the first two unless the header says otherwise."""
    source, target = table.column(*SOURCE_NAMES), table.column(*TARGET_NAMES)
    if source is not None and target is not None:
        return source, target
    named = {place: name_key(name) for place, name in enumerate(table.header or ()) if name}
    first, second, *others = named if len(named) > 1 else (0, 1)
    if others and (source in others or target in others or {named[first], named[second]} & {*NOT_END_NAMES}):
        raise InvalidInput(f"{table.source} does not show which columns hold the links: {NAME_THE_ENDS}")
    if named and all(cell in listed for cell in table.header or ()):  # "open source"
        raise InvalidInput(f"{table.source}: {table.header} may be a header or a link: {NAME_THE_ENDS}")
    return (second, first) if source == second or target == first else (first, second)
