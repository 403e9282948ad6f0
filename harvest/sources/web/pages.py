"""An HTML page: its text, its links, and what it asks of crawlers."""

import re

import turbohtml
from turbohtml import Element

from harvest.client.headers import USER_AGENT
from harvest.sources.web.content import MAX_LINKS, TITLE_CHARACTERS, Content, one_line
from harvest.sources.web.text import main_text
from harvest.sources.web.urls import absolute, canonical, page_id

AGENT = USER_AGENT.partition("/")[0]
"""The name by which a site's rules address this crawler."""
LINKS = "a[href], area[href], frame[src], iframe[src], link[rel~=next i][href]"
REFRESH = re.compile(r"""\s*(\d{1,9})[\d.]*[\s;,]+(?:url\s*=\s*)?(["']?)(.+?)(?:\2\s*)?$""", re.IGNORECASE)
MAX_TAGS = 400_000
"""With the limit on bytes, it bounds the size of the tree."""


def read_html(html: str, url: str) -> Content:
    """The content of the page that was fetched from `url`."""
    if html.count("<") > MAX_TAGS:
        html = "<".join(html.split("<", MAX_TAGS)[:-1])
    tree = turbohtml.parse(html, positions=False)
    base = absolute(_first(tree.select("base[href]"), "href"), url) or url
    title = tree.select_one("title:not(svg *)")
    content = Content(title=one_line(title.text, TITLE_CHARACTERS) if title else "", html=html)

    if declared := _first(tree.select("link[rel~=canonical i]"), "href"):
        content.canonical = canonical(absolute(declared, base) or "")
    # What is inside noscript mostly leads to a page that asks for JavaScript.
    content.refresh = _first(tree.select("meta[http-equiv=refresh i]:not(noscript *)"), "content")
    for meta in tree.select(f"meta:is([name=robots i], [name={AGENT} i])"):
        content.robots.append(meta.attr("content") or "")

    outward = _read_links(tree.select(LINKS), content, url, base)
    if body := tree.select_one("body"):
        content.body = main_text(body, outward)
    return content


def refresh_target(value: str, url: str) -> tuple[int, str | None]:
    """The seconds and the address that a `Refresh` header or tag gives."""
    match = REFRESH.match(one_line(value, 5000))
    return (int(match[1]), absolute(match[3], url)) if match else (0, None)


def _read_links(elements: list[Element], content: Content, url: str, base: str) -> list[Element]:
    """Add the links to `content`, and return the elements that do not lead back to the page itself."""
    own, outward = canonical(url), []
    targets: dict[str, tuple[str | None, str | None]] = {"": (url, own)}
    for element in elements:
        href = (element.attr("href") or element.attr("src") or "").partition("#")[0]
        if href not in targets:
            address = absolute(href, base) if len(targets) <= MAX_LINKS else None
            targets[href] = address, address and page_id(address)
        address, node = targets[href]
        if node != own:
            text = element.text.strip() or _first([element, *element.select("img")], "alt")
            content.link(address, one_line(text), one_line(element.attr("title")))
            if not node or node != content.canonical:
                outward.append(element)
    return outward


def _first(elements: list[Element], attribute: str) -> str:
    return next(filter(None, (element.attr(attribute) for element in elements)), "")
