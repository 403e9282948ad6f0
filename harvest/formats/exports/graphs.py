"""Nodes with their links: JSON Lines for programs, and GraphML for graph tools."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any
from xml.sax.saxutils import escape, quoteattr

import numpy as np

from harvest.engine.views import Snapshot

# JSON allows these inside a string, but many readers end a line at them.
LINE_BREAK = re.compile("[\x85\u2028\u2029]")
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
FIELDS = {
    "outcome": "string",
    "target": "boolean",
    "imported": "boolean",
    "step": "long",
    "learner": "string",
    "via": "string",
    "depth": "long",
    "degree": "long",
    "aliases": "string",
    "text": "string",
}
EDGES_AT_ONCE = 4096


def induced(snapshot: Snapshot) -> Snapshot:
    """With only the links among the records."""
    kept = list(_vertices(snapshot).values())
    return replace(snapshot, edges=snapshot.edges[np.isin(snapshot.edges, kept).all(axis=1)])


def json_lines(snapshot: Snapshot) -> Iterator[str]:
    arcs = snapshot.edges if snapshot.directed else np.concatenate([snapshot.edges, snapshot.edges[:, ::-1]])
    ends = arcs[np.argsort(arcs[:, 0], kind="stable"), 1]
    starts = np.concatenate([[0], np.cumsum(np.bincount(arcs[:, 0], minlength=len(snapshot.ids)))])
    vertices = _vertices(snapshot)
    for node in snapshot.nodes():
        vertex = vertices[node.node]
        neighbors = [snapshot.ids[end] for end in ends[starts[vertex] : starts[vertex + 1]].tolist()]
        line = json.dumps({**vars(node), "neighbors": neighbors}, ensure_ascii=False)
        yield LINE_BREAK.sub(lambda found: f"\\u{ord(found[0]):04x}", line) + "\n"


def graphml(snapshot: Snapshot) -> Iterator[str]:
    """The reported nodes, and with the outcome `seen` those that they link to."""
    types = FIELDS | _attribute_types(snapshot)
    keys = {name: f"d{place}" for place, name in enumerate(types)}
    ids, vertices = _xml_ids(snapshot.ids), _vertices(snapshot)

    def element(vertex: int, fields: Mapping[str, Any]) -> str:
        data = (
            f'<data key="{keys[name]}">{_content(value)}</data>'
            for name, value in fields.items()
            if name in keys and value not in (None, [])
        )
        return f"<node id={ids[vertex]}>{''.join(data)}</node>\n"

    yield '<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    for name, kind in types.items():
        yield f'<key id="{keys[name]}" for="node" attr.name={quoteattr(_legal(name))} attr.type="{kind}"/>\n'
    yield f'<graph edgedefault="{"directed" if snapshot.directed else "undirected"}">\n'
    for node in snapshot.nodes():
        attributes = {_renamed(name): value for name, value in (node.attributes or {}).items()}
        yield element(vertices[node.node], {name: getattr(node, name) for name in FIELDS} | attributes)
    for vertex in np.setdiff1d(snapshot.edges, list(vertices.values())).tolist():
        yield f'<node id={ids[vertex]}><data key="{keys["outcome"]}">seen</data></node>\n'
    for start in range(0, len(snapshot.edges), EDGES_AT_ONCE):
        edges = snapshot.edges[start : start + EDGES_AT_ONCE].tolist()
        yield "".join(f"<edge source={ids[source]} target={ids[end]}/>\n" for source, end in edges)
    yield "</graph>\n</graphml>\n"


def _vertices(snapshot: Snapshot) -> dict[str, int]:
    recorded = {record.node for record in snapshot.records}
    return {node: vertex for vertex, node in enumerate(snapshot.ids) if node in recorded}


def _renamed(attribute: str) -> str:
    return (
        f"attribute.{attribute}" if attribute in FIELDS or attribute.startswith("attribute.") else attribute
    )


def _attribute_types(snapshot: Snapshot) -> dict[str, str]:
    found: dict[str, set[type]] = {}
    for record in snapshot.records:
        for name, value in (record.attributes or {}).items():
            if value is not None:
                too_long = isinstance(value, int) and abs(value) >= 2**63
                found.setdefault(_renamed(name), set()).add(str if too_long else type(value))
    narrowest = (({bool}, "boolean"), ({int}, "long"), ({int, float}, "double"))
    return {
        name: next((kind for allowed, kind in narrowest if types <= allowed), "string")
        for name, types in found.items()
    }


def _xml_ids(ids: list[str]) -> list[str]:
    """Quoted for an attribute. XML cannot hold most control characters, so JSON's escapes stand in."""
    taken = set(ids) if any(map(NOT_XML.search, ids)) else set()

    def stand_in(node: str) -> str:
        node = json.dumps(node)
        return stand_in(node) if node in taken else node

    return [quoteattr(stand_in(node) if taken and NOT_XML.search(node) else node) for node in ids]


def _legal(text: str) -> str:
    return NOT_XML.sub("\ufffd", text)


def _content(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return escape(_legal(text), {"\r": "&#13;"})
