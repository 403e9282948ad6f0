"""BibTeX and BibLaTeX."""

import logging
import re
from collections.abc import Iterator

from bibtexparser.entrypoint import parse_string
from bibtexparser.middlewares import RemoveEnclosingMiddleware
from bibtexparser.middlewares.names import split_multiple_persons_names
from bibtexparser.model import Entry, ParsingFailedBlock
from pylatexenc.latex2text import LatexNodes2Text

from harvest.errors import InvalidInput
from harvest.formats.references.fields import reference, renamed
from harvest.formats.references.record import Reference

NAMES = {
    "type": "entrytype",
    "title": "title",
    "abstract": "abstract",
    "authors": "author",
    "year": "year date",
    "venue": "journal journaltitle booktitle",
    "volume": "volume",
    "issue": "number issue",
    "pages": "pages",
    "doi": "doi",
    "pmid": "pmid pubmed_id pubmed-id",
    "links": "url howpublished eprint",
    "notes": "note annote annotation",
    "keywords": "keywords type",
}
LATEX = LatexNodes2Text()

logging.getLogger("bibtexparser").addHandler(logging.NullHandler())  # What it warns of is raised below.


def read_bibtex(text: str, source: str) -> Iterator[Reference]:
    library = parse_string(text)
    for block in library.blocks:
        place = f"{source}, line {(block.start_line or 0) + 1}"
        # Databases repeat keys and fields, which BibTeX itself forbids.
        entry = block.ignore_error_block if isinstance(block, ParsingFailedBlock) else block
        if entry is None:
            raise InvalidInput(f"{place}: this BibTeX entry is cut short, or its braces do not match")
        if isinstance(entry, Entry):
            if entry is not block:
                entry = RemoveEnclosingMiddleware().transform_entry(entry, library)
            values = {field.key.lower(): [str(field.value)] for field in entry.fields}
            fields = dict(renamed(values | {"entrytype": [entry.entry_type]}, NAMES))
            fields["authors"] = [
                name
                for names in fields["authors"]
                for name in split_multiple_persons_names(names)
                if name != "others"
            ]
            for name in ("title", "abstract", "authors", "venue"):
                fields[name] = list(map(_decoded, fields[name]))
            yield reference(fields, place)


def _decoded(latex: str) -> str:
    if "\\" not in latex:  # Most values, and the decoder is slow.
        return re.sub("[{}]", "", latex)
    # Databases leave these unescaped, and a bare % would drop the rest of an abstract as a comment.
    return str(LATEX.latex_to_text(re.sub(r"(?<!\\)([%&#])", r"\\\1", latex)))
