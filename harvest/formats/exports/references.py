"""Nodes as references: CSV for spreadsheets and screening tools, and RIS for reference managers."""

import csv
import io
import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from harvest.engine.results import Results
from harvest.wire import NodeInfo

# Matching after apostrophes too keeps the escape reversible.
FORMULA = re.compile(r"(?!-\d+(\.\d+)?\Z)'*(\s*[=+@-]|[\t\r])", re.ASCII)
LINE_BREAKS = re.compile(r"[\x00-\x1f\x85\u2028\u2029]+")
CITATION = ("title", "authors", "year", "venue", "doi")
PROVENANCE = ("outcome", "imported", "step", "learner", "via", "depth", "degree")


class Reference(NamedTuple):
    title: str
    abstract: str
    authors: list[str]
    year: str
    venue: str
    doi: str
    url: str


def reference(node: NodeInfo) -> Reference:
    def values(name: str) -> list[str]:
        value = (node.attributes or {}).get(name)
        return value if isinstance(value, list) else [] if value is None else [str(value)]

    title, year, venue, doi = ("; ".join(values(name)) for name in ("title", "year", "venue", "doi"))
    abstract = f"{node.text or ''}\n".removeprefix(f"{title}\n").strip()
    url = node.node if node.node.startswith(("http://", "https://")) else ""
    return Reference(title, abstract, values("authors"), year, venue, doi, url)


def csv_rows(results: Results) -> Iterator[str]:
    yield _row("node", "included", *Reference._fields, *PROVENANCE, "aliases", "attributes")
    for node in results.nodes():
        cited = reference(node)
        # One column holds the other attributes: with no schema, there can be as many names as nodes.
        others = {name: value for name, value in (node.attributes or {}).items() if name not in CITATION}
        yield _row(
            node.node,
            node.target,
            *("; ".join(field) if isinstance(field, list) else field for field in cited),
            *(getattr(node, name) for name in PROVENANCE),
            *(json.dumps(part, ensure_ascii=False) if part else None for part in (node.aliases, others)),
        )


def ris_entries(results: Results) -> Iterator[str]:
    for node in results.nodes():
        cited = reference(node)
        reached = "imported" if node.imported else f"query {node.step}, picked by {node.learner}"
        fields = [
            ("TY", "ELEC" if cited.url and not (cited.doi or cited.venue) else "JOUR"),
            ("ID", node.node),
            ("TI", cited.title or node.node),
            *(("AU", author) for author in cited.authors),
            ("PY", cited.year),
            ("T2", cited.venue),
            ("DO", re.sub(r"^https?://(dx\.)?doi\.org/", "", cited.doi)),
            ("UR", cited.url),
            ("AB", cited.abstract),
            ("N1", f"graph-harvest: {reached}" + (f", via {node.via}" if node.via else "")),
            ("N1", {True: "ASReview_relevant", False: "ASReview_irrelevant", None: "gone"}[node.target]),
        ]
        yield "".join(f"{tag}  - {LINE_BREAKS.sub(' ', value)}\r\n" for tag, value in fields if value)
        yield "ER  - \r\n\r\n"


def _row(*cells: object) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(_cell, cells))
    return line.getvalue()


def _cell(value: object) -> object:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    if isinstance(value, str):
        return f"'{value}" if FORMULA.match(value) else value
    return int(value) if isinstance(value, bool) else value
