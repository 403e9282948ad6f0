"""Plain lists: on each line identifiers, or a citation that has its DOI."""

import re
from collections.abc import Iterator

from harvest.errors import InvalidInput
from harvest.formats.references.identifiers import find_doi, find_pmid, find_work, lookup_key
from harvest.formats.references.record import Reference, find_year

# A DOI may hold a comma or a semicolon, so one separates only before another identifier.
SEPARATOR = re.compile(
    r"[\s,;](?=\"?(?:(?:https?://(?:dx\.)?doi\.org/|doi:)?10\.\d{4,9}/|W\d+\b|PMID))", re.I
)
LISTED = re.compile(
    r"\"?(?:\[?\d{1,5}[.)\]]?\s+|[-*\u2022]\s+)?\"?(?:https?://|www\.|doi\b|(?:dx\.)?doi\.org|10\.\d|pmid|W\d|\d+$)",
    re.IGNORECASE,
)
FIELD = re.compile(r"\s|[A-Z][A-Z0-9][\s:-]|[%<{\[@](?!\d+\])|\"?[\w -]{1,30}\"? ?[:=](?!//)")
"""How a line starts in formats that spread a record over lines."""
DECIDED = re.compile(r"\S[\t,;] *(?:[01]|yes|no|true|false|(?:in|ex)cluded?)\s*$", re.IGNORECASE)


def identified(text: str, place: str) -> Reference:
    """The record of which only this identifier is known. Without one, the place quotes the text."""
    found = Reference(
        doi=find_doi(text), pmid=find_pmid(text, bare=True), openalex=find_work(text), place=place
    )
    return found if found.keys else Reference(place=": ".join(filter(None, (place, text.strip()))))


def read_list(text: str, source: str) -> Iterator[Reference]:
    """Gives nothing for any other text: the DOIs in it may be those that its records only cite."""
    numbered = enumerate(text.split("\n"), 1)
    lines = [(number, line) for number, line in numbered if line.strip(' \t,;"') and line[0] != "#"]
    others = [line for _, line in lines if not _is_entry(line)]
    if len(others) > max(len(lines) // 2, min(len(lines) - 1, 2)) or any(map(lookup_key, others)):
        return
    for number, line in lines:
        place = f"{source}, line {number}"
        if DECIDED.search(line):
            raise InvalidInput(f"{place}: name the columns in a first line, such as `doi,included`")
        numbers = re.fullmatch(r"[\d\s,;]+", line) and re.findall(r"\d{4,}", line)
        cells = numbers or SEPARATOR.split(line)
        found = [identified(cell.strip('",; '), place) for cell in cells]
        found = [one for one in found if one.keys]
        is_one_paper = len(found) == 2 and bool(found[0].doi) != bool(found[1].doi) and "pmid" in line.lower()
        yield from found if found and not is_one_paper else [identified(line, place)]


def _is_entry(line: str) -> bool:
    if LISTED.match(line.strip(" \t,;")) or re.fullmatch(r"[\d\s,;.]+", line):
        return True
    return not FIELD.match(line) and bool(find_year(line)) and bool(lookup_key(line))
