"""Sitemaps and feeds: lists of pages, with no text of their own."""

import re
from html import unescape

import turbohtml
from protego import Protego
from turbohtml.extract import feed

from harvest.sources.web.content import LINK_CHARACTERS, Content, one_line
from harvest.sources.web.urls import absolute, parts

MAX_ENTRIES = 50_000
"""As many as the protocol lets one sitemap have."""
ROOT = re.compile(r"\s*+(?:<\?.*?\?>\s*+|<!--.*?-->\s*+|<!DOCTYPE[^>]*+>\s*+)*+<(?:\w+:)?(\w+)", re.DOTALL)
# Many sitemaps are not well-formed, and an XML parser would stop at the first bare ampersand.
LOCATION = re.compile(r"<(?:(?!image|video)\w+:)?loc>\s*+(?:<!\[CDATA\[([^<>]*)\]\]>|([^<]*))")
ENTITY = re.compile(r"&#?\w{1,8};")
URL_LINES = re.compile(r"(?:\s*+https?://\S++)++\s*")


def read_listing(text: str, url: str) -> Content | None:
    """The pages or sitemaps that the text lists, or None if it is no sitemap, feed or robots.txt."""
    root = match[1] if (match := ROOT.match(text)) else None
    content = Content(lists="sitemaps" if root == "sitemapindex" else "pages")
    if root in ("urlset", "sitemapindex"):
        hrefs = [raw or ENTITY.sub(lambda e: unescape(e[0]), plain) for raw, plain in LOCATION.findall(text)]
    elif parts(url)[1] == "/robots.txt":
        hrefs, content.lists = list(Protego.parse(text).sitemaps), "sitemaps"
    elif URL_LINES.fullmatch(text):
        hrefs = text.split()
    elif root in ("rss", "feed", "RDF") and (found := feed(text)):
        for entry in found.entries[:MAX_ENTRIES]:
            summary = turbohtml.parse((entry.summary or "")[: 10 * LINK_CHARACTERS]).text
            content.link(entry.link and absolute(entry.link, url), one_line(entry.title), one_line(summary))
        return content
    else:
        return None
    for href in hrefs[:MAX_ENTRIES]:
        content.link(absolute(href, url))
    return content
