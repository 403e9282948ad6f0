"""Records in a table, under the column names of databases, reference managers and screening tools."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress

from harvest.errors import InvalidInput
from harvest.formats.references.decisions import ANSWERS, answer_key, with_reason
from harvest.formats.references.fields import reference
from harvest.formats.references.record import EarlierDecision, Reference
from harvest.formats.tables import Row, Table, name_key
from harvest.text.tokens import fold

COLUMNS = {
    name: tuple(theirs.split(", "))
    for name, theirs in {
        "title": "title, article title, primary title, document title, item title, display name, ti, t1",
        "abstract": "abstract, abstract note, notes abstract, ab, n2",
        "authors": "authors, author, author names, first authors, author full names, af, au",
        "year": "year, publication year, published year, pubyear, py, publication date, date",
        "type": "item type, type of reference, document type, reference type, type, ty, dt",
        "venue": "venue, journal, source title, publication title, journal/book, journal name, "
        "secondary title, so, t2, jo",
        "volume": "volume, vl",
        "issue": "issue, number, is",
        "pages": "pages, start page, page start, bp, sp",
        "last_page": "end page, page end, ep",
        "doi": "doi, di, do",
        "pmid": "pmid, pubmed id, medline pmid, pm",
        "openalex": "openalex, openalex id, node, id",
        "links": "url, link, urls, ur, node, id, open url link",
        "accession": "accession number, an",
        "database": "database, name of database, db",
        "notes": "notes, note, extra, n1",
        "keywords": "manual tags, tags, keywords, document type, dt",
        "retracted": "retracted, is retracted",
        "by": "by, screener, reviewer, decided by",
        "reason": "reason, exclusion reason, exclusion reasons, reason for exclusion",
        "decision": "asreview label, final included, included final, label included, included label, "
        "included flag, included, include, decision, relevant, label, target",
    }.items()
}
_HEADED = ("title", "abstract", "doi", "pmid", "openalex", "decision")
HEADINGS = ("url", "link", *(name for field in _HEADED for name in COLUMNS[field]))
"""The names by which a header is known."""
ESCAPED = re.compile(r"^'(?='*\s*[=+@-])")
"""The apostrophe by which our own CSV keeps a spreadsheet from running text."""


def read_columns(table: Table) -> Iterator[Reference]:
    header, rows = table.header or [], list(table)
    places = {
        field: [place for place in map(table.column, names) if place is not None]
        for field, names in COLUMNS.items()
    }
    places["doi"] += [place for place, name in enumerate(header) if _names_own_doi(name)]
    # A tool may add a column of its own, still empty, beside the one that has the decisions.
    filled = [
        place
        for place in places["decision"]
        if any(ANSWERS.get(answer_key(cells[place]), True) is not None for _, cells in rows)
    ]
    deciding = dict.fromkeys(filled[:1], "") or _other_decisions(table, rows)
    for line, cells in rows:
        fields = {
            field: [ESCAPED.sub("", cells[place]) for place in own if cells[place]]
            for field, own in places.items()
        }
        fields["abstract"] = fields["abstract"][:1]
        fields |= {name: list(map(_digits, fields[name])) for name in ("year", "pmid")}
        fields["authors"] = _authors(next(iter(fields["authors"]), ""))
        if any(ANSWERS.get(answer_key(cell)) for cell in fields["retracted"]):
            fields["keywords"].append("Retracted Publication")
        by, reason = (next(iter(fields[name]), "") for name in ("by", "reason"))
        decisions = []
        for place, name in deciding.items():
            if (answer := answer_key(cells[place])) not in ANSWERS:
                cause = f"{answer!r} in the column {header[place]!r} is no decision"
                raise table.error(line, f"{cause}: write 1, 0 or nothing, or rename the column")
            if ANSWERS[answer] is not None:
                why = with_reason(cells[place])[1] or reason
                decisions.append(EarlierDecision(ANSWERS[answer], name or by, why))
        is_blank = not any(cells[place] for place in (*deciding, *places["decision"]))
        if is_blank and reason and name_key(header[places["reason"][0]]) != "reason":
            fields["notes"].append(f"Exclusion reason: {reason}")
        yield reference(fields, f"{table.source}, line {line}", tuple(decisions))


def _digits(cell: str) -> str:
    """A whole number that a spreadsheet has formatted, unless it has rounded it too."""
    cell = fold(cell)
    if re.fullmatch(r"\d{1,3}(?:[., ']\d{3})+(?:[.,]00?)?", cell):
        return re.sub(r"[.,]00?$|\D", "", cell)
    power = re.fullmatch(r"(\d)[.,](\d+)e\+?(\d\d?)", cell)
    return power[1] + power[2] if power and len(power[2]) == int(power[3]) else cell


def _names_own_doi(name: str) -> bool:
    return bool(re.search(r"(\b|_)doi(\b|_)", name, re.I)) and not re.search("cit|refer|book", name, re.I)


def _other_decisions(table: Table, rows: list[Row]) -> dict[int, str]:
    """The columns that say `include` and `exclude`, with their names. 1 and 0 could mean anything."""
    worded, doubtful = {}, []
    for place, name in enumerate(table.header or ()):
        answers = {answer_key(cells[place]) for _, cells in rows}
        if answers <= ANSWERS.keys() and any(ANSWERS[answer] is not None for answer in answers):
            if any("clude" in answer for answer in answers) or answers >= {"keep", "drop"}:
                worded[place] = name
            elif re.search("clu[ds]|decision|relevan|label|eligib|screen", name, re.IGNORECASE):
                doubtful.append(name)
    if doubtful and not worded:
        raise InvalidInput(
            f"{table.source}: the column {doubtful[0]!r} may hold decisions. "
            "Name it `included` if 1 or yes means included, or else remove it"
        )
    return worded


def _authors(cell: str) -> list[str]:
    if cell.startswith(("['", '["')):  # as pandas saves a list
        with suppress(ValueError, SyntaxError):
            return list(map(str, ast.literal_eval(cell)))
    names = re.split(r";|\|| and ", cell)
    pieces = [piece.strip() for piece in cell.split(",")]
    # "Liu R., Adler D.G." is two people, and "van Dijk, Anna Maria" one.
    initialled = all(re.search(r"\w\w [A-Z.-]{1,6}$", piece) for piece in pieces)
    several = initialled or (len(pieces) > 2 and all(" " in piece for piece in pieces))
    return pieces if len(names) == 1 and several else names
