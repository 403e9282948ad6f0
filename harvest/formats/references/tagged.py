"""The formats with a tag on each line: RIS, Web of Science's, PubMed's and EndNote's."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import rispy

from harvest.errors import InvalidInput
from harvest.formats.references.fields import Fields, reference, renamed
from harvest.formats.references.record import Reference

DASH = "[-\u2013\u2014]"
"""A word processor may have lengthened it."""
MARK = "\x00"
"""Alone, it ends a record that has no closing tag. Before a value, it tells a line without a tag."""


@dataclass(frozen=True)
class TaggedFormat:
    name: str
    line: str
    """A pattern for the start of a line that has a tag, with the tag as its group."""
    start: str
    end: str | None
    """The tag that closes a record. Without one, a record runs up to the next."""
    lists: str
    """The tags after which a line without a tag is a further value, and not the rest of the same."""
    names: dict[str, str]
    adjusted: Callable[[Fields], Fields] = lambda tags: {}
    """The fields whose tag depends on the rest of the record."""

    def position(self, text: str) -> int | None:
        """Where the first record starts, if the text has one in this format."""
        found = self._starts.search(text)
        return found.start() if found and re.search(f"\n{self.line}", text[found.end() :], re.M) else None

    def read(self, text: str, source: str) -> Iterator[Reference]:
        text = text.replace(MARK, "")
        tags = re.findall(f"^{self.line}", text, re.MULTILINE)
        if not self.end:
            text = self._starts.sub(f"{MARK}\n\\g<0>", text) + f"\n{MARK}"
        records = _Parser(self, set(tags)).parse(text)
        if len(records) != tags.count(self.start):
            cause = f"in {self.name}, each record runs from `{self.start}` to `{self.end}`"
            raise InvalidInput(f"{source} is cut short or damaged: {cause}")
        for number, record in enumerate(records, 1):
            values = {tag: self._values(tag, lines) for tag, lines in record.items()}
            fields = {**renamed(values, self.names), **self.adjusted(values)}
            yield reference(fields, f"{source}, record {number}")

    @property
    def _starts(self) -> re.Pattern[str]:
        return re.compile(rf"^(?={self.start}\b){self.line}", re.MULTILINE)

    def _values(self, tag: str, lines: str | list[str]) -> list[str]:
        text = lines if isinstance(lines, str) else "\n".join(lines)
        text = text.replace(f"\n{MARK}", "\n" if tag in self.lists.split() else " ")
        return [value for value in map(str.strip, text.split("\n")) if value]


class _Parser(rispy.RisParser):  # type: ignore[misc]
    def __init__(self, format: TaggedFormat, tags: set[str]) -> None:
        # rispy keeps the value that opens a record as one string, and any other as a list.
        super().__init__(
            mapping={tag: tag for tag in tags},
            list_tags=tags,
            delimiter_tags_mapping={},
            skip_unknown_tags=True,
        )
        self.START_TAG, self.END_TAG = format.start, format.end or MARK
        self._line = re.compile(format.line)

    def parse_line(self, line: str) -> tuple[str | None, str]:
        if found := self._line.match(line):
            return found[1], line[found.end() :]
        return (MARK, "") if line == MARK else (None, MARK + line.strip())


def _ris_pmid(tags: Fields) -> Fields:
    """Ovid's MEDLINE has the PubMed id in `ID`, Scopus in `C2`, and Embase in `C5`."""
    databases = " ".join(tags.get("DB", ())).lower()
    places = {
        "ID": "ovid" in databases and "medline" in databases,
        "C2": "scopus" in databases,
        "C5": "embase" in databases,
    }
    return renamed(tags, {"pmid": " ".join(["PM", *filter(places.get, places)])})


def _medline(tags: Fields) -> Fields:
    """`LID` and `AID` hold any kind of id, and a chapter has its book's title beside its own."""
    ids = [value for tag in ("LID", "AID") for value in tags.get(tag, ()) if value.endswith("[doi]")]
    kind = ["book-chapter" if "TI" in tags else "book"] if "BTI" in tags else ["article"]
    authors = renamed(tags, {"authors": "FAU CN" if "FAU" in tags else "AU CN"})
    return {"doi": ids, "type": kind + tags.get("PT", []), **authors}


def _web_of_science_authors(tags: Fields) -> Fields:
    """The full names if it has them, and without an e-mail address in brackets."""
    return {"authors": [name.partition(" (")[0] for name in tags.get("AF") or tags.get("AU") or []]}


RIS = TaggedFormat(
    "RIS",
    rf"([A-Z][A-Z0-9])(?:  {DASH}|[ \t]+{DASH}(?= |$))",
    start="TY",
    end="ER",
    lists="AU A1 KW UR L1 L2 N1 RN",
    names={
        "type": "TY",
        "title": "TI T1 CT BT ST",
        "abstract": "AB N2",
        "authors": "AU A1",
        "year": "PY Y1 DA",
        "venue": "T2 JF JO JA J2",
        "volume": "VL",
        "issue": "IS",
        "pages": "SP",
        "last_page": "EP",
        "doi": "DO DI L3 M3",
        "links": "UR L2 LK L1",
        "openalex": "ID",
        "accession": "AN",
        "database": "DB DP",
        "notes": "N1 RN U1",
        "keywords": "KW M3",
    },
    adjusted=_ris_pmid,
)
WEB_OF_SCIENCE = TaggedFormat(
    "Web of Science's format",
    rf"([A-Z][A-Z0-9])(?: (?! *{DASH})|$)",
    start="PT",
    end="ER",
    lists="AU AF",
    names={
        "type": "PT DT",
        "title": "TI",
        "abstract": "AB",
        "year": "PY EA PD",
        "venue": "SO",
        "volume": "VL",
        "issue": "IS",
        "pages": "BP PS AR",
        "last_page": "EP",
        "doi": "DI",
        "pmid": "PM",
        "keywords": "DT",
    },
    adjusted=_web_of_science_authors,
)
PUBMED = TaggedFormat(
    "PubMed's format",
    rf"(?=[A-Z ]{{4}}{DASH})([A-Z]{{2,4}}) *{DASH}",
    start="PMID",
    end=None,
    lists="",
    names={
        "title": "TI BTI TT",
        "abstract": "AB",
        "year": "DP",
        "venue": "JT TA BTI",
        "volume": "VI",
        "issue": "IP",
        "pages": "PG",
        "pmid": "PMID",
    },
    adjusted=_medline,
)
ENDNOTE = TaggedFormat(
    "EndNote's format",
    r"(%\S)(?: |$)",
    start="%0",
    end=None,
    lists="%A %K %U %Z %<",
    names={
        "type": "%0",
        "title": "%T",
        "abstract": "%X",
        "authors": "%A",
        "year": "%D %8",
        "venue": "%J %B",
        "volume": "%V",
        "issue": "%N",
        "pages": "%P",
        "doi": "%R",
        "links": "%U",
        "accession": "%M",
        "database": "%~ %W",
        "notes": "%Z %<",
        "keywords": "%K %9",
    },
)
TAGGED_FORMATS = (RIS, WEB_OF_SCIENCE, PUBMED, ENDNOTE)
