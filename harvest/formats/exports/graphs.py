"""Nodes with their links: JSON Lines for programs, and GraphML for graph tools."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any
from xml.sax.saxutils import escape, quoteattr

import numpy as np

from harvest.arrays import Ints
from harvest.engine.graph import IN, OUT, SHIFT
from harvest.engine.results import Results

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
    "parents": "string",
    "complete": "boolean",
    "cost": "long",
    "labelled_at": "string",
    "by": "string",
    "reason": "string",
    "labels": "string",
    "conflict": "boolean",
}
EDGES_AT_ONCE = 4096


def json_lines(results: Results) -> Iterator[str]:
    for (vertex, record), node in zip(results.records.items(), results.nodes(), strict=True):
        fields = node.model_dump(mode="json") | {"neighbors": results.linked(vertex, OUT)}
        if results.directed and record.in_listed is not None:
            fields["in_neighbors"] = results.linked(vertex, IN)
        line = json.dumps(fields, ensure_ascii=False)
        yield LINE_BREAK.sub(lambda found: f"\\u{ord(found[0]):04x}", line) + "\n"


def graphml(results: Results) -> Iterator[str]:
    """The nodes and their links. In a whole session, the nodes that are only seen come too."""
    types = FIELDS | _attribute_types(results)
    keys = {name: f"d{place}" for place, name in enumerate(types)}
    ids, edges = _xml_ids(list(results.ids.first(len(results.starts) - 1))), _edges(results)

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
    yield f'<graph edgedefault="{"directed" if results.directed else "undirected"}">\n'
    for vertex, node in zip(results.records, results.nodes(), strict=True):
        attributes = {_renamed(name): value for name, value in (node.attributes or {}).items()}
        yield element(vertex, node.model_dump(mode="json", include=set(FIELDS)) | attributes)
    for vertex in np.setdiff1d(edges, list(results.records)).tolist():
        yield f'<node id={ids[vertex]}><data key="{keys["outcome"]}">seen</data></node>\n'
    for start in range(0, len(edges), EDGES_AT_ONCE):
        some = edges[start : start + EDGES_AT_ONCE].tolist()
        yield "".join(f"<edge source={ids[source]} target={ids[end]}/>\n" for source, end in some)
    yield "</graph>\n</graphml>\n"


def _edges(results: Results) -> Ints:
    """Rows of source and target vertex. An undirected edge is listed once."""
    lengths, ends = np.diff(results.starts), results.arcs >> SHIFT
    sources = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    listed = results.arcs & OUT > 0 if results.directed else sources < ends
    edges = np.column_stack([sources[listed], ends[listed]])
    return edges if results.is_whole else edges[np.isin(edges, list(results.records)).all(axis=1)]


def _renamed(attribute: str) -> str:
    return (
        f"attribute.{attribute}" if attribute in FIELDS or attribute.startswith("attribute.") else attribute
    )


def _attribute_types(results: Results) -> dict[str, str]:
    found: dict[str, set[type]] = {}
    for record in results.records.values():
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
