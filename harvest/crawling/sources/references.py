"""Files of seeds: a reviewer's references as RIS, a table or a list of DOIs; or any source's ids."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import rispy

from harvest.errors import InvalidInput
from harvest.tables import Table, name_key, parse_table

ID_COLUMNS = ("node", "url", "id", "seed", "seeds", "urls", "link", "address")
KEY_COLUMNS = ("doi", "di", "doi link", "openalex", "openalex id", "node", "id", "url", "link")
PMID_COLUMNS = ("pmid", "pubmed id")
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


def read_ids(path: Path) -> list[str]:
    """The column of ids under a header that names it, or else each line whole: an id may hold a comma."""
    text = _text(path)
    table = _headed(text, str(path), ID_COLUMNS)
    if table and (place := table.column(*ID_COLUMNS)) is not None:
        return [cells[place] for _, cells in table if cells[place]]
    return [line for line in map(str.strip, text.split("\n")) if line and not line.startswith("# ")]


def read_references(path: Path) -> list[Reference]:
    text = _text(path)
    read = _ris if re.search(r"^\ufeff?TY +-", text, re.MULTILINE) else _table
    references = list(read(text, str(path)))
    if not any(reference.key for reference in references):
        raise InvalidInput(f"{path} holds no DOI: give RIS, a table with a column `doi`, or a list of DOIs")
    return references


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInput(f"{path} is not UTF-8 text: save or export it in UTF-8") from None


def _headed(text: str, source: str, names: tuple[str, ...]) -> Table | None:
    """The text as a table, if one of these column names stands near its top."""
    top = {name_key(cell) for line in text.split("\n", 50)[:50] for cell in re.split(r"[,;\t|]", line)}
    return None if top.isdisjoint(map(name_key, names)) else parse_table(io.StringIO(text), source, names)


def _ris(text: str, source: str) -> Iterator[Reference]:
    text = text.replace("\ufeff", "")  # Exports that were joined end to end have one each.
    try:
        records = rispy.loads(text, skip_unknown_tags=True)
    except KeyError:
        records = []
    if len(records) != len(re.findall(r"^TY +-", text, re.MULTILINE)):
        raise InvalidInput(f"{source} is cut short or damaged: each record runs from `TY  - ` to `ER  - `")
    for number, record in enumerate(records, 1):
        places = [record.get("doi", ""), *record.get("urls", ()), record.get("type_of_work", "")]
        key = next(filter(None, map(lookup_key, places)), None)
        notes = " ".join([*record.get("notes", ()), *record.get("keywords", ())])
        title = record.get("title") or record.get("primary_title")
        yield Reference(
            key, _noted_decision(notes), f"{source}, record {number}: {title or key or 'no title'}"
        )


def _table(text: str, source: str) -> Iterator[Reference]:
    table = _headed(text, source, (*KEY_COLUMNS, *PMID_COLUMNS, *TITLE_COLUMNS, *DECISION_COLUMNS))
    if table is None or table.header is None:
        yield from _list(text.split("\n"), source)
        return
    keys = [place for place in map(table.column, KEY_COLUMNS) if place is not None]
    notes = [place for place in map(table.column, NOTE_COLUMNS) if place is not None]
    pmid, title, decision = (
        table.column(*names) for names in (PMID_COLUMNS, TITLE_COLUMNS, DECISION_COLUMNS)
    )
    for line, cells in table:
        places = [cells[place] for place in keys]
        if pmid is not None:
            places.append(f"pmid:{cells[pmid].removesuffix('.0')}")
        key = next(filter(None, map(lookup_key, places)), None)
        verdict = "" if decision is None else cells[decision].casefold()
        if verdict not in DECISIONS:
            column = table.header[decision or 0]
            raise table.error(
                line, f"{verdict!r} in the column {column!r} is no decision: write 1, 0 or nothing"
            )
        included = DECISIONS[verdict]
        if included is None:
            included = _noted_decision(" ".join(cells[place] for place in notes))
        name = (title is not None and cells[title]) or key or "no title"
        yield Reference(key, included, f"{source}, line {line}: {name}")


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


def _noted_decision(notes: str) -> bool | None:
    """The decision that ASReview or Rayyan left in a record's notes, unless the screeners disagree."""
    words = re.findall(r"ASReview_(relevant|irrelevant)", notes, re.IGNORECASE)
    for votes in re.findall(r"RAYYAN-INCLUSION: *\{(.*?)\}", notes):
        words += re.findall(r'=> *"(Included|Excluded|Maybe)"', votes)
    decisions = {DECISIONS[word.casefold()] for word in words}
    return decisions.pop() if len(decisions) == 1 else None
