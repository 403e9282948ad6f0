"""One bibliographic record, and how a session stores it."""

import html
import re
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from harvest.wire import Attributes

MARKUP = re.compile(
    r"</?(?:i|b|em|strong|su[bp]|scp|inf|p|br|h\d|(?:mml|jats):\w+)(?: [\w:-]+=[^<>]{0,200}| )?/?>"
)
"""A tag's attributes have values, which tells it from `0.01<p = 0.03 in those aged >65`."""
LONGEST_TITLE = 500
TEXT_ATTRIBUTES = ("title", "type", "venue", "volume", "issue", "pages", "doi", "pmid", "openalex", "url")


class EarlierDecision(NamedTuple):
    """A decision that came with a record, made in another tool or an earlier review."""

    included: bool | None
    """None is a screener's "maybe"."""
    by: str = ""
    reason: str = ""


@dataclass(frozen=True, slots=True)
class Reference:
    """A paper as a file or an index describes it. What is unknown is empty."""

    title: str = ""
    abstract: str = ""
    authors: tuple[str, ...] = ()
    year: int | None = None
    type: str = ""
    """One of OpenAlex's types, or a RIS type that has no counterpart there."""
    venue: str = ""
    volume: str = ""
    issue: str = ""
    pages: str = ""
    doi: str = ""
    pmid: str = ""
    openalex: str = ""
    url: str = ""
    retracted: bool = False
    decisions: tuple[EarlierDecision, ...] = ()
    place: str = field(default="", compare=False)
    """Where the user can find it again."""

    @property
    def keys(self) -> list[str]:
        """Its identifiers as OpenAlex looks them up, the most exact first."""
        named = (("", self.openalex), ("doi:", self.doi), ("pmid:", self.pmid))
        return [prefix + value for prefix, value in named if value]

    @property
    def description(self) -> str:
        name = self.title or next(iter(self.keys), "")
        return ": ".join(filter(None, (self.place, name)))

    @property
    def text(self) -> str:
        """The title, a blank line, and the abstract."""
        return f"{self.title}\n\n{self.abstract}" if self.abstract else self.title

    def attributes(self) -> Attributes:
        """All but the abstract, as a node's attributes."""
        known = {name: value for name in TEXT_ATTRIBUTES if (value := getattr(self, name))}
        known |= {"year": self.year, "authors": list(self.authors), "retracted": self.retracted}
        return {name: value for name, value in known.items() if value}

    @classmethod
    def of_node(cls, text: str | None, attributes: Attributes | None) -> Self:
        """The record in a node of any source. Without a `title` attribute, the first line is the title."""
        values = attributes or {}

        def joined(name: str) -> str:
            value = values.get(name)
            return "; ".join(value) if isinstance(value, list) else "" if value is None else str(value)

        known = {name: joined(name) for name in TEXT_ATTRIBUTES}
        first = (text or "").partition("\n")[0]
        known["title"] = known["title"] or (first if len(first) <= LONGEST_TITLE else "")
        authors = values.get("authors") or []
        return cls(
            **known,  # type: ignore[arg-type]
            abstract=f"{text or ''}\n".removeprefix(f"{known['title']}\n").strip(),
            authors=tuple(authors) if isinstance(authors, list) else (str(authors),),
            year=find_year(joined("year")),
            retracted=values.get("retracted") is True,
        )

    def completed(self, other: "Reference") -> Self:
        """This record, with its gaps filled from another record of the same paper."""
        names = (*TEXT_ATTRIBUTES, "abstract", "authors", "year", "retracted")
        gaps = {name: getattr(other, name) for name in names if not getattr(self, name)}
        return replace(self, **gaps, decisions=tuple(dict.fromkeys(self.decisions + other.decisions)))


def find_year(text: str) -> int | None:
    found = re.search(r"(?<!\d)(?:1[5-9]|20)\d\d(?!\d)", text)
    return int(found[0]) if found else None


def plain(text: str | None) -> str:
    """On one line, and without the markup that publishers leave in titles and abstracts."""
    spaced = re.sub(r"</(?:jats:)?(?:p|h\d|title)>|<br ?/?>", " ", html.unescape(text or ""))
    return " ".join(MARKUP.sub("", spaced).encode(errors="replace").decode().split())
