"""A reviewer's references, as RIS, a table or a list of DOIs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import rispy

from harvest.errors import InvalidInput
from harvest.formats.seeds import headed_table, read_text
from harvest.formats.tables import Row

KEY_COLUMNS = ("doi", "di", "openalex", "openalex id", "node", "id", "url", "link")
PMID_COLUMNS = ("pmid", "pubmed id", "pm")
TITLE_COLUMNS = ("title", "article title", "primary title", "document title", "ti")
DECISION_COLUMNS = (
    "asreview label",
    "final included",
    "label included",
    "included",
    "include",
    "decision",
    "relevant",
    "label",
    "target",
)
NOTE_COLUMNS = ("notes", "manual tags", "keywords")
KEY_TAGS = ("DO", "DI", "L3", "M3", "UR", "L2", "LK")
"""Where databases and reference managers put a DOI in RIS."""
NOTE_TAGS = ("N1", "KW")
TITLE_TAGS = ("TI", "T1")
DECISIONS = (
    dict.fromkeys(("1", "1.0", "1,0", "true", "yes", "y", "include", "included", "relevant"), True)
    | dict.fromkeys(("0", "0.0", "0,0", "false", "no", "n", "exclude", "excluded", "irrelevant"), False)
    | dict.fromkeys(("", "-1", "-1.0", "-", "?", "na", "n/a", "nan", "null", "maybe", "undecided", "unsure"))
)

DOI = re.compile(r"\b10\.\d{1,9}(?:\.\d+)*/\S+")
WORK = re.compile(r"(?:(?:https?://)?(?:api\.)?openalex\.org/(?:works/)?)?(W\d+)", re.IGNORECASE)
PMID = re.compile(r"(?:pmid:\s*|https?://pubmed\.ncbi\.nlm\.nih\.gov/)(\d+)/?", re.IGNORECASE)


@dataclass(frozen=True)
class Reference:
    key: str | None
    """What OpenAlex can look up: `W...`, `doi:...` or `pmid:...`."""
    included: bool | None
    description: str
    """Where the user can find it again."""


def lookup_key(text: str) -> str | None:
    """The identifier in a text, be it bare, behind a resolver's address, or at the end of a citation."""
    text = text.strip()
    if work := WORK.fullmatch(text):
        return work[1].upper()
    if pmid := PMID.fullmatch(text):
        return f"pmid:{pmid[1]}"
    if url := re.search(r"https?://[^\s?#]*/10\.[^\s?#]+", text):
        text = unquote(url[0])
    if doi := DOI.search(text):
        name = doi[0].rstrip(".,;\"'}")
        while name[-1] in ")]>" and sum(map(name.count, ")]>")) > sum(map(name.count, "([<")):
            name = name[:-1]
        return f"doi:{name.lower()}"
    return None


def read_references(path: Path) -> list[Reference]:
    text = read_text(path)
    if re.search(r"^(@\w+ *\{|PMID- \d)", text, re.MULTILINE):
        # Read as a list, it would also give the DOIs that its records only mention.
        raise InvalidInput(f"{path} is in BibTeX or PubMed format: export it as RIS or CSV")
    read = _ris if re.search(r"^\ufeff?TY +-", text, re.MULTILINE) else _table
    references = list(read(text, str(path)))
    if not any(reference.key for reference in references):
        raise InvalidInput(f"{path} holds no DOI: give RIS, a table with a column `doi`, or a list of DOIs")
    return references


def _ris(text: str, source: str) -> Iterator[Reference]:
    text = text.replace("\ufeff", "")  # Exports that were joined end to end have one each.
    lists = [*KEY_TAGS, *NOTE_TAGS, *TITLE_TAGS]
    names = {tag: tag for tag in ("TY", "ER", "UK", *lists)}
    try:
        records = rispy.loads(text, mapping=names, list_tags=lists, skip_unknown_tags=True)
    except KeyError:
        records = []
    if len(records) != len(re.findall(r"^TY +-", text, re.MULTILINE)):
        raise InvalidInput(f"{source} is cut short or damaged: each record runs from `TY  - ` to `ER  - `")
    for number, record in enumerate(records, 1):
        places, notes, titles = (
            [value for tag in tags for value in record.get(tag, ())]
            for tags in (KEY_TAGS, NOTE_TAGS, TITLE_TAGS)
        )
        key = _first_key(places + [note for note in notes if note.lower().startswith("doi:")])
        name = " ".join(titles) or key or "no title"
        yield Reference(key, _noted_decision(notes), f"{source}, record {number}: {name}")


