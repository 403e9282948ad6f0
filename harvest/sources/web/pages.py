"""URLs in canonical form, and what a reader sees on a page."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from urllib.parse import unquote, urljoin, urlsplit

from lxml import etree
from w3lib.url import canonicalize_url, safe_url_string

from harvest.wire import MAX_ID_LENGTH, Neighbor

DEFAULT_PORTS = {"http": 80, "https": 443}
TRACKING = re.compile(r"(utm_\w+|fbclid|gclid|msclkid)=")
NOT_A_PAGE = re.compile(
    r"\.(7z|apk|avi|avif|bmp|bz2|css|deb|dmg|docx?|epub|exe|flac|gif|gz|ico|iso|jar|jpe?g|m4a|mkv|mov|mp[34]"
    r"|msi|od[pst]|ogg|pdf|png|pptx?|ps|rar|rpm|svg|tar|tgz|tiff?|ttf|wav|web[mp]|whl|woff2?|xlsx?|xz|zip)$",
    re.IGNORECASE,
)
UNSEEN = {"script", "style", "noscript", "template", "svg"}
MENUS = {"nav", "navigation", "contentinfo"}
"""Tags and roles whose text is no part of a page's own: a menu names every topic of a site."""
INLINE = {"b", "i", "em", "strong", "u", "mark", "small", "sub", "sup", "wbr", "font"}
BLOCK = re.compile("h[1-6]|[dou]l|d[dt]|tr|li|p|br|div|pre|body|main|section|article|aside|header|footer")
MAX_DEPTH = 2000
MAX_LINKS = 5000
HINT_CHARACTERS = 300


@lru_cache(maxsize=20_000)
def canonical(url: str) -> str | None:
    """One spelling for all that name the same page, or None if it is no URL of a page on the web.

    The query's parameters are sorted but not rewritten, since the page is fetched by this spelling.
    """
    try:
        parts = urlsplit(safe_url_string(url.strip()))
        if parts.scheme not in DEFAULT_PORTS or not parts.hostname or "@" in parts.netloc:
            return None
        host = parts.netloc.removesuffix(f":{DEFAULT_PORTS[parts.scheme]}") if parts.port != 0 else ""
        page = canonicalize_url(f"{parts.scheme}://{host}{parts.path}")
    except ValueError:
        return None
    kept = (parameter for parameter in parts.query.split("&") if parameter and not TRACKING.match(parameter))
    query = "&".join(sorted(kept, key=lambda parameter: parameter.partition("=")[0]))
    result = f"{page}?{query}" if query else page
    return result if host and len(result) <= MAX_ID_LENGTH else None


def hint(url: str, texts: list[str]) -> Neighbor:
    """A link as a reader sees it: its text, and the words in its address."""
    parts = urlsplit(url)
    words = re.findall(r"[^\W\d_]{2,}", unquote(f"{parts.path} {parts.query}").lower())
    text = " ".join(dict.fromkeys(filter(None, texts)))[:HINT_CHARACTERS]
    return Neighbor(node=url, text=text, attributes={"url": [parts.netloc, *dict.fromkeys(words[:20])]})


class Page:
    """An HTML page, read in one pass. No tree is built, since a small page can be made to need a huge one."""

    def __init__(self, html: str, url: str) -> None:
        reader = _Reader()
        with suppress(etree.LxmlError, RecursionError):  # What was read until then stands.
            parser = etree.HTMLParser(target=reader, encoding="utf-8", huge_tree=True)
            etree.fromstring(html.encode(errors="replace"), parser)
        self.title = _words(reader.title)
        self.text = f"{self.title}\n\n{_words(reader.body)}"
        self.links: dict[str, list[str]] = {}
        """The texts of the links to each other page."""
        own, base = canonical(url), join(url, reader.base) or url
        for href, texts in reader.anchors.items() if reader.may_follow else ():
            target = canonical(join(base, href))
            if target and target != own and not NOT_A_PAGE.search(urlsplit(target).path):
                self.links.setdefault(target, []).extend(map(_words, texts))


class _Reader:
    """Takes the parser's events, and sends each piece of text where it belongs."""

    def __init__(self) -> None:
        self.title: list[str] = []
        self.body: list[str] = []
        self.anchors: dict[str, list[list[str]]] = {}
        self.base, self.may_follow = "", True
        self._line_start, self._has_own_words = 0, False
        self._open: list[tuple[list[str] | None, list[str] | None]] = [(self.body, None)]
        """For each open element, the texts of the page and of the link that its content adds to."""

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if len(self._open) > MAX_DEPTH:
            raise RecursionError
        self._separate(tag)
        text, link = self._open[-1]
        if tag in UNSEEN:
            text = link = None
        elif tag in MENUS or attributes.get("role") in MENUS:
            text = None
        elif tag == "title":
            text = self.title if text is not None and not self.title else None
        elif tag in ("a", "area", "frame") and (href := attributes.get("href") or attributes.get("src")):
            href = href.partition("#")[0]
            link = [attributes.get("title", ""), " ", attributes.get("alt", ""), " "] if href else None
            if link and (href in self.anchors or len(self.anchors) < MAX_LINKS):
                self.anchors.setdefault(href, []).append(link)
        elif tag == "img" and link is not None:
            link.append(attributes.get("alt", ""))
        elif tag == "base":
            self.base = self.base or attributes.get("href", "")
        elif tag == "meta" and attributes.get("name", "").lower() == "robots":
            rules = re.split(r"[\s,]+", attributes.get("content", "").lower())
            self.may_follow &= {"nofollow", "none"}.isdisjoint(rules)
        self._open.append((text, link))

    def end(self, tag: str) -> None:
        self._separate(tag)
        if len(self._open) > 1:
            self._open.pop()

    def data(self, piece: str) -> None:
        text, link = self._open[-1]
        if text is not None:
            text.append(piece)
        if link is not None:
            link.append(piece)
        elif text is self.body and not self._has_own_words:
            self._has_own_words = any(map(str.isalnum, piece))

    def close(self) -> None:
        pass

    def _separate(self, tag: str) -> None:
        """Words end at most tags. A line of links alone is dropped: like a menu, it is about other pages."""
        if BLOCK.fullmatch(tag):
            if not self._has_own_words:
                del self.body[self._line_start :]
            self.body.append(" ")
            self._line_start, self._has_own_words = len(self.body), False
        if tag not in INLINE:
            self.data(" ")


def join(base: str, href: str) -> str:
    with suppress(ValueError):
        return urljoin(base, href.strip())
    return ""


def destination(url: str, location: str) -> str:
    """Where a redirect leads, or nothing if that is no web page.

    Its query stays as the server wrote it: in canonical form, it might be redirected again without end.
    """
    target = join(url, location)
    page = canonical(target)
    if page is None:
        return ""
    query = urlsplit(safe_url_string(target)).query
    return page.partition("?")[0] + (f"?{query}" if query else "")


def _words(pieces: list[str]) -> str:
    return " ".join("".join(pieces).split())
