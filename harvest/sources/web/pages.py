"""An HTML page: its text, its links, and what it asks of crawlers."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from urllib.parse import unquote

import turbohtml
from turbohtml import Element

from harvest.sources.web.text import main_text
from harvest.sources.web.urls import absolute, canonical
from harvest.wire import Attributes, Neighbor

LINKS = "a[href], area[href], frame[src], iframe[src], link[rel~=next i][href]"
REFRESH = re.compile(r"""\s*([\d.]+)[\s;,]+(?:url\s*=\s*)?["']?([^"']+)""", re.IGNORECASE)
MAX_TAGS = 400_000
"""With the limit on bytes, it bounds the size of the tree."""
MAX_LINKS = 5000
HINT_CHARACTERS = 300


@dataclass
class Outlink:
    """All of a page's links to one other page."""

    address: str
    """As the first of them spells it."""
    texts: list[str] = field(default_factory=list)


@dataclass
class Content:
    """What was read from a response of any type."""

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
    """Its rules for crawlers, each in the form of an `X-Robots-Tag` header."""

    @property
    def text(self) -> str:
        return f"{self.title}\n\n{self.body}"

    def link(self, address: str | None, *texts: str) -> None:
        """Add a link to this address, if there is one."""
        if address and (node := canonical(address)):
            self.links.setdefault(node, Outlink(address)).texts.extend(filter(None, texts))


def read_html(html: str, url: str) -> Content:
    """The content of the page that was fetched from `url`."""
    if html.count("<") > MAX_TAGS:
        html = "<".join(html.split("<", MAX_TAGS)[:-1])
    tree = turbohtml.parse(html, positions=False)
    base = absolute(_first(tree.select("base[href]"), "href"), url) or url
    title = tree.select_one("title:not(svg *)")
    content = Content(title=_line(title.text, 1000) if title else "", html=html)

    if declared := _first(tree.select("head link[rel~=canonical i]"), "href"):
        content.canonical = canonical(absolute(declared, base) or "")
    # What is inside noscript mostly leads to a page that asks for JavaScript.
    content.refresh = _first(tree.select("meta[http-equiv=refresh i]:not(noscript *)"), "content")
    for meta in tree.select("meta[name][content]"):
        content.robots.append(f"{meta.attr('name')}: {meta.attr('content')}")

    outward = _read_links(tree.select(LINKS), content, url, base)
    if body := tree.select_one("body"):
        content.body = main_text(body, outward)
    return content


def _read_links(elements: list[Element], content: Content, url: str, base: str) -> list[Element]:
    """Add the links to `content`, and return the elements that do not lead back to the page itself."""
    own, outward = {canonical(url), content.canonical or canonical(url)}, []
    addresses: dict[str, str | None] = {}
    for element in elements:
        href = (element.attr("href") or element.attr("src") or "").partition("#")[0]
        if href not in addresses:
            addresses[href] = absolute(href, base) if len(addresses) < MAX_LINKS else None
        address = addresses[href]
        if address and (not href or canonical(address) in own):
            continue
        outward.append(element)
        text = element.text.strip() or _first([element, *element.select("img")], "alt")
        content.link(address, _line(text), _line(element.attr("title") or ""))
    return outward


def refresh_target(value: str, url: str) -> tuple[float, str | None]:
    """The seconds and the address that a `Refresh` header or tag gives."""
    match = REFRESH.match(value)
    return (float("0" + match[1].partition(".")[0]), absolute(match[2], url)) if match else (0, None)


def hint(node: str, texts: Iterable[str]) -> Neighbor:
    """A link as a reader sees it: its text, and the words in its address."""
    text = " ".join(dict.fromkeys(texts))[:HINT_CHARACTERS]
    return Neighbor(node=node, text=text, attributes=_address_words(node))


@lru_cache(maxsize=20_000)
def _address_words(node: str) -> Attributes:
    site, _, rest = node.partition("://")[2].partition("/")
    words = re.findall(r"[^\W\d_]{2,}", unquote(rest).lower())
    return {"url": [site, *dict.fromkeys(words[:20])]}


def _first(elements: list[Element], attribute: str) -> str:
    return next(filter(None, (element.attr(attribute) for element in elements)), "")


def _line(text: str, limit: int = HINT_CHARACTERS) -> str:
    return " ".join(text[: 10 * limit].split())[:limit]
