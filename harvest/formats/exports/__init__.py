"""A session's results in the formats of spreadsheets, programs, graph tools and reference managers."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from harvest.engine.results import Results
from harvest.formats.exports import graphs, references

CHUNK = 2**16


class Format(NamedTuple):
    media_type: str
    write: Callable[[Results], Iterable[str]]


FORMATS = {
    "csv": Format("text/csv", references.csv_rows),
    "jsonl": Format("application/x-ndjson", graphs.json_lines),
    "graphml": Format("application/graphml+xml", graphs.graphml),
    "ris": Format("application/x-research-info-systems", references.ris_entries),
}


def export(results: Results, format: str) -> Iterator[bytes]:
    """The file in pieces, as UTF-8."""
    piece = bytearray()
    for text in FORMATS[format].write(results):
        piece += text.encode()
        if len(piece) >= CHUNK:
            yield bytes(piece)
            piece.clear()
    yield bytes(piece)
