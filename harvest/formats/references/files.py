"""Reading a file of references, in whichever format it is."""

import csv
import io
import re
from collections.abc import Iterator

from python_calamine import CalamineError, CalamineWorkbook

from harvest.errors import InvalidInput
from harvest.formats.references.columns import HEADINGS, read_columns
from harvest.formats.references.lists import read_list
from harvest.formats.references.record import Reference
from harvest.formats.references.tagged import TAGGED_FORMATS
from harvest.formats.tables import File, decode, name_key, parse_table, read_bytes

WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
TOP_CHARACTERS = 20_000
"""How far into a file a table's header is sought."""
FORMATS = (
    "RIS, PubMed's nbib, BibTeX, EndNote's or Web of Science's tagged text, "
    "a table with a column `title`, `doi` or `pmid`, or a list of DOIs"
)


def read_references(path: File) -> list[Reference]:
    """The records in a file, whose format is told from its content. Raises `InvalidInput`."""
    return parse_references(read_bytes(path), str(path))


def parse_references(data: bytes, source: str) -> list[Reference]:
    """The records in a file's content. Messages and each record's place call the file `source`."""
    read = _workbook(data, source) if data.startswith(WORKBOOKS) else _text(decode(data, source), source)
    references = list(read)
    if not any(reference.text or reference.keys for reference in references):
        raise InvalidInput(f"{source} holds no DOI, PubMed id or title in a known format: give {FORMATS}")
    return references


def _text(text: str, source: str) -> Iterator[Reference]:
    # Exports that were joined end to end have a byte order mark each.
    text = re.sub(r"\r\n?", "\n", text.replace("\ufeff", "").replace("\xa0", " "))
    if text.startswith("PT\t"):  # Web of Science's table has quotes that are only text.
        text = _quoted([line.split("\t") for line in text.split("\n")])
    # A note or an abstract may quote another format, so the one that starts first is the file's.
    starts = {place: format.read for format in TAGGED_FORMATS if (place := format.position(text)) is not None}
    if entry := re.search(r"^[ \t]*@\w+ *[{(]", text, re.MULTILINE):
        from harvest.formats.references.bibtex import read_bibtex  # It is slow to import.

        starts[entry.start()] = read_bibtex
    top = text[: min(starts, default=TOP_CHARACTERS)]
    if not set(map(name_key, HEADINGS)).isdisjoint(map(name_key, re.split(r"[,;\t|\n]", top))):
        table = parse_table(text, source, HEADINGS)
        if table.column(*HEADINGS) is not None:
            return read_columns(table)
    return starts[min(starts)](text, source) if starts else read_list(text, source)


def _workbook(data: bytes, source: str) -> Iterator[Reference]:
    """The records on all sheets that have any."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for name in book.sheet_names
        }
    except CalamineError as error:
        raise InvalidInput(f"{source} cannot be read as a workbook: {error}") from None
    for name, rows in sheets.items():
        # A workbook keeps every number as a decimal, years and PubMed ids too.
        cells = [[str(c).removesuffix(".0") if isinstance(c, float) else str(c) for c in row] for row in rows]
        yield from _text(_quoted(cells), f"{source}, sheet {name}")


def _quoted(rows: list[list[str]]) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    return text.getvalue()
