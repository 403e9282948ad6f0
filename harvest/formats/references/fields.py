"""From a record's fields, whatever its format called them, to a reference."""

import re
from collections.abc import Callable, Iterable, Mapping

from harvest.formats.references.decisions import noted_decisions
from harvest.formats.references.identifiers import find_doi, find_pmid, find_work
from harvest.formats.references.record import EarlierDecision, Reference, find_year, plain
from harvest.formats.references.work_types import work_type

Fields = Mapping[str, list[str]]
"""A record's values by our name for the field, the most trusted first. `reference` shows the names."""

MEDLINE = re.compile(r"medline|pubmed|nlm", re.IGNORECASE)
ABOUT_ANOTHER = re.compile(
    r"\b(?:comment|erratum|retraction|update|republished) (?:in|on|of|for|from)\b", re.I
)
RETRACTED = re.compile(r"\W*retracted(?: article)?\s*[:\]]", re.IGNORECASE)
NO_ABSTRACT = re.compile(r"\W*(?:no abstract(?: is)?(?: available)?|n/?a|nan|null)\W*", re.IGNORECASE)


def renamed(values: Fields, names: Mapping[str, str]) -> Fields:
    """`names` gives for each of our fields the format's own names for it, separated by spaces."""
    return {
        ours: [value for name in theirs.split() for value in values.get(name, ()) if value]
        for ours, theirs in names.items()
    }


def reference(fields: Fields, place: str, decisions: tuple[EarlierDecision, ...] = ()) -> Reference:
    """The record with these fields. Without `decisions`, it has those in its notes."""

    def every(*names: str) -> list[str]:
        return [value for name in names for value in fields.get(name, ())]

    def first(*names: str) -> str:
        return plain(next(iter(every(*names)), ""))

    notes = [line for note in every("notes") for line in note.splitlines()]
    title, abstract = first("title"), plain(" ".join(dict.fromkeys(every("abstract"))))
    pages = re.split(r" ?[-\u2010-\u2015]+ ?", f"{first('pages')}-{first('last_page')}")
    labels = every("type", "keywords") + notes
    return Reference(
        title=title,
        abstract="" if NO_ABSTRACT.fullmatch(abstract) else abstract,
        authors=tuple(filter(None, map(plain, every("authors")))),
        year=next(filter(None, map(find_year, every("year"))), None),
        type=work_type(every("type")),
        venue=first("venue"),
        volume=first("volume"),
        issue=first("issue"),
        pages="-".join(dict.fromkeys(filter(None, pages))),
        doi=_found(find_doi, every("doi", "links") + [n for n in notes if n.lower().startswith("doi:")]),
        pmid=_pmid(every("pmid"), every("accession"), every("database"), every("doi", "links"), notes),
        openalex=_found(find_work, every("openalex", "doi", "links")),
        url=next(
            (link.split()[0] for link in every("links") if link.startswith(("http://", "https://"))), ""
        ),
        retracted=bool(RETRACTED.match(title)) or any("retracted publication" in n.lower() for n in labels),
        decisions=decisions or noted_decisions(every("notes", "keywords")),
        place=place,
    )


def _pmid(
    own: list[str], accession: list[str], databases: list[str], links: list[str], notes: list[str]
) -> str:
    # Other databases number their records too, and a note may cite a comment or an erratum.
    numbers = own + accession if not databases or any(map(MEDLINE.search, databases)) else own
    noted = {find_pmid(note) for note in notes if not ABOUT_ANOTHER.search(note)} - {""}
    return (
        _found(lambda number: find_pmid(number, bare=True), numbers)
        or _found(find_pmid, accession + links)
        or (noted.pop() if len(noted) == 1 else "")
    )


def _found(find: Callable[[str], str], texts: Iterable[str]) -> str:
    return next(filter(None, map(find, texts)), "")
