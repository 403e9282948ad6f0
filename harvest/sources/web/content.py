"""What was read from a response of any type, and its links as hints."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal
from urllib.parse import unquote

from harvest.sources.web.urls import page_id
from harvest.wire import Attributes, Neighbor

MAX_LINKS = 5000
LINK_CHARACTERS = 300
HINT_CHARACTERS = 10_000
"""A table of contents links to one page under each of its headings, and any of them may name the topic."""
TITLE_CHARACTERS = 1000


@dataclass
class Outlink:
    """All of a page's links to one other page."""

    address: str
    """As the first of them spells it."""
    texts: list[str] = field(default_factory=list)


@dataclass
class Content:
    title: str = ""
    body: str = ""
    links: dict[str, Outlink] = field(default_factory=dict)
    """By the ids of the pages that they lead to."""
    html: str | None = None
    canonical: str | None = None
    """The id of the page of which it says that it is a copy."""
    refresh: str = ""
    """The content of its refresh tag."""
    robots: list[str] = field(default_factory=list)
    """The contents of the robots tags that apply to this crawler."""
    lists: Literal["pages", "sitemaps"] | None = None
    """What its links lead to, if it is a sitemap or a feed."""

    @property
    def text(self) -> str:
        return f"{self.title}\n\n{self.body}"

    def link(self, address: str | None, *texts: str) -> None:
        """Add a link to this address, if there is one."""
        if address:
            self.links.setdefault(page_id(address), Outlink(address)).texts.extend(filter(None, texts))


def one_line(text: str | None, limit: int = LINK_CHARACTERS) -> str:
    return " ".join(text[: 10 * limit].split())[:limit] if text else ""


def hint(node: str, texts: Iterable[str]) -> Neighbor:
    """A link as a reader sees it: its text, and the words in its address."""
    text = " ".join(dict.fromkeys(texts))[:HINT_CHARACTERS]
    return Neighbor(node=node, text=text, attributes=_address_words(node))


@lru_cache(maxsize=20_000)
def _address_words(node: str) -> Attributes:
    site, _, rest = node.partition("://")[2].partition("/")
    words = re.findall(r"[^\W\d_]{2,}", unquote(rest).lower())
    return {"url": [site, *dict.fromkeys(words[:20])]}