def _table(text: str, source: str) -> Iterator[Reference]:
    table = headed_table(text, source, (*KEY_COLUMNS, *PMID_COLUMNS, *TITLE_COLUMNS, *DECISION_COLUMNS))
    if table is None or table.header is None:
        yield from _list(text.split("\n"), source)
        return
    header, rows = table.header, list(table)
    doi_columns = [name for name in header if re.search(r"(\b|_)doi(\b|_)", name, re.IGNORECASE)]
    keys = [place for place in map(table.column, (*KEY_COLUMNS, *doi_columns)) if place is not None]
    notes = [place for place in map(table.column, NOTE_COLUMNS) if place is not None]
    pmid, title, decision = (
        table.column(*names) for names in (PMID_COLUMNS, TITLE_COLUMNS, DECISION_COLUMNS)
    )
    if decision is None:
        decision = next((place for place in range(table.width) if _holds_verdicts(rows, place)), None)
    for line, cells in rows:
        places = [cells[place] for place in keys]
        if pmid is not None:
            places.append(f"pmid:{cells[pmid].removesuffix('.0')}")
        key = _first_key(places)
        verdict = "" if decision is None else cells[decision].casefold()
        if verdict not in DECISIONS:
            cause = f"{verdict!r} in the column {header[decision or 0]!r} is no decision"
            raise table.error(line, f"{cause}: write 1, 0 or nothing, or rename the column")
        included = DECISIONS[verdict]
        if included is None:
            included = _noted_decision([cells[place] for place in notes])
        name = (title is not None and cells[title]) or key or "no title"
        yield Reference(key, included, f"{source}, line {line}: {name}")


def _holds_verdicts(rows: list[Row], place: int) -> bool:
    """Whether a column says `include` and `exclude`, whatever its name. 1 and 0 could mean anything."""
    values = {cells[place].casefold() for _, cells in rows}
    return values <= DECISIONS.keys() and any("clude" in value for value in values)


def _first_key(places: list[str]) -> str | None:
    return next(filter(None, map(lookup_key, places)), None)


def _list(lines: list[str], source: str) -> Iterator[Reference]:
    for number, line in enumerate(lines, 1):
        if not line.strip(' \t,;"') or line.startswith("#"):
            continue
        # A DOI may hold a comma or a semicolon, so one separates only before another DOI or a decision.
        cells = re.split(r"[\s,;]+(?=\"?(?:https?://(?:dx\.)?doi\.org/|doi:)?10\.\d{4,9}/|W\d+\b)", line)
        if re.search(r"\S[\t,;] *(?:[01]|yes|no|true|false|(?:in|ex)cluded?)\s*$", line, re.IGNORECASE):
            raise InvalidInput(
                f"{source}, line {number}: name the columns in a first line, such as `doi,included`"
            )
        keys = [lookup_key(cell.strip('", ')) for cell in cells]
        for key in [key for key in keys if key] or keys[:1]:
            yield Reference(key, None, f"{source}, line {number}: {key or line.strip()}")


def _noted_decision(notes: list[str]) -> bool | None:
    """The decision that ASReview or Rayyan left in a record's notes, unless the screeners disagree."""
    text = " ".join(notes)
    words = re.findall(r"ASReview_(relevant|irrelevant)", text, re.IGNORECASE)
    for votes in re.findall(r"RAYYAN-INCLUSION: *\{(.*?)\}", text):
        words += re.findall(r'=> *"(Included|Excluded|Maybe)"', votes)
    decisions = {DECISIONS[word.casefold()] for word in words}
    return decisions.pop() if len(decisions) == 1 else None
