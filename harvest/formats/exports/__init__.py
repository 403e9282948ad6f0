"""A session's results in the formats of spreadsheets, programs, graph tools and reference managers."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from harvest.engine.views import Snapshot
from harvest.formats.exports import graphs, references

CHUNK = 2**16


class Format(NamedTuple):
    media_type: str
    write: Callable[[Snapshot], Iterable[str]]


FORMATS = {
    "csv": Format("text/csv", references.csv_rows),
    "jsonl": Format("application/x-ndjson", graphs.json_lines),
    "graphml": Format("application/graphml+xml", graphs.graphml),
    "ris": Format("application/x-research-info-systems", references.ris_entries),
}


def export(snapshot: Snapshot, format: str, target: bool | None = None) -> Iterator[bytes]:
    """The file in pieces, as UTF-8. `target` keeps only the targets, or only the others."""
    if target is not None:
        snapshot = replace(
            snapshot, records=[record for record in snapshot.records if record.target == target]
        )
        if format == "graphml":
            snapshot = graphs.induced(snapshot)
    piece = bytearray()
    for text in FORMATS[format].write(snapshot):
        piece += text.encode()
        if len(piece) >= CHUNK:
            yield bytes(piece)
            piece.clear()
    yield bytes(piece)
