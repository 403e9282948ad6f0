"""Nodes as references: CSV for spreadsheets and screening tools, and RIS for reference managers."""

import csv
import io
import json
import re
from collections.abc import Iterator
from dataclasses import replace

from harvest.engine.results import Results
from harvest.formats.references.record import TEXT_ATTRIBUTES, Reference
from harvest.wire import LabelInfo, NodeInfo

# Matching after apostrophes too keeps the escape reversible.
FORMULA = re.compile(r"(?!-\d+(\.\d+)?\Z)'*(\s*[=+@-]|[\t\r])", re.ASCII)
LINE_BREAKS = re.compile(r"[\x00-\x1f\x85\u2028\u2029]+")
CITATION = (*TEXT_ATTRIBUTES, "authors", "year", "retracted")
COLUMNS = (
    *("node", "included", "title", "abstract", "authors", "year", "venue", "doi", "url", "outcome"),
    *("imported", "step", "learner", "via", "depth", "degree", "aliases", "attributes"),
    *("type", "volume", "issue", "pages", "pmid", "openalex", "retracted"),
    *("by", "reason", "decided_at", "conflict", "cost", "complete", "parents"),
)
ASREVIEW_NOTES = {True: "ASReview_relevant", False: "ASReview_irrelevant", None: "ASReview_not_seen"}


def csv_rows(results: Results) -> Iterator[str]:
    # Excel reads UTF-8 only after a byte order mark. ASCII needs none, and a program may not expect one.
    shown = (
        str((n.node, n.text, n.attributes, n.aliases, n.parents, n.by, n.reason)) for n in results.nodes()
    )
    yield "\ufeff" * (not all(map(str.isascii, shown))) + _row(*COLUMNS)
    for node in results.nodes():
        cited, attributes = _reference(node), node.attributes or {}
        # One column holds the other attributes: with no schema, there can be as many names as nodes.
        others = {name: value for name, value in attributes.items() if name not in CITATION}
        cells = vars(node) | {name: getattr(cited, name) for name in ("abstract", *CITATION)}
        lists = {"aliases": node.aliases, "parents": node.parents, "attributes": others}
        cells |= {
            name: json.dumps(part, ensure_ascii=False) if part else None for name, part in lists.items()
        }
        cells |= {
            "included": node.target,
            "authors": "; ".join(cited.authors),
            "year": attributes.get("year"),
            "retracted": attributes.get("retracted"),
            "decided_at": node.labelled_at and node.labelled_at.isoformat(timespec="seconds"),
        }
        yield _row(*map(cells.get, COLUMNS))


def ris_entries(results: Results) -> Iterator[str]:
    # Only this format needs the parsers of names and of RIS.
    from harvest.formats.references.names import surname_first
    from harvest.formats.references.work_types import ris_type

    for node in results.nodes():
        cited = _reference(node)
        is_page = cited.url and not (cited.doi or cited.venue)
        first_page, _, last_page = cited.pages.partition("-")
        fields = [
            ("TY", ris_type(cited.type or ("web-page" if is_page else "article"))),
            ("ID", node.node),
            ("TI", cited.title or node.node),
            *(("AU", surname_first(author)) for author in cited.authors),
            ("PY", str(cited.year or "")),
            ("T2", cited.venue),
            ("VL", cited.volume),
            ("IS", cited.issue),
            ("SP", first_page),
            ("EP", last_page),
            ("DO", re.sub(r"^https?://(dx\.)?doi\.org/", "", cited.doi)),
            ("AN", cited.pmid),
            ("UR", cited.url),
            ("AB", cited.abstract),
            ("KW", "Retracted Publication" * cited.retracted),
            *(("N1", note) for note in _notes(node, cited)),
        ]
        yield "".join(f"{tag}  - {LINE_BREAKS.sub(' ', value)}\r\n" for tag, value in fields if value)
        yield "ER  - \r\n\r\n"


def _reference(node: NodeInfo) -> Reference:
    cited = Reference.of_node(node.text, node.attributes)
    return replace(cited, url=node.node) if node.node.startswith(("http://", "https://")) else cited


def _standing(node: NodeInfo) -> list[LabelInfo]:
    """The label that holds and, in a conflict, each other screener's latest."""
    latest = {label.by: label for label in node.labels}
    return [label for by, label in latest.items() if by == node.by] + [
        label for by, label in latest.items() if by != node.by and node.conflict
    ]


def _notes(node: NodeInfo, cited: Reference) -> Iterator[str]:
    """In the forms that this package's own reader, ASReview and PubMed's users look for."""
    if cited.pmid:
        yield f"PMID: {cited.pmid}"
    reached = f"query {node.step}, picked by {node.learner}" if node.step else "not fetched"
    yield f"graph-harvest: {'imported' if node.imported else reached}" + (
        f", via {node.via}" if node.via else ""
    )
    for label in _standing(node):
        if label.at:
            answer = "Included" if label.target else "Excluded"
            decided = f"{answer} by {label.by or 'a program'} on {label.at:%Y-%m-%d}"
            yield f"{decided}: {label.reason}" if label.reason else decided
    yield "gone" if node.outcome == "gone" else ASREVIEW_NOTES[node.target]


def _row(*cells: object) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(_cell, cells))
    return line.getvalue()


def _cell(value: object) -> object:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    if isinstance(value, str):
        return f"'{value}" if FORMULA.match(value) else value
    return int(value) if isinstance(value, bool) else value
