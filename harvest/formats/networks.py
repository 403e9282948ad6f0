"""A graph from a file in any format. NetworkX and SciPy read most of them."""

import re
from collections.abc import Collection
from io import BytesIO
from pathlib import Path
from typing import Any, Literal

from harvest.errors import InvalidInput
from harvest.formats import links
from harvest.formats.graphml import read_graphml
from harvest.formats.links import LinkList
from harvest.formats.objects import from_networkx
from harvest.formats.tables import File, decode, read_bytes

GraphKind = Literal["edges", "adjacency", "graphml", "gexf", "gml", "pajek", "mtx"]

FORMATS = {"graphml": "GraphML", "gexf": "GEXF", "gml": "GML", "pajek": "Pajek", "mtx": "Matrix Market"}
SIGNATURES: dict[GraphKind, bytes] = {
    "graphml": rb"\A\s*(<(?s:.*))?<graphml\b",
    "gexf": rb"\A\s*(<(?s:.*))?<gexf\b",
    "mtx": rb"\A%+MatrixMarket\b",
    "pajek": rb"^\*vertices\s",
    "gml": rb"^[ \t]*graph\s*\[",
}
SUFFIXES: dict[str, GraphKind] = {".adjlist": "adjacency", ".adj": "adjacency", ".graphml": "graphml"}


def read_network(
    path: File,
    kind: GraphKind | None = None,
    ends: tuple[str, str] | None = None,
    listed: Collection[str] = (),
) -> LinkList:
    """The graph in a file. Without a `kind`, its first lines or its name decide, or else it is an edge list.

    For `ends` and `listed`, see `links.edge_list`.
    """
    data, source = read_bytes(path).removeprefix(b"\xef\xbb\xbf"), str(path)
    signed = (name for name, mark in SIGNATURES.items() if re.search(mark, data[:4096], re.I | re.M))
    named = (SUFFIXES.get(suffix.lower()) for suffix in Path(path).suffixes)
    kind = kind or next(signed, None) or next(filter(None, named), None)
    if kind in (None, "edges"):
        if data.lstrip().startswith((b"<?xml", b"{")):
            raise InvalidInput(f"{path} is not GraphML or GEXF: export it as one of them, or as an edge list")
        text = decode(data, source)
        table = links.edge_table(text, source, (*links.END_NAMES, *(ends or ())))
        return links.edge_list(table, text, ends, listed, sure=kind is not None)
    if kind == "adjacency":
        return links.adjacency_list(decode(data, source), source)
    if kind not in FORMATS:
        raise InvalidInput(f"there is no kind {kind!r}: choose edges, adjacency, {', '.join(FORMATS)}")
    if kind == "mtx" and "0" in listed:
        raise InvalidInput(f"{path} numbers its nodes from 1, but the node table has a node 0")
    name = FORMATS[kind]
    try:
        match kind:
            case "graphml":
                network = read_graphml(data, source)
            case "gexf":
                network = _gexf(data, source)
            case "mtx":
                network = _matrix_market(data)
            case _:
                network = (_gml if kind == "gml" else _pajek)(decode(data, source), source, listed)
    except InvalidInput:
        raise
    except Exception as error:  # These parsers answer a damaged file with errors of every kind.
        raise InvalidInput(f"{path} cannot be read as {name}: {str(error) or 'it is cut short'}") from None
    network.reading = f"{path}: {name}."
    return network


def _gexf(data: bytes, source: str) -> LinkList:
    import networkx

    graph = networkx.read_gexf(BytesIO(data))
    # Writers fill in the ids as labels. Strategies would learn from those, and ids often run by class.
    if all(label == node for node, label in graph.nodes(data="label")):
        graph = _without(graph, "label")
    return from_networkx(graph, source)


def _gml(text: str, source: str, listed: Collection[str]) -> LinkList:
    import networkx

    # Many published files repeat a link, which NetworkX allows in a multigraph only.
    text = re.sub(r"(?m)^[ \t]*graph\s*\[", r"\g<0> multigraph 1 ", text, count=1)
    graph = networkx.parse_gml(text, label=None)
    labels = dict(graph.nodes(data="label"))
    if None not in labels.values() and _can_be_ids(labels.values(), labels, listed):
        graph = _without(networkx.relabel_nodes(graph, labels), "label")
    return from_networkx(graph, source)


def _pajek(text: str, source: str, listed: Collection[str]) -> LinkList:
    """NetworkX reads all that follows the first section of links as more of it, so each is passed alone."""
    import networkx

    lines = [line.strip() for line in text.splitlines()]
    text = "\n".join(line for line in lines if line and not line.lower().startswith(("%", "*network")))
    vertices, *sections = (section.splitlines() for section in re.split(r"\n(?=\*)", text))
    count = int(vertices[0].split()[1])
    given = {line.split()[0]: line for line in vertices[1:] if len(line.split()) > 1}
    numbered = [f"*vertices {count}", *(f"{number} {number}" for number in range(1, count + 1))]
    vertices = [given.get(line.split()[0], line) for line in numbered]
    nodes = _without(networkx.parse_pajek(vertices), "id", "x", "y", "shape")
    if not _can_be_ids(nodes, range(1, count + 1), listed):
        if not listed:
            raise ValueError("two vertices have the same label: give a node table with their numbers as ids")
        vertices = numbered
    network = from_networkx(nodes, source)
    network.directed = None
    found: list[tuple[str, str, bool]] = []
    for title, *rows in sections:
        if not (kind := re.match(r"\*(arcs|edges|matrix)(list)?\b", title.lower())):
            raise ValueError(f"{title.split()[0]} is not read: give the nodes' classes in a node table")
        if kind[2]:
            rows = [f"{start} {end}" for start, *others in map(str.split, rows) for end in others]
        graph = networkx.parse_pajek([*vertices, f"*{kind[1]}", *rows])
        found += [(start, end, graph.is_directed()) for start, end in graph.edges()]
    return network.add(found)


def _matrix_market(data: bytes) -> LinkList:
    """Nodes are numbered from 1, as in the file."""
    from scipy.io import mminfo, mmread
    from scipy.sparse import coo_array

    rows, columns, *_, symmetry = mminfo(BytesIO(data))
    starts, ends = ((places + 1).tolist() for places in coo_array(mmread(BytesIO(data))).nonzero())
    network = LinkList(directed=symmetry == "general" and rows == columns, bipartite=rows != columns)
    return network.add((str(start), str(end), None) for start, end in zip(starts, ends, strict=True))


def _can_be_ids(labels: Collection[Any], numbers: Collection[Any], listed: Collection[str]) -> bool:
    """Whether each node has a label of its own, and the node table, if any, uses those and not numbers."""
    names, numerals = set(map(str, labels)), set(map(str, numbers))
    return len(names) == len(numerals) and len(names.intersection(listed)) >= len(
        numerals.intersection(listed)
    )


def _without(graph: Any, *keys: str) -> Any:
    for _, values in graph.nodes(data=True):
        for key in keys:
            values.pop(key, None)
    return graph
